//! Gradient descent: tuned by itself, or exactly as in the textbook.

mod accelerated;
mod momentum;
mod swept;
mod textbook;

pub(crate) use self::swept::Swept;
use super::landscape::{Flattened, Landscape};
use super::monitor::adjustable_limits;
use super::{Objective, Optimizer, Report, Tolerance};
use crate::error::{Result, require_count, require_positive};
use crate::loss::Loss;
use crate::matrix::Origin;
use crate::model::Differentiable;
use crate::prior::Prior;

/// Steps against the gradient, for any differentiable model, loss and prior.
///
/// By default it needs no tuning. Steps are taken in units that the model chooses (for a linear
/// model, on centred and decorrelated features), momentum carries them on, a line search sets their
/// size, and a proximal step applies an L1 penalty. Each try costs one pass over the data. It
/// stops when the next step promises to lower the objective by under `tolerance`² of its value.
///
/// With a [`learning_rate`](Self::learning_rate) it is the textbook's w ← w − η·∇ instead.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, y) = (array![[1.0], [2.0], [3.0]], [2.0, 4.0, 6.0]);
/// let one_step = GradientDescent::new().learning_rate(0.1).steps(1);
/// let fit = LinearRegression::new().optimizer(one_step).fit(&x, &y)?;
/// assert!((fit.intercept() - 0.4_f64).abs() < 1e-12); // 0 − 0.1·mean(0 − y)
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct GradientDescent {
    limits: Tolerance,
    learning_rate: Option<f64>,
    steps: Option<usize>,
}

adjustable_limits!(GradientDescent);

impl GradientDescent {
    /// Self-tuning, to a tolerance of 1e-6 within 10,000 iterations.
    pub fn new() -> Self {
        Self {
            limits: Tolerance::adjustable("gradient descent", 1e-6, 10_000),
            learning_rate: None,
            steps: None,
        }
    }

    /// Takes plain steps of this fixed size: no preconditioner, momentum or line search.
    pub fn learning_rate(mut self, learning_rate: f64) -> Self {
        self.learning_rate = Some(learning_rate);
        self
    }

    /// Ends normally after this many steps, converged or not. With a learning rate it takes them all.
    pub fn steps(mut self, steps: usize) -> Self {
        self.steps = Some(steps);
        self
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.limits.validate()?;
        require_count("steps", self.steps.unwrap_or(1))?;
        require_positive("learning_rate", self.learning_rate.unwrap_or(1.0))
    }
}

impl<M: Differentiable, L: Loss<f64, M::Target>, P: Prior> Optimizer<f64, M, L, P>
    for GradientDescent
{
    fn minimize(
        &self,
        objective: &Objective<f64, M, L, P>,
        params: &mut M::Params,
    ) -> Result<Report> {
        self.validate()?;
        if self.is_tuned() {
            objective.model.recenter(params, objective.data, Origin::ITERATIVE_REACH);
        }
        let monitor = objective.monitor(self.limits).with_budget(self.steps);
        let start = params.as_ref().to_vec();
        let mut flattened = Flattened::new(objective, params);
        let landscape: &mut dyn Landscape = &mut flattened;
        let (end, report) = match self.learning_rate {
            Some(rate) => textbook::descend(landscape, start, rate, self.steps.is_some(), monitor)?,
            None => accelerated::descend(landscape, start, monitor)?,
        };
        params.as_mut().copy_from_slice(&end);
        Ok(report)
    }
}
