//! Losses for targets that are numbers.

use super::Loss;
use crate::error::{Result, require_positive};
use crate::kernel::Float;

/// (ŷ − y)²/2: the negative log-likelihood of Gaussian noise, up to constants.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Squared;

impl<F: Float> Loss<F> for Squared {
    fn evaluate(&self, scores: &[F], targets: &[F], values: &mut [F], gradients: &mut [F]) {
        let outputs = values.iter_mut().zip(gradients);
        for ((&score, &target), (value, gradient)) in scores.iter().zip(targets).zip(outputs) {
            *gradient = score - target;
            *value = F::from_f64(0.5) * *gradient * *gradient;
        }
    }

    fn constant_curvature(&self) -> Option<f64> {
        Some(1.0)
    }
}

/// Squared for errors up to δ and linear beyond, so that outliers pull no harder than δ.
///
/// With r = ŷ − y, it is r²/2 where |r| ≤ δ and δ·(|r| − δ/2) elsewhere. δ is in the units of y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Huber(pub f64);

impl<F: Float> Loss<F> for Huber {
    fn evaluate(&self, scores: &[F], targets: &[F], values: &mut [F], gradients: &mut [F]) {
        let delta = F::from_f64(self.0);
        let outputs = values.iter_mut().zip(gradients);
        for ((&score, &target), (value, gradient)) in scores.iter().zip(targets).zip(outputs) {
            let error = score - target;
            *gradient = error.min(delta).max(-delta);
            *value = *gradient * (error - F::from_f64(0.5) * *gradient);
        }
    }

    /// The tightest parabola above the loss; the true curvature is zero beyond δ.
    fn curvature_hint(&self, scores: &[F], targets: &[F], _: &[F], hints: &mut [F]) {
        let delta = F::from_f64(self.0);
        for ((&score, &target), hint) in scores.iter().zip(targets).zip(hints) {
            *hint = delta / (score - target).abs().max(delta);
        }
    }

    fn validate(&self) -> Result<()> {
        require_positive("Huber's delta", self.0)
    }
}
