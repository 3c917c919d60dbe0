//! The criterion: how bad a score is, given its target.

mod classification;
mod information;
mod regression;

use serde::{Deserialize, Serialize};

pub use classification::{ClassWeights, LogLoss};
pub use information::{NegativeLogDensity, cross_entropy, entropy, kl_divergence};
pub use regression::{Huber, KullbackLeibler, Poisson, Squared};

use crate::error::Result;
use crate::kernel::Float;

/// A class, as an index into the sorted labels.
pub type Class = u32;

/// Maps a block of scores and targets to values and gradients.
///
/// A loss never sees the input or the parameters, so one loss serves every model whose targets
/// are of type `T`: numbers by default, or [`Class`] indices. `F` is the precision of the
/// arithmetic: `f64` for models of a matrix, whatever its element type, and `f32` for word vectors.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// /// ln cosh(ŷ − y): squared near zero, absolute far from it.
/// struct LogCosh;
///
/// impl Loss for LogCosh {
///     fn evaluate(&self, scores: &[f64], targets: &[f64], values: &mut [f64], gradients: &mut [f64]) {
///         for i in 0..targets.len() {
///             let error = scores[i] - targets[i];
///             values[i] = error.cosh().ln();
///             gradients[i] = error.tanh();
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a loss for targets of type `{T}` in `{F}` arithmetic",
    note = "use `Squared`, `Huber` or `Poisson` for numbers and `LogLoss` for classes, or implement `Loss<{F}, {T}>`"
)]
pub trait Loss<F: Float = f64, T = F>: Sync {
    /// Writes each target's loss to `values`, and its derivative by each score to `gradients`.
    ///
    /// There is one score per target, except with more than two classes: then each target has a
    /// run of one score per class. `values` is as long as `targets`, `gradients` as `scores`, and
    /// none is empty.
    fn evaluate(&self, scores: &[F], targets: &[T], values: &mut [F], gradients: &mut [F]);

    /// Writes roughly how sharply each target's loss bends, given what `evaluate` found.
    ///
    /// Optimizers scale their steps by it, so it changes their speed and never their answer.
    fn curvature_hint(&self, scores: &[F], targets: &[T], gradients: &[F], hints: &mut [F]) {
        let _ = (scores, targets, gradients);
        hints.fill(F::one());
    }

    /// Whether adding one number to a target's whole run of scores changes nothing. If so,
    /// `curvature_hint` may be asked for a hint per score instead.
    fn ignores_shifts(&self) -> bool {
        false
    }

    /// `Some(c)` if the loss is c·(score − target)²/2, which lets solvers take short cuts.
    fn constant_curvature(&self) -> Option<f64> {
        None
    }

    /// Whether some finite score is best. If not, a fit without a prior may have no solution.
    fn attains_minimum(&self) -> bool {
        true
    }

    /// Checks the loss's own settings.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// Checks that the loss is defined for these targets.
    fn check_targets(&self, _targets: &[T]) -> Result<()> {
        Ok(())
    }

    /// How a regression turns its scores into predictions.
    fn link(&self) -> Link {
        Link::Identity
    }
}

/// What a score says of the number that is predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Link {
    /// It is that number.
    Identity,
    /// It is that number's logarithm.
    Log,
}

/// A loss that knows its second derivatives, as Newton-like methods need.
#[diagnostic::on_unimplemented(
    message = "this optimizer needs the second derivatives of the loss `{Self}`",
    note = "implement `Curvature` for it, or use `GradientDescent` or `Lbfgs`"
)]
pub trait Curvature<T = f64>: Loss<f64, T> {
    /// Writes the second derivative by each score to `curvatures`, given what `evaluate` found.
    ///
    /// None may be negative. Where a target has a run of scores, its run c of curvatures stands
    /// for the matrix diag(c) − ccᵀ/Σc.
    fn curvatures(&self, scores: &[f64], targets: &[T], gradients: &[f64], curvatures: &mut [f64]);
}
