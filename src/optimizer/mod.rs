//! The search: how the parameters that minimise an objective are found.

mod coordinate_descent;
mod curved;
mod expansion;
mod extrapolation;
mod gradient;
mod gradient_descent;
mod incremental;
mod landscape;
mod lbfgs;
mod line_search;
mod monitor;
mod newton;
mod objective;
mod preconditioner;
mod quadratic;
mod report;
mod stochastic;
mod units;

pub use coordinate_descent::CoordinateDescent;
pub(crate) use expansion::{Bend, Expansion};
pub(crate) use extrapolation::Extrapolation;
pub use gradient_descent::GradientDescent;
pub(crate) use gradient_descent::Swept;
pub use incremental::Incremental;
pub(crate) use incremental::share_of_latest;
pub use lbfgs::Lbfgs;
pub(crate) use monitor::{Monitor, Tolerance, adjustable_limits};
pub use newton::Newton;
pub(crate) use objective::Callback;
pub use objective::Objective;
pub use preconditioner::Preconditioner;
pub(crate) use preconditioner::Sampling;
pub use report::{Factorization, Progress, Report, Stop};
pub use stochastic::{Adam, Schedule, Sgd};

use crate::error::Result;
use crate::kernel::Float;
use crate::model::Model;

/// Minimises the objective made of the model `M`, the loss `L` and the prior `P`.
///
/// An optimizer owns the whole search, so a closed form is as much an optimizer as gradient
/// descent is. The header of each impl says which objectives it can solve.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot minimise `{L}` with the prior `{P}` for the model `{M}`",
    label = "these parts do not work together",
    note = "`.optimizer(GradientDescent::new())` takes any loss and prior on a differentiable model"
)]
pub trait Optimizer<F: Float, M: Model<F>, L, P> {
    /// Moves `params` from the model's starting point to the minimum.
    ///
    /// It should call [`Objective::progress`] after each iteration, and stop when told to.
    fn minimize(
        &self,
        objective: &Objective<'_, F, M, L, P>,
        params: &mut M::Params,
    ) -> Result<Report>;

    /// Whether a fit that spends its budget still stands for the minimum, rather than for a number
    /// of steps that the user asked for. If so, it is an error for there to be no minimum.
    fn chooses_its_budget(&self) -> bool {
        false
    }

    /// Minimises objectives that differ only in their penalty, and shows `visit` each result.
    ///
    /// Each search starts where the one before it ended. An optimizer may share more among them.
    fn minimize_each(
        &self,
        objectives: &[Objective<'_, F, M, L, P>],
        params: &mut M::Params,
        visit: &mut dyn FnMut(&M::Params, Report) -> Result<()>,
    ) -> Result<()> {
        objectives.iter().try_for_each(|objective| {
            let report = self.minimize(objective, params)?;
            visit(params, report)
        })
    }
}
