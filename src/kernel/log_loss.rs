//! Cross-entropy of scores and its gradient, stable at any score.

use pulp::Simd;

use super::{Float, dispatch::dispatch, vector::Vector};

/// For each score z and class y in {0, 1}: ln(1 + eᶻ) − y·z, and σ(z) − y.
pub(crate) fn binary_log_loss<F: Float>(
    scores: &[F],
    classes: &[u32],
    values: &mut [F],
    gradients: &mut [F],
) {
    dispatch!(|simd| binary(simd, scores, classes, values, gradients))
}

#[inline(always)]
fn binary<F: Float, S: Simd>(
    simd: S,
    scores: &[F],
    classes: &[u32],
    values: &mut [F],
    gradients: &mut [F],
) {
    for (sign, &class) in gradients.iter_mut().zip(classes) {
        *sign = if class == 0 { F::one() } else { -F::one() };
    }
    let zero = Vector::splat(simd, F::zero());
    for start in (0..scores.len()).step_by(Vector::<F, S>::LANES) {
        let sign = Vector::load_up_to(simd, &gradients[start..]);
        // The score of the wrong class, m. The loss is ln(1 + eᵐ) and its slope σ(m).
        let wrong = sign * Vector::load_up_to(simd, &scores[start..]);
        let exp = (zero - wrong.abs()).exp_non_positive();
        let (ln, reciprocal) = exp.ln_and_reciprocal_of_one_plus();
        let slope = wrong.if_less(zero, exp * reciprocal, reciprocal);
        (wrong.if_less(zero, zero, wrong) + ln).store_up_to(&mut values[start..]);
        (sign * slope).store_up_to(&mut gradients[start..]);
    }
}

/// For each row of scores z and class y: ln Σ exp(z) − z_y, and softmax(z) − onehot(y).
pub(crate) fn softmax_log_loss<F: Float>(
    scores: &[F],
    classes: &[u32],
    values: &mut [F],
    gradients: &mut [F],
) {
    let width = scores.len() / classes.len();
    gradients.copy_from_slice(scores);
    for (row, (&class, value)) in gradients.chunks_mut(width).zip(classes.iter().zip(&mut *values))
    {
        subtract_largest(row);
        *value = -row[class as usize];
    }
    exp_in_place(gradients);
    for (exps, (&class, value)) in gradients.chunks_mut(width).zip(classes.iter().zip(values)) {
        // Summing the other classes apart keeps the digits of a loss near zero.
        let own = std::mem::take(&mut exps[class as usize]);
        let others: F = exps.iter().copied().sum();
        *value += (own - F::one() + others).ln_1p();
        exps[class as usize] = -others;
        let scale = (own + others).recip();
        exps.iter_mut().for_each(|exp| *exp *= scale);
    }
}

/// Turns each row of `width` scores into probabilities.
pub(crate) fn softmax(rows: &mut [f64], width: usize) {
    rows.chunks_mut(width).for_each(|row| _ = subtract_largest(row));
    exp_in_place(rows);
    rows.chunks_mut(width).for_each(|row| _ = normalize(row));
}

/// The same for as many rows as there are `log_sums`, to which it writes each one's ln Σ exp.
pub(crate) fn softmax_with_log_sums(rows: &mut [f64], log_sums: &mut [f64]) {
    let width = rows.len() / log_sums.len();
    rows.chunks_mut(width).zip(&mut *log_sums).for_each(|(row, top)| *top = subtract_largest(row));
    exp_in_place(rows);
    rows.chunks_mut(width).zip(log_sums).for_each(|(row, top)| *top += normalize(row).ln());
}

/// Divides a row by its sum, and returns that.
#[inline(always)]
fn normalize(row: &mut [f64]) -> f64 {
    let sum: f64 = row.iter().sum();
    let scale = sum.recip();
    row.iter_mut().for_each(|exp| *exp *= scale);
    sum
}

#[inline(always)]
fn subtract_largest<F: Float>(row: &mut [F]) -> F {
    let top = row.iter().fold(row[0], |a, &z| if z > a { z } else { a });
    row.iter_mut().for_each(|z| *z -= top);
    top
}

/// eˣ of values that are not positive.
pub(crate) fn exp_in_place<F: Float>(values: &mut [F]) {
    #[inline(always)]
    fn run<F: Float, S: Simd>(simd: S, values: &mut [F]) {
        for chunk in values.chunks_mut(Vector::<F, S>::LANES) {
            let exp = Vector::load_up_to(simd, chunk).exp_non_positive();
            exp.store_up_to(chunk);
        }
    }
    dispatch!(|simd| run(simd, values))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::kernel::dispatch::on_every_path;

    fn matches_the_standard_library<F: Float>(reach: f64) {
        let scores: Vec<F> =
            (-1000..=1000).map(|i| F::from_f64(reach * (f64::from(i) / 1000.0).powi(3))).collect();
        let classes: Vec<u32> = (0..scores.len() as u32).map(|i| i % 3 % 2).collect();
        let pairs: Vec<F> = scores.iter().flat_map(|&z| [F::zero(), z]).collect();
        let tolerance = 8.0 * F::epsilon().as_f64();
        on_every_path(|| {
            let (mut values, mut slopes) = (scores.clone(), scores.clone());
            binary_log_loss(&scores, &classes, &mut values, &mut slopes);
            let (mut pair_values, mut pair_slopes) = (scores.clone(), pairs.clone());
            softmax_log_loss(&pairs, &classes, &mut pair_values, &mut pair_slopes);
            for (i, z) in scores.iter().enumerate() {
                let sign = 1.0 - 2.0 * f64::from(classes[i]);
                let exp = (sign * z.as_f64()).exp();
                let (value, slope) = (exp.ln_1p(), sign * exp / (1.0 + exp));
                for (found, expected) in [
                    (values[i], value),
                    (pair_values[i], value),
                    (slopes[i], slope),
                    (pair_slopes[2 * i + 1], slope),
                ] {
                    let found = found.as_f64();
                    assert_relative_eq!(found, expected, epsilon = 0.0, max_relative = tolerance);
                }
            }
        });
    }

    #[test]
    fn both_precisions_match_the_standard_library_on_every_path() {
        matches_the_standard_library::<f64>(690.0);
        matches_the_standard_library::<f32>(79.0);
    }

    #[test]
    fn extreme_scores_stay_finite_and_nan_stays_nan() {
        on_every_path(|| {
            let (mut values, mut slopes) = ([0.0; 3], [0.0; 3]);
            let scores = [1e300, -1e300, f64::NAN];
            binary_log_loss(&scores, &[0, 0, 0], &mut values, &mut slopes);
            assert_eq!((&values[..2], &slopes[..2]), (&[1e300, 0.0][..], &[1.0, 0.0][..]));
            assert!(values[2].is_nan() && slopes[2].is_nan());
        });
    }
}
