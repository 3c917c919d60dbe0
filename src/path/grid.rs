//! Chooses the strengths of a path.

use ndarray::{Array1, aview2};

use super::AlphaPath;
use crate::error::{Error, Result, require, require_count};
use crate::estimator::Estimator;
use crate::kernel;
use crate::loss::Loss;
use crate::matrix::{Data, Matrix, Moments};
use crate::model::{Differentiable, Linear, LinearTarget, Model};
use crate::optimizer::{GradientDescent, Objective, Optimizer};
use crate::prior::{Flat, Prior};

impl<T: LinearTarget, L: Loss<f64, T>, O, P: Prior> Estimator<Linear<T>, L, O, AlphaPath<P>> {
    /// Checks the settings too.
    pub(super) fn strengths(&self, data: &Data<T>) -> Result<Vec<f64>> {
        let (AlphaPath { prior, l1_ratio, alphas, steps, range, .. }, x) =
            (&self.prior, data.input());
        self.loss.validate()?;
        self.loss.check_targets(data.targets())?;
        prior(1.0, *l1_ratio).penalty(1.0)?;
        if let Some(mut alphas) = alphas.clone() {
            require_count("the number of alphas", alphas.len())?;
            alphas.iter().try_for_each(|&alpha| prior(alpha, *l1_ratio).penalty(1.0).map(drop))?;
            alphas.sort_by(|a, b| b.total_cmp(a));
            return Ok(alphas);
        }
        require((1..=100_000).contains(steps), "steps", *steps as f64, "between 1 and 100000")?;
        let (largest, usual_range) = match *l1_ratio > 0.0 {
            true => (
                self.largest_slope(data)? / l1_ratio,
                if x.columns() > x.rows() { 1e-2 } else { 1e-3 },
            ),
            false => (
                kernel::sum(
                    &Moments::of(x, data.row_weights(), self.model.fit_intercept)?.variances,
                ),
                1e-7,
            ),
        };
        let range = range.unwrap_or(usual_range);
        require(range > 0.0 && range <= 1.0, "range", range, "above 0 and at most 1")?;
        if !largest.is_finite() {
            return Err(Error::Overflow { quantity: "the strongest prior" });
        }
        // If no column can explain anything, every strength gives the same fit.
        let largest = if largest > 0.0 { largest } else { 1.0 };
        Ok(Array1::linspace(0.0, 1.0, *steps)
            .iter()
            .map(|&share| largest * range.powf(share))
            .collect())
    }

    /// The loss's steepest slope along a coefficient, with them all at zero and the intercepts
    /// at their best. A stronger L1 prior keeps them there.
    fn largest_slope(&self, data: &Data<T>) -> Result<f64> {
        let zero = aview2(&[[0.0]]);
        let blank =
            Matrix::dense(zero.broadcast((data.input().rows(), 1)).expect("one row repeats"));
        let (model, blank) = (&self.model, data.with_input(blank));
        let mut intercepts = model.initialize(&blank)?;
        let objective = Objective::new((model, &self.loss, &Flat), &blank, None)?;
        GradientDescent::new().tolerance(1e-10).minimize(&objective, &mut intercepts)?;

        let mut params = model.initialize(data)?;
        let penalized = model.penalized(&params);
        params.as_mut()[penalized..].copy_from_slice(intercepts.parts().2);
        model.recenter(&mut params, data, 1.0);
        let mut gradient = params.as_ref().to_vec();
        Objective::new((model, &self.loss, &Flat), data, None)?
            .loss_and_gradient(&params, &mut gradient)?;
        // The excess keeps rounding from letting the first coefficient in.
        Ok(gradient[..penalized].iter().fold(0.0, |largest, g| g.abs().max(largest)) * (1.0 + 1e-9))
    }
}
