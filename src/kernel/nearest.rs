//! Distances to centres, and Gaussian sums.

use pulp::Simd;

use super::{dispatch::dispatch, vector::Vector};

/// The least of a row's squared distances, its place, and the next least.
#[derive(Clone, Copy, Default)]
pub(crate) struct TwoLeast {
    pub place: u32,
    pub squares: [f32; 2],
}

/// The most units in the last place by which [`two_least`]'s squares are off.
pub(crate) const RANKING_ERROR: usize = 16;

/// [`two_least`] takes rows of a multiple of this length.
pub(crate) fn ranked_together() -> usize {
    dispatch!(|simd| Vector::<f32, _>::lanes(simd))
}

/// For each row of `excesses`, to all of which its own of `squares` is added.
pub(crate) fn two_least(excesses: &[f32], squares: &[f32], out: &mut Vec<TwoLeast>) {
    #[inline(always)]
    fn run<S: Simd>(simd: S, excesses: &[f32], squares: &[f32], out: &mut [TwoLeast]) {
        // A square's last bits name its lane, so that no two lanes tie.
        let last_bits = S::F32_LANES as u32 - 1;
        let names: [f32; RANKING_ERROR] = std::array::from_fn(|lane| f32::from_bits(lane as u32));
        let (names, kept) =
            (S::as_simd_f32s(&names).0[0], simd.splat_f32s(f32::from_bits(!last_bits)));
        let (zero, one, far) =
            (simd.splat_f32s(0.0), simd.splat_f32s(1.0), simd.splat_f32s(f32::INFINITY));
        let rows = excesses.chunks_exact(excesses.len() / squares.len());
        for ((row, &square), out) in rows.zip(squares).zip(out) {
            let (mut least, mut next, mut groups, mut group) = (far, far, zero, zero);
            for &excess in S::as_simd_f32s(row).0 {
                let sum = simd.max_f32s(simd.add_f32s(excess, simd.splat_f32s(square)), zero);
                let key = simd.or_f32s(simd.and_f32s(sum, kept), names);
                groups = simd.select_f32s(simd.less_than_f32s(key, least), group, groups);
                next = simd.min_f32s(next, simd.max_f32s(least, key));
                (least, group) = (simd.min_f32s(least, key), simd.add_f32s(group, one));
            }
            let best = simd.reduce_min_f32s(least);
            let is_best = simd.equal_f32s(least, simd.splat_f32s(best));
            let second = simd.reduce_min_f32s(simd.select_f32s(is_best, next, least));
            let lane = best.to_bits() & last_bits;
            let group =
                bytemuck::cast_slice::<_, f32>(std::slice::from_ref(&groups))[lane as usize];
            *out = TwoLeast {
                place: (group as u32).wrapping_mul(last_bits + 1) | lane,
                squares: [best, second],
            };
        }
    }
    out.resize(squares.len(), TwoLeast::default());
    dispatch!(|simd| run(simd, excesses, squares, out))
}

/// For each of `rows`, Σ weight·(x − point)².
pub(crate) fn weighted_squared_distances(
    rows: &[f64],
    (point, weights): (&[f64], &[f64]),
    out: &mut [f64],
) {
    let width = point.len();
    dispatch!(|simd| for (rows, out) in rows.chunks(4 * width).zip(out.chunks_mut(4)) {
        let (mut sums, lanes) = ([Vector::splat(simd, 0.0); 4], Vector::<f64, _>::lanes(simd));
        let mut four = [rows; 4];
        for (i, row) in four.iter_mut().enumerate() {
            *row = &rows[i.min(out.len() - 1) * width..][..width];
        }
        for at in (0..width).step_by(lanes) {
            let (point, weights) =
                (Vector::load_up_to(simd, &point[at..]), Vector::load_up_to(simd, &weights[at..]));
            for i in 0..4 {
                let gap = Vector::load_up_to(simd, &four[i][at..]) - point;
                sums[i] = gap.mul_add(gap * weights, sums[i]);
            }
        }
        for (out, sum) in out.iter_mut().zip(sums) {
            *out = sum.sum();
        }
    })
}

/// Σ (aᵢ − bᵢ)².
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    dispatch!(|simd| {
        let (mut sums, lanes) = ([Vector::splat(simd, 0.0); 2], Vector::<f64, _>::lanes(simd));
        for at in (0..a.len()).step_by(lanes) {
            let gap = Vector::load_up_to(simd, &a[at..]) - Vector::load_up_to(simd, &b[at..]);
            sums = [sums[1], gap.mul_add(gap, sums[0])];
        }
        (sums[0] + sums[1]).sum()
    })
}

/// The points that [`gaussian_sum`] takes at once.
pub(crate) const CLOUD: usize = 128;

/// Σ weight·exp(−d²/2) over some points, as `sum`·exp(−`least`/2).
pub(crate) struct GaussianSum {
    pub sum: f64,
    pub least: f64,
    /// The weight of the points that are the query itself, which the sum leaves out.
    pub coincident: f64,
}

/// For points stored axis by axis, and the query's distances d to them.
pub(crate) fn gaussian_sum(
    axes: &[[f64; CLOUD]],
    weights: &[f64; CLOUD],
    query: &[f64],
) -> GaussianSum {
    dispatch!(|simd| {
        let (lanes, zero) = (Vector::<f64, _>::lanes(simd), Vector::splat(simd, 0.0));
        let (far, mut squares) = (zero.constant(f64::MAX), [0.0; CLOUD]);
        let (mut least, mut coincident) = (far, zero);
        for first in (0..CLOUD).step_by(8 * lanes) {
            let mut sums = [zero; 8];
            for (axis, &own) in axes.iter().zip(query) {
                for (v, sum) in sums.iter_mut().enumerate() {
                    let gap = Vector::load(simd, &axis[first + v * lanes..]) - zero.constant(own);
                    *sum = gap.mul_add(gap, *sum);
                }
            }
            for (v, sum) in sums.into_iter().enumerate() {
                coincident = coincident
                    + zero.if_less(sum, zero, Vector::load(simd, &weights[first + v * lanes..]));
                let sum = zero.if_less(sum, sum, far);
                least = sum.if_less(least, sum, least);
                sum.store(&mut squares[first + v * lanes..]);
            }
        }
        let mut each = [f64::MAX; 8];
        least.store(&mut each);
        let (least, mut sum) =
            (each.into_iter().fold(f64::MAX, |a, b| if b < a { b } else { a }), zero);
        for (squares, weights) in squares.chunks_exact(lanes).zip(weights.chunks_exact(lanes)) {
            let exponent =
                (zero.constant(least) - Vector::load(simd, squares)) * zero.constant(0.5);
            sum = exponent.exp_non_positive().mul_add(Vector::load(simd, weights), sum);
        }
        GaussianSum { sum: sum.sum(), least, coincident: coincident.sum() }
    })
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn the_two_least_are_found_in_any_places_on_every_path() {
        crate::kernel::on_every_path(|| {
            for (first, second) in
                (0..48).flat_map(|a| (0..48).map(move |b| (a, b))).filter(|(a, b)| a != b)
            {
                let (mut row, mut out) = ([9.0; 48], Vec::new());
                (row[first], row[second]) = (-1.0, 0.5);
                two_least(&row, &[2.0], &mut out);
                assert_eq!(out[0].place as usize, first);
                let error = RANKING_ERROR as f32 * f32::EPSILON;
                assert_relative_eq!(&out[0].squares[..], &[1.0, 2.5][..], max_relative = error);
            }
        });
    }
}
