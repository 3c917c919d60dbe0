//! The function that an optimizer minimises.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Factorization, Monitor, Progress, Report, Stop, Tolerance};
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
    callback: Option<Arc<Callback>>,
}

impl<'a, F: Float, M: Model<F>, L, P> Objective<'a, F, M, L, P> {
    pub(crate) fn new(
        (model, loss, prior): (&'a M, &'a L, &'a P),
        data: &'a Data<'a, M::Target, M::Input<'a>>,
        callback: Option<Arc<Callback>>,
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

    /// The same objective with the prior's type forgotten, so that a solver is compiled once.
    pub(crate) fn penalty_only(&self) -> Objective<'a, F, M, L, ()> {
        self.with_data(self.data)
    }

    /// The same for the same rows in another form.
    pub(crate) fn with_data<'b>(
        &self,
        data: &'b Data<'b, M::Target, M::Input<'b>>,
    ) -> Objective<'b, F, M, L, ()>
    where
        'a: 'b,
    {
        let Self { model, loss, penalty, .. } = *self;
        Objective { model, loss, prior: &(), penalty, data, callback: self.callback.clone() }
    }

    pub(crate) fn monitor(&self, limits: Tolerance) -> Monitor<'_> {
        Monitor::new(limits, self.callback.as_deref())
    }

    /// Ends a direct solve whose objective is `value`.
    pub(crate) fn solved(&self, method: Factorization, value: f64) -> Report {
        // There is nothing left to cancel.
        let _ = self.progress(Progress::new(1, value).with_fraction(1.0));
        Report::new(Stop::Solved(method), value, vec![value])
    }

    /// Tells the user's callback how the search is going, and returns whether to go on.
    pub fn progress(&self, progress: Progress) -> ControlFlow<()> {
        self.callback.as_ref().map_or(ControlFlow::Continue(()), |callback| callback(&progress))
    }
}
