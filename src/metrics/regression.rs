//! Errors of predicted numbers.

use super::check_pairs;
use crate::error::{Error, Result};
use crate::kernel::Float;
use crate::matrix::{AsVector, finite_values};

/// The mean of (y − ŷ)².
pub fn mean_squared_error(
    truth: impl AsVector<Elem: Float>,
    predicted: impl AsVector<Elem: Float>,
) -> Result<f64> {
    mean_of(truth, predicted, |error| error * error)
}

/// The mean of |y − ŷ|.
pub fn mean_absolute_error(
    truth: impl AsVector<Elem: Float>,
    predicted: impl AsVector<Elem: Float>,
) -> Result<f64> {
    mean_of(truth, predicted, f64::abs)
}

/// 1 − Σ(y − ŷ)²/Σ(y − ȳ)²: 1 is perfect, and 0 no better than the mean.
///
/// If y is constant it is 1 for perfect predictions and 0 for any others. One row is an error.
pub fn r_squared(
    truth: impl AsVector<Elem: Float>,
    predicted: impl AsVector<Elem: Float>,
) -> Result<f64> {
    let unexplained = mean_squared_error(&truth, predicted)?;
    let y = finite_values("y", truth.as_vector())?;
    if y.len() < 2 {
        return Err(Error::Undefined { what: "R²", when: "there is one row" });
    }
    let offset = mean(&y, &y, |value, _| value - y[0]);
    let variance = mean(&y, &y, |value, _| (value - y[0] - offset).powi(2));
    Ok(if variance > 0.0 { 1.0 - unexplained / variance } else { f64::from(unexplained == 0.0) })
}

fn mean_of(
    truth: impl AsVector<Elem: Float>,
    predicted: impl AsVector<Elem: Float>,
    measure: impl Fn(f64) -> f64,
) -> Result<f64> {
    let truth = finite_values("y", truth.as_vector())?;
    let predicted = finite_values("the prediction", predicted.as_vector())?;
    check_pairs(truth.len(), predicted.len())?;
    let mean = mean(&truth, &predicted, |y, found| measure(y - found));
    Some(mean).filter(|mean| mean.is_finite()).ok_or(Error::Overflow { quantity: "the error" })
}

/// Summed in runs, which vectorises and keeps rounding from piling up.
fn mean(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    const RUN: usize = 512;
    let mut terms = [0.0; RUN];
    let of_run = |(a, b): (&[f64], &[f64])| {
        terms.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (&a, &b))| *out = term(a, b));
        crate::kernel::sum(&terms[..a.len()])
    };
    a.chunks(RUN).zip(b.chunks(RUN)).map(of_run).sum::<f64>() / a.len() as f64
}
