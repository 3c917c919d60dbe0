//! Losses for targets that are classes.

use serde::{Deserialize, Serialize};

use super::{Class, Curvature, Loss};
use crate::error::{Error, Result, require_positive};
use crate::kernel::{self, Float};

/// Cross-entropy: minus the log of the probability that the scores give to the true class.
///
/// One score per target is the log-odds of class 1; several go through a softmax.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogLoss;

/// How much each class's rows count, on top of any weights of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ClassWeights {
    /// All alike.
    #[default]
    Equal,
    /// So that every class has the same total weight, and the grand total stays as it is.
    Balanced,
    /// A positive factor for each class, in the order of the sorted labels.
    Each(Vec<f64>),
}

impl ClassWeights {
    /// The factor for each class, given the total weight of its rows.
    pub(crate) fn factors(&self, totals: &[f64]) -> Result<Vec<f64>> {
        let (expected, mean) = (totals.len(), kernel::sum(totals) / totals.len() as f64);
        let factors = match self {
            Self::Equal => vec![1.0; expected],
            Self::Balanced => totals.iter().map(|total| mean / total).collect(),
            Self::Each(factors) => factors.clone(),
        };
        if factors.len() != expected {
            return Err(Error::WrongCount {
                input: "class weights",
                expected,
                found: factors.len(),
            });
        }
        factors.iter().try_for_each(|&factor| require_positive("a class weight", factor))?;
        Ok(factors)
    }
}

// One impl per type, so that the kernels are compiled with this crate's optimisation level.
macro_rules! log_loss {
    ($($F:ty),*) => {$(
        impl Loss<$F, Class> for LogLoss {
            fn evaluate(&self, scores: &[$F], targets: &[Class], values: &mut [$F], gradients: &mut [$F]) {
                if scores.len() == targets.len() {
                    kernel::binary_log_loss(scores, targets, values, gradients);
                } else {
                    kernel::softmax_log_loss(scores, targets, values, gradients);
                }
            }

            fn curvature_hint(&self, _: &[$F], _: &[Class], gradients: &[$F], hints: &mut [$F]) {
                mean_variance(gradients, hints);
            }

            fn ignores_shifts(&self) -> bool {
                true
            }

            fn attains_minimum(&self) -> bool {
                false
            }
        }
    )*};
}

log_loss!(f32, f64);

impl Curvature<Class> for LogLoss {
    fn curvatures(&self, _: &[f64], classes: &[Class], gradients: &[f64], curvatures: &mut [f64]) {
        let width = gradients.len() / classes.len();
        if width == 1 {
            return mean_variance(gradients, curvatures);
        }
        // The probabilities.
        curvatures.copy_from_slice(gradients);
        for (row, &class) in curvatures.chunks_mut(width).zip(classes) {
            row[class as usize] = (row[class as usize] + 1.0).max(0.0);
        }
    }
}

/// p·(1 − p) per free score. Each gradient is p or p − 1, which give the same product.
fn mean_variance<F: Float>(gradients: &[F], hints: &mut [F]) {
    let width = gradients.len() / hints.len();
    let variance = |g: &F| g.abs() * (F::one() - g.abs()).abs();
    if width == 1 {
        return hints.iter_mut().zip(gradients).for_each(|(hint, g)| *hint = variance(g));
    }
    let share = F::from_f64(1.0 / (width - 1) as f64);
    for (row, hint) in gradients.chunks(width).zip(hints) {
        *hint = share * row.iter().map(variance).sum();
    }
}
