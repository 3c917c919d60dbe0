//! Coordinate descent for a linear model with any prior (Friedman, Hastie and Tibshirani, 2010).

mod columns;
mod gram;
mod tall;
mod working_set;

use super::monitor::adjustable_limits;
use super::{GradientDescent, Objective, Optimizer, Report, Tolerance};
use crate::error::Result;
use crate::loss::Curvature;
use crate::model::{Coefficients, Differentiable, Linear, LinearTarget};
use crate::prior::Prior;

/// Minimises over one coefficient at a time: the optimizer for L1 priors, under any loss with
/// [`Curvature`]. Coefficients that the penalty removes are exactly zero.
///
/// Under squared loss a tall matrix is read once, into its Gram matrix. Otherwise each iteration
/// chooses a working set of promising columns, sweeps over a quadratic model of the objective on
/// them (a proximal Newton step), and makes one pass to see whether another column can help.
/// With several scores to a row, or over 2,048 columns in use, the working set is copied. Softmax on
/// many dense rows takes [`GradientDescent`]'s proximal steps instead, whose sweeps are over a Gram matrix.
///
/// It stops when no coefficient can move the scores by more than `tolerance` of their error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct CoordinateDescent {
    limits: Tolerance,
}

const DEFAULT_TOLERANCE: f64 = 1e-6;

adjustable_limits!(CoordinateDescent);

impl CoordinateDescent {
    /// A tolerance of 1e-6, within 1,000 iterations of several sweeps each. Where iterations are
    /// nearly free, on a Gram matrix or on little data, this default tightens to 1e-10.
    pub fn new() -> Self {
        Self { limits: Tolerance::adjustable("coordinate descent", DEFAULT_TOLERANCE, 1000) }
    }
}

impl<T: LinearTarget, L: Curvature<T>, P: Prior> Optimizer<f64, Linear<T>, L, P>
    for CoordinateDescent
{
    fn minimize(
        &self,
        objective: &Objective<f64, Linear<T>, L, P>,
        params: &mut Coefficients,
    ) -> Result<Report> {
        let mut only = None;
        self.minimize_each(std::slice::from_ref(objective), params, &mut |_, report| {
            only = Some(report);
            Ok(())
        })?;
        Ok(only.expect("each objective is visited"))
    }

    fn minimize_each(
        &self,
        objectives: &[Objective<f64, Linear<T>, L, P>],
        params: &mut Coefficients,
        visit: &mut dyn FnMut(&Coefficients, Report) -> Result<()>,
    ) -> Result<()> {
        self.limits.validate()?;
        let Some(first) = objectives.first() else { return Ok(()) };
        // The Gram matrix pays if it is no larger than x and its cost is a few dozen passes.
        let (x, p) = (first.data.input(), first.data.input().columns());
        let is_tall = p <= 64 || (p <= 2048 && p * p <= x.entries());
        // On nearly square input one working set's Gram matrix is far cheaper than the whole.
        let is_square = objectives.len() == 1 && p > 256 && 2 * p > x.rows() && !x.is_sparse();
        if is_tall
            && !x.is_sparse()
            && x.entries() >= 1 << 16
            && first.model.scores_per_row(params) > first.data.targets_per_row()
        {
            // A sweep over coupled scores goes through the rows once for each class.
            let Tolerance { tolerance, max_iterations, .. } = self.limits;
            let by_gradients = GradientDescent::new()
                .tolerance(tolerance)
                .max_iterations(max_iterations.saturating_mul(10));
            return by_gradients.minimize_each(objectives, params, visit);
        }
        let by_gram = T::as_numbers(first.data)
            .filter(|_| is_tall && !is_square && first.loss.constant_curvature() == Some(1.0));
        let mut limits = self.limits;
        if limits.tolerance == DEFAULT_TOLERANCE && (by_gram.is_some() || x.entries() < 1 << 16) {
            limits.tolerance = 1e-10;
        }
        let stages =
            objectives.iter().map(|stage| (stage.penalty, stage.monitor(limits))).collect();
        match by_gram {
            Some(data) => tall::descend(data, first.model.fit_intercept, stages, params, visit),
            None => working_set::descend(first, stages, params, visit),
        }
    }
}
