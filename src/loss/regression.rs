//! Losses for targets that are numbers.

use super::{Curvature, Link, Loss};
use crate::error::{Error, Result, require_positive};
use crate::kernel::{self, Float};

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

impl Curvature for Squared {
    fn curvatures(&self, _: &[f64], _: &[f64], _: &[f64], curvatures: &mut [f64]) {
        curvatures.fill(1.0);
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

impl Curvature for Huber {
    /// Beyond δ, a hundredth of the hint stands in for zero, so that a step is always finite.
    fn curvatures(
        &self,
        scores: &[f64],
        targets: &[f64],
        gradients: &[f64],
        curvatures: &mut [f64],
    ) {
        self.curvature_hint(scores, targets, gradients, curvatures);
        curvatures.iter_mut().filter(|hint| **hint < 1.0).for_each(|hint| *hint *= 0.01);
    }
}

/// For counts: μ − y + y·ln(y/μ), half the Poisson deviance of the mean μ = exp(score).
///
/// Targets must not be negative, and `predict` gives μ. Beyond a score of 300, where no count
/// lies, the loss goes on in a straight line so that it stays finite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Poisson;

impl Poisson {
    const LARGEST_SCORE: f64 = 300.0;
}

impl Loss for Poisson {
    fn evaluate(&self, scores: &[f64], targets: &[f64], values: &mut [f64], gradients: &mut [f64]) {
        kernel::poisson_loss((scores, Self::LARGEST_SCORE), targets, values, gradients);
    }

    /// The larger of μ and y, since the curvature grows to y on the way to the minimum.
    fn curvature_hint(&self, _: &[f64], targets: &[f64], gradients: &[f64], hints: &mut [f64]) {
        (hints.iter_mut().zip(targets).zip(gradients))
            .for_each(|((hint, y), g)| *hint = y + g.max(0.0));
    }

    fn check_targets(&self, targets: &[f64]) -> Result<()> {
        let negative = targets.iter().enumerate().find(|(_, y)| **y < 0.0);
        negative.map_or(Ok(()), |(position, &value)| Err(Error::NegativeCount { position, value }))
    }

    fn link(&self) -> Link {
        Link::Log
    }
}

impl Curvature for Poisson {
    fn curvatures(&self, scores: &[f64], _: &[f64], _: &[f64], curvatures: &mut [f64]) {
        (curvatures.iter_mut().zip(scores))
            .for_each(|(c, score)| *c = score.min(Self::LARGEST_SCORE).exp());
    }
}

/// For amounts: s − y + y·ln(y/s), the generalised Kullback–Leibler divergence of a score s > 0.
///
/// It is [`Poisson`]'s loss where the score is the mean itself, as in
/// [`Nmf`](crate::nmf::Nmf) and [`Tsne`](crate::manifold::Tsne).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KullbackLeibler;

impl Loss for KullbackLeibler {
    fn evaluate(&self, scores: &[f64], targets: &[f64], values: &mut [f64], gradients: &mut [f64]) {
        let outputs = values.iter_mut().zip(gradients);
        for ((&score, &y), (value, gradient)) in scores.iter().zip(targets).zip(outputs) {
            (*value, *gradient) = match y {
                _ if score < 0.0 => (f64::INFINITY, f64::NAN),
                0.0 => (score, 1.0),
                _ => (score - y + y * (y / score).ln(), 1.0 - y / score),
            };
        }
    }

    fn check_targets(&self, targets: &[f64]) -> Result<()> {
        Poisson.check_targets(targets)
    }
}
