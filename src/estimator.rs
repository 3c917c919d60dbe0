//! The three parts joined, and the one path by which they are trained.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::file::{Persist, kind_in};
use crate::kernel::Float;
use crate::loss::Loss;
use crate::matrix::Data;
use crate::model::Model;
use crate::optimizer::{Callback, Objective, Optimizer, Progress, Report};
use crate::prior::{Flat, Prior};

/// A model `M`, a loss `L`, an optimizer `O` and a prior `P`, ready to fit.
///
/// Every named estimator is an alias of this type with a constructor and a `fit`. Any part can be
/// swapped; whether the parts work together is checked where `fit` is called, at compile time.
#[derive(Clone)]
#[must_use = "an estimator does nothing until it is fitted"]
pub struct Estimator<M, L, O, P = Flat> {
    pub(crate) model: M,
    pub(crate) loss: L,
    pub(crate) optimizer: O,
    pub(crate) prior: P,
    /// Makes the callback of one fit, which is dropped when that fit ends.
    pub(crate) watcher: Option<Arc<dyn Fn() -> Arc<Callback> + Send + Sync>>,
}

impl<M, L, O> Estimator<M, L, O> {
    /// Joins any three parts, with no prior.
    pub fn from_parts(model: M, loss: L, optimizer: O) -> Self {
        Self { model, loss, optimizer, prior: Flat, watcher: None }
    }
}

impl<M, L, O, P> Estimator<M, L, O, P> {
    /// Replaces the loss.
    pub fn loss<New>(self, loss: New) -> Estimator<M, New, O, P> {
        self.map_parts(|_, optimizer, prior| (loss, optimizer, prior))
    }

    /// Replaces the optimizer.
    pub fn optimizer<New>(self, optimizer: New) -> Estimator<M, L, New, P> {
        self.map_parts(|loss, _, prior| (loss, optimizer, prior))
    }

    /// Replaces the prior.
    pub fn prior<New>(self, prior: New) -> Estimator<M, L, O, New> {
        self.map_parts(|loss, optimizer, _| (loss, optimizer, prior))
    }

    /// Calls `callback` as the fit goes on.
    ///
    /// [`ControlFlow::Break`] ends the fit with the parameters reached so far and
    /// [`Stop::Cancelled`](crate::optimizer::Stop::Cancelled) in its report. A direct solver calls once, when
    /// it has its answer.
    pub fn on_progress(
        mut self,
        callback: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        let callback: Arc<Callback> = Arc::new(callback);
        self.watcher = Some(Arc::new(move || callback.clone()));
        self
    }

    /// Initialises the model, minimises the objective and tidies the result.
    ///
    /// Every `fit` is a short wrapper around this. Call it yourself for a model of your own.
    pub fn train<'a, F: Float>(
        &'a self,
        data: &'a Data<'a, M::Target, M::Input<'a>>,
    ) -> Result<Fitted<M, F>>
    where
        M: Model<F>,
        L: Loss<F, M::Target>,
        O: Optimizer<F, M, L, P>,
        P: Prior,
    {
        self.train_model(&self.model, data)
    }

    /// The same with a `model` that a `fit` has told more.
    pub(crate) fn train_model<'a, F: Float>(
        &'a self,
        model: &'a M,
        data: &'a Data<'a, M::Target, M::Input<'a>>,
    ) -> Result<Fitted<M, F>>
    where
        M: Model<F>,
        L: Loss<F, M::Target>,
        O: Optimizer<F, M, L, P>,
        P: Prior,
    {
        self.loss.validate()?;
        self.loss.check_targets(data.targets())?;
        let parts = (model, &self.loss, &self.prior);
        let objective = Objective::new(parts, data, self.callback())?;
        let mut params = model.initialize(data)?;
        let report = self.optimizer.minimize(&objective, &mut params)?;
        model.finish(data, &mut params)?;
        Ok(Fitted { model: model.clone(), params, report })
    }

    pub(crate) fn callback(&self) -> Option<Arc<Callback>> {
        self.watcher.as_ref().map(|watcher| watcher())
    }

    fn map_parts<L2, O2, P2>(
        self,
        map: impl FnOnce(L, O, P) -> (L2, O2, P2),
    ) -> Estimator<M, L2, O2, P2> {
        let (loss, optimizer, prior) = map(self.loss, self.optimizer, self.prior);
        Estimator { model: self.model, loss, optimizer, prior, watcher: self.watcher }
    }
}

impl<M: fmt::Debug, L: fmt::Debug, O: fmt::Debug, P: fmt::Debug> fmt::Debug
    for Estimator<M, L, O, P>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Estimator")
            .field("model", &self.model)
            .field("loss", &self.loss)
            .field("optimizer", &self.optimizer)
            .field("prior", &self.prior)
            .finish_non_exhaustive()
    }
}

/// A model with the parameters that [`Estimator::train`] found for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(serialize = "M: Serialize, M::Params: Serialize"))]
#[serde(bound(deserialize = "M: Deserialize<'de>, M::Params: Deserialize<'de>"))]
pub struct Fitted<M: Model<F>, F: Float = f64> {
    /// The model, with its settings.
    pub model: M,
    /// The parameters.
    pub params: M::Params,
    /// How the fit went.
    pub report: Report,
}

impl<M: Model<F>, F: Float> Persist for Fitted<M, F> {
    fn kind() -> String {
        kind_in::<F>("Fitted")
    }
}

impl<M: Model<F>, F: Float> Fitted<M, F> {
    /// The model's prediction for `input`.
    pub fn predict(&self, input: &M::Input<'_>) -> Result<M::Output> {
        self.model.predict(&self.params, input)
    }
}
