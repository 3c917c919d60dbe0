//! Distances to centres, and Gaussian sums.

use super::{dispatch::dispatch, vector::Vector};

/// The least of a row's squared distances, its place, and the next least.
#[derive(Clone, Copy, Default)]
pub(crate) struct TwoLeast {
    pub place: u32,
    pub squares: [f32; 2],
}

/// For each row of `excesses`, to all of which its own of `squares` is added.
pub(crate) fn two_least(excesses: &[f32], squares: &[f32], out: &mut Vec<TwoLeast>) {
    out.clear();
    dispatch!(|_simd| for (row, &square) in
        excesses.chunks_exact(excesses.len() / squares.len()).zip(squares)
    {
        // Floats that are not negative sort as their bits do, and searches in integers vectorise.
        let key = |excess: f32| ((excess + square).to_bits() as i32).max(0);
        let mut least = i32::MAX;
        for &excess in row {
            least = least.min(key(excess));
        }
        let (mut next, mut place, mut ties) = (f32::INFINITY.to_bits() as i32, 0, 0);
        for (at, &excess) in row.iter().enumerate() {
            let is_least = -i32::from(key(excess) == least);
            next = next.min(key(excess) | (is_least & i32::MAX));
            place |= at as i32 & is_least;
            ties -= is_least;
        }
        let (next, place) = if ties > 1 { (least, 0) } else { (next, place) };
        out.push(TwoLeast {
            place: place as u32,
            squares: [least, next].map(|bits| f32::from_bits(bits as u32)),
        });
    })
}

/// Σ (aᵢ − bᵢ)², with each term times its weight if there are `weights`.
pub(crate) fn squared_distance(a: &[f64], b: &[f64], weights: Option<&[f64]>) -> f64 {
    dispatch!(|simd| {
        let (mut sums, lanes) = ([Vector::splat(simd, 0.0); 2], Vector::<f64, _>::lanes(simd));
        for at in (0..a.len()).step_by(lanes) {
            let gap = Vector::load_up_to(simd, &a[at..]) - Vector::load_up_to(simd, &b[at..]);
            let weighted = match weights {
                Some(weights) => gap * Vector::load_up_to(simd, &weights[at..]),
                None => gap,
            };
            sums = [sums[1], gap.mul_add(weighted, sums[0])];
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
