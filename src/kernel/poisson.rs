//! Half the Poisson deviance, and its gradient.

use super::{dispatch::dispatch, exponential::ln, vector::Vector};

/// Below this a count is taken to be zero.
const LEAST_COUNT: f64 = 1e-100;

/// For each score z and count y, with μ = eᶻ: μ − y + y·ln(y/μ), and μ − y. Beyond the `largest`
/// score the loss goes on in a straight line.
pub(crate) fn poisson_loss(
    (scores, largest): (&[f64], f64),
    counts: &[f64],
    values: &mut [f64],
    gradients: &mut [f64],
) {
    dispatch!(|simd| {
        for (log, &y) in values.iter_mut().zip(counts) {
            *log = ln(if y > LEAST_COUNT { y } else { 1.0 });
        }
        for start in (0..scores.len()).step_by(Vector::<f64, _>::lanes(simd)) {
            let z = Vector::load_up_to(simd, &scores[start..]);
            let y = Vector::load_up_to(simd, &counts[start..]);
            let (bound, least) = (z.constant(largest), z.constant(LEAST_COUNT));
            let bent = bound.if_less(z, bound, z);
            // In terms of ln(μ/y), a close fit to a large count keeps its digits.
            let ratio = bent - Vector::load_up_to(simd, &values[start..]);
            let [exp, excess, beyond_tangent] = ratio.exp_and_remainders();
            let gradient = least.if_less(y, y * excess, exp);
            let value = least.if_less(y, y * beyond_tangent, exp);
            (z - bent).mul_add(gradient, value).store_up_to(&mut values[start..]);
            gradient.store_up_to(&mut gradients[start..]);
        }
    })
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn it_matches_the_standard_library_on_every_path() {
        let scores = Vec::from_iter((-500..=500).map(|i| 290.0 * (f64::from(i) / 500.0).powi(5)));
        for y in [0.0, 1.0, 7.0, 1e12] {
            crate::kernel::on_every_path(|| {
                let (mut values, mut gradients) = (scores.clone(), scores.clone());
                poisson_loss((&scores, 300.0), &vec![y; scores.len()], &mut values, &mut gradients);
                for ((z, value), gradient) in scores.iter().zip(values).zip(gradients) {
                    let (ratio, is_zero) = (z - f64::ln(y), y == 0.0);
                    let slope = if is_zero { z.exp() } else { y * ratio.exp_m1() };
                    let loss = if is_zero { slope } else { slope - y * ratio };
                    assert_relative_eq!(gradient, slope, epsilon = 0.0, max_relative = 1e-12);
                    assert_relative_eq!(value, loss, epsilon = 1e-15 * y, max_relative = 1e-12);
                }
            });
        }
    }
}
