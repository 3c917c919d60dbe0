//! Losses for targets that are classes.

use super::{Class, Loss};
use crate::kernel::{self, Float};

/// Cross-entropy: minus the log of the probability that the scores give to the true class.
///
/// One score per target is the log-odds of class 1; several go through a softmax.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogLoss;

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

            fn attains_minimum(&self) -> bool {
                false
            }
        }
    )*};
}

log_loss!(f32, f64);

/// p·(1 − p) per free score. Each gradient is p or p − 1, which give the same product.
fn mean_variance<F: Float>(gradients: &[F], hints: &mut [F]) {
    let width = gradients.len() / hints.len();
    let share = F::from_f64(1.0 / (width.max(2) - 1) as f64);
    for (row, hint) in gradients.chunks(width).zip(hints) {
        let variances = row.iter().map(|g| g.abs() * (F::one() - g.abs()).abs());
        *hint = share * variances.sum();
    }
}
