//! Measures of information, in nats, with 0·ln 0 = 0.

use crate::error::{Error, Result};
use crate::kernel::Float;
use crate::matrix::AsVector;

/// H(q) = −Σ q·ln q: the least mean surprise at outcomes drawn from `q`.
///
/// ```
/// use tercet::loss::{cross_entropy, entropy, kl_divergence};
///
/// let (q, p) = ([0.5, 0.5, 0.0], [0.25, 0.25, 0.5]);
/// assert_eq!(entropy(&q)?, 2f64.ln());
/// assert_eq!(cross_entropy(&q, &p)?, entropy(&q)? + kl_divergence(&q, &p)?);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// If a probability is negative or they do not sum to 1, within 1e-5.
pub fn entropy(q: impl AsVector<Elem: Float>) -> Result<f64> {
    cross_entropy(&q, &q)
}

/// H(q, p) = −Σ q·ln p: the mean surprise of one who believes `p`. It is infinite if `p` rules out
/// what `q` does not. Errors are those of [`entropy`], and lengths that differ.
pub fn cross_entropy(q: impl AsVector<Elem: Float>, p: impl AsVector<Elem: Float>) -> Result<f64> {
    expectation(q, p, |_, p| 0.0 - p.ln())
}

/// KL(q‖p) = Σ q·ln(q/p) = H(q, p) − H(q). Errors are those of [`cross_entropy`].
pub fn kl_divergence(q: impl AsVector<Elem: Float>, p: impl AsVector<Elem: Float>) -> Result<f64> {
    expectation(q, p, |q, p| q.ln() - p.ln()).map(|divergence| divergence.max(0.0))
}

fn expectation(
    q: impl AsVector<Elem: Float>,
    p: impl AsVector<Elem: Float>,
    of: fn(f64, f64) -> f64,
) -> Result<f64> {
    let (q, p) = (distribution("q", q)?, distribution("p", p)?);
    if q.len() != p.len() {
        return Err(Error::WrongCount {
            input: "probabilities in p",
            expected: q.len(),
            found: p.len(),
        });
    }
    Ok(q.into_iter().zip(p).filter(|&(q, _)| q > 0.0).map(|(q, p)| q * of(q, p)).sum())
}

fn distribution(input: &'static str, values: impl AsVector<Elem: Float>) -> Result<Vec<f64>> {
    let values: Vec<f64> = values.as_vector().iter().map(|value| value.as_f64()).collect();
    let (sum, least) =
        (values.iter().sum::<f64>(), values.iter().copied().fold(f64::INFINITY, f64::min));
    let is_valid = least >= 0.0 && (sum - 1.0).abs() <= 1e-5;
    is_valid.then_some(values).ok_or(Error::NotADistribution { input, sum, least })
}

/// For models whose score is a row's log density: minus that. It has no use for a target.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NegativeLogDensity;

impl super::Loss for NegativeLogDensity {
    fn evaluate(&self, scores: &[f64], _: &[f64], values: &mut [f64], gradients: &mut [f64]) {
        values.iter_mut().zip(scores).for_each(|(value, score)| *value = -score);
        gradients.fill(-1.0);
    }
}
