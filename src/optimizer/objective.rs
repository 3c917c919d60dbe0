//! The function that an optimizer minimises.

use std::ops::ControlFlow;

use super::Progress;
use crate::error::Result;
use crate::kernel::Float;
use crate::matrix::Data;
use crate::model::Model;
use crate::prior::{Penalty, Prior};

pub(crate) type Callback = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync;

/// The weighted mean loss of a model on some data, plus the prior's penalty.
pub struct Objective<'a, F: Float, M: Model<F>, L, P> {
    /// The hypothesis.
    pub model: &'a M,
    /// The criterion.
    pub loss: &'a L,
    /// The prior.
    pub prior: &'a P,
    /// The prior's penalty for this much data.
    pub penalty: Penalty,
    /// The input, the targets and the sample weights.
    pub data: &'a Data<'a, M::Target, M::Input<'a>>,
    callback: Option<&'a Callback>,
}

impl<'a, F: Float, M: Model<F>, L, P> Objective<'a, F, M, L, P> {
    pub(crate) fn new(
        (model, loss, prior): (&'a M, &'a L, &'a P),
        data: &'a Data<'a, M::Target, M::Input<'a>>,
        callback: Option<&'a Callback>,
    ) -> Result<Self>
    where
        P: Prior,
    {
        Ok(Self {
            model,
            loss,
            prior,
            penalty: prior.penalty(data.total_weight())?,
            data,
            callback,
        })
    }

    /// Tells the user's callback how the search is going, and returns whether to go on.
    pub fn progress(&self, progress: Progress) -> ControlFlow<()> {
        self.callback
            .map_or(ControlFlow::Continue(()), |callback| callback(&progress))
    }
}
