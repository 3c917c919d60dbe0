//! Searches that go on as rows arrive.

use super::{Objective, Optimizer};
use crate::error::Result;
use crate::model::Model;

/// An optimizer that learns from a batch and needs it no more, which is what
/// [`partial_fit`](crate::online) takes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot learn batch by batch",
    note = "add `.optimizer(Sgd::new())` or `.optimizer(Adam::new())`; for an exact fit, see `Digest` and `fit_batches`"
)]
pub trait Incremental<M: Model, L, P>: Optimizer<f64, M, L, P> {
    /// What it keeps between batches.
    type State: Clone + Send + Sync;

    /// How many rows to gather for the first batch, which sets the scales and the start.
    fn first_rows(&self, model: &M) -> usize;

    /// Learns from the first batch. It also returns the objective there, roughly.
    fn begin(
        &self,
        objective: &Objective<f64, M, L, P>,
        params: M::Params,
    ) -> Result<(Self::State, f64)>;

    /// The same for a later batch. The old `state` stays, in case the batch is refused.
    fn absorb(
        &self,
        objective: &Objective<f64, M, L, P>,
        state: &Self::State,
    ) -> Result<(Self::State, f64)>;

    /// The best guess so far.
    fn result(&self, state: &Self::State) -> M::Params;
}

/// The share in a running mean of what came between the times `before` and `now`. A time t counts
/// as t², so that early guesses fade.
pub(crate) fn share_of_latest(before: f64, now: f64) -> f64 {
    1.0 - (before / now).powi(3)
}
