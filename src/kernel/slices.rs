//! Sums and updates along slices.

use pulp::Simd;

use super::{Float, dispatch::dispatch, prefetch, vector::Vector};

/// Σ aᵢ·bᵢ.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    #[inline(always)]
    fn run<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
        let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(a), S::as_simd_f64s(b));
        let ((a_fours, a), (b_fours, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
        // Four sums hide the latency of each multiply-add.
        let mut sums = [simd.splat_f64s(0.0); 4];
        for (a, b) in a_fours.iter().zip(b_fours) {
            for i in 0..4 {
                sums[i] = simd.mul_add_e_f64s(a[i], b[i], sums[i]);
            }
        }
        let (left, right) = (simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
        let mut sum = simd.add_f64s(left, right);
        for (&a, &b) in a.iter().zip(b) {
            sum = simd.mul_add_e_f64s(a, b, sum);
        }
        let tail = a_tail.iter().zip(b_tail);
        tail.fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
    }
    assert_eq!(a.len(), b.len());
    dispatch!(|simd| run(simd, a, b))
}

/// Appends the product of `v` with each chosen row of a matrix that is as wide.
pub(crate) fn dots_with_rows(v: &[f64], matrix: &[f64], rows: &[usize], out: &mut Vec<f64>) {
    dispatch!(|simd| for &row in rows {
        let (mut sum, lanes) = (Vector::splat(simd, 0.0), Vector::<f64, _>::lanes(simd));
        for (a, b) in v.chunks(lanes).zip(matrix[row * v.len()..][..v.len()].chunks(lanes)) {
            sum = Vector::load_up_to(simd, a).mul_add(Vector::load_up_to(simd, b), sum);
        }
        out.push(sum.sum());
    })
}

/// Σ aᵢ².
pub(crate) fn squared_length<F: Float>(values: &[F]) -> F {
    let mut square = [F::zero()];
    squared_lengths(values, &mut square);
    square[0]
}

/// The same for each row, of which there are as many as `out` has room for.
pub(crate) fn squared_lengths<F: Float>(rows: &[F], out: &mut [F]) {
    let width = rows.len() / out.len();
    dispatch!(|simd| for (i, out) in out.iter_mut().enumerate() {
        let mut parts = rows[i * width..][..width].chunks_exact(Vector::<F, _>::lanes(simd));
        let tail = Vector::load_up_to(simd, parts.remainder());
        let mut sums = [tail * tail, Vector::splat(simd, F::zero())];
        for part in &mut parts {
            let part = Vector::load(simd, part);
            sums = [sums[1], part.mul_add(part, sums[0])];
        }
        *out = (sums[0] + sums[1]).sum();
    })
}

/// Where the largest value is; of equals, the first.
#[inline]
pub(crate) fn place_of_largest(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// Σ aᵢ.
pub(crate) fn sum(values: &[f64]) -> f64 {
    // Eight separate sums are an order that the compiler may vectorise.
    let (eights, tail) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for eight in eights {
        for i in 0..8 {
            sums[i] += eight[i];
        }
    }
    sums.iter().chain(tail).sum()
}

/// Adds each row of `rows` to `sums`.
pub(crate) fn add_column_sums(rows: &[f64], sums: &mut [f64]) {
    if let [total] = sums {
        *total += sum(rows);
        return;
    }
    dispatch!(|simd| for row in rows.chunks(sums.len()) {
        add_scaled_with(simd, 1.0, row, sums);
    })
}

/// y += factor·x.
pub(crate) fn add_scaled(factor: f64, x: &[f64], y: &mut [f64]) {
    assert_eq!(x.len(), y.len());
    dispatch!(|simd| add_scaled_with(simd, factor, x, y))
}

#[inline(always)]
pub(super) fn add_scaled_with<F: Float, S: Simd>(simd: S, factor: F, x: &[F], y: &mut [F]) {
    let lanes = Vector::<F, S>::LANES;
    let factors = Vector::splat(simd, factor);
    let (mut xs, mut ys) = (x.chunks_exact(lanes), y.chunks_exact_mut(lanes));
    for (x, y) in (&mut xs).zip(&mut ys) {
        let sum = Vector::load(simd, x).mul_add(factors, Vector::load(simd, y));
        sum.store(y);
    }
    for (&x, y) in xs.remainder().iter().zip(ys.into_remainder()) {
        *y += factor * x;
    }
}

/// Adds each weighted row of `rows` to `sums`, and its weighted squares to `squares`.
pub(crate) fn add_moments(rows: &[f64], weights: &[f64], sums: &mut [f64], squares: &mut [f64]) {
    #[inline(always)]
    fn run(rows: &[f64], weights: &[f64], sums: &mut [f64], squares: &mut [f64]) {
        for (row, weight) in rows.chunks_exact(sums.len()).zip(weights) {
            for ((x, sum), square) in row.iter().zip(&mut *sums).zip(&mut *squares) {
                *sum += weight * x;
                *square += weight * x * x;
            }
        }
    }
    dispatch!(|_simd| run(rows, weights, sums, squares))
}

/// The same for some of the rows, measured from `origin`.
pub(crate) fn add_moments_around(
    (rows, origin): (&[f64], &[f64]),
    (chosen, weights): (&[usize], &[f64]),
    sums: &mut [f64],
    squares: &mut [f64],
) {
    dispatch!(|_simd| for (&row, weight) in chosen.iter().zip(weights) {
        let gaps = rows[row * origin.len()..].iter().zip(origin).map(|(x, origin)| x - origin);
        for ((gap, sum), square) in gaps.zip(&mut *sums).zip(&mut *squares) {
            *sum += weight * gap;
            *square += weight * gap * gap;
        }
    })
}

/// Writes `source − origin`, row after row, in the precision of `target`.
pub(crate) fn convert<A: Float, B: Float>(source: &[A], origin: Option<&[f64]>, target: &mut [B]) {
    dispatch!(|_simd| convert_rows(source, origin, target))
}

/// The same for the chosen `rows` of a matrix, as many as `target` holds. The processor cannot
/// foresee which those are, so later ones are fetched ahead.
pub(crate) fn gather<A: Float, B: Float>(
    matrix: &[A],
    (rows, width): (&[usize], usize),
    origin: Option<&[f64]>,
    target: &mut [B],
) {
    let ahead = 1 + 2048 / (width * size_of::<A>());
    dispatch!(|_simd| for (at, target) in target.chunks_exact_mut(width).enumerate() {
        if let Some(later) = rows.get(at + ahead) {
            matrix[later * width..][..width]
                .iter()
                .step_by(64 / size_of::<A>())
                .take(16)
                .for_each(prefetch);
        }
        convert_rows(&matrix[rows[at] * width..][..width], origin, target);
    })
}

#[inline(always)]
fn convert_rows<A: Float, B: Float>(source: &[A], origin: Option<&[f64]>, target: &mut [B]) {
    let Some(origin) = origin else {
        for (x, target) in source.iter().zip(target) {
            *target = B::from_f64(x.as_f64());
        }
        return;
    };
    for (row, target) in source.chunks(origin.len()).zip(target.chunks_mut(origin.len())) {
        for ((x, origin), target) in row.iter().zip(origin).zip(target) {
            *target = B::from_f64(x.as_f64() - origin);
        }
    }
}

/// Writes `width` columns, less `origin`, as the rows of `target`. If a column goes on, its next
/// stretch is fetched, since the processor cannot follow so many streams.
pub(crate) fn transpose<'a, A: Float, B: Float>(
    column: impl Fn(usize) -> &'a [A],
    width: usize,
    origin: Option<&[f64]>,
    target: &mut [B],
) {
    let rows = target.len() / width;
    let column = |j: usize| {
        let (own, later) = column(j).split_at(rows);
        later.iter().take(rows).step_by(64 / size_of::<A>()).for_each(prefetch);
        own
    };
    transpose_rows((column, 0..rows), width, origin, target);
}

/// The same for any `rows` of the columns.
pub(crate) fn transpose_rows<'a, A: Float, B: Float>(
    (column, rows): (impl Fn(usize) -> &'a [A], impl Iterator<Item = usize> + Clone),
    width: usize,
    origin: Option<&[f64]>,
    target: &mut [B],
) {
    /// Columns read together, so that each write is of a whole vector.
    const GROUP: usize = 4;
    let shift = |j: usize| origin.map_or(0.0, |origin| origin[j]);
    let whole = width - width % GROUP;
    dispatch!(|_simd| {
        for first in (0..whole).step_by(GROUP) {
            let columns: [_; GROUP] = std::array::from_fn(|c| column(first + c));
            let shifts: [_; GROUP] = std::array::from_fn(|c| shift(first + c));
            let length = columns[0].len();
            let columns = columns.map(|column| &column[..length]);
            for (i, row) in rows.clone().zip(target.chunks_exact_mut(width)) {
                let values = [columns[0][i], columns[1][i], columns[2][i], columns[3][i]];
                let part = &mut row[first..first + GROUP];
                for c in 0..GROUP {
                    part[c] = B::from_f64(values[c].as_f64() - shifts[c]);
                }
            }
        }
        for j in whole..width {
            let (column, shift) = (column(j), shift(j));
            for (i, row) in rows.clone().zip(target.chunks_exact_mut(width)) {
                row[j] = B::from_f64(column[i].as_f64() - shift);
            }
        }
    })
}

/// The rows that [`byte_products`] takes at once: their sums fill half of AVX2's registers.
pub(crate) const BYTE_ROWS: usize = 64;

/// The product of `v` with each of some rows, which are given column by column.
pub(crate) fn byte_products(columns: &[[i8; BYTE_ROWS]], v: &[f32]) -> [f32; BYTE_ROWS] {
    dispatch!(|_simd| {
        let mut sums = [0.0; BYTE_ROWS];
        for (column, v) in columns.iter().zip(v) {
            for i in 0..BYTE_ROWS {
                sums[i] += f32::from(column[i]) * v;
            }
        }
        sums
    })
}

/// Whether no value is NaN or infinite.
pub(crate) fn all_finite<F: Float>(values: &[F]) -> bool {
    all(values, |x| x.is_finite())
}

/// Whether every value `is_good`. It does not stop early, so that it vectorises.
#[inline]
pub(crate) fn all<F: Copy>(values: &[F], is_good: impl Fn(F) -> bool) -> bool {
    dispatch!(|_simd| {
        let mut all = true;
        for &x in values {
            all &= is_good(x);
        }
        all
    })
}

/// Lowers `lows` and raises `highs` to take in each of `rows`.
pub(crate) fn widen(rows: &[f64], lows: &mut [f64], highs: &mut [f64]) {
    let width = lows.len();
    dispatch!(|simd| for rows in rows.chunks(8 * width) {
        for at in (0..width).step_by(Vector::<f64, _>::lanes(simd)) {
            let mut low = Vector::load_up_to(simd, &lows[at..]);
            let mut high = Vector::load_up_to(simd, &highs[at..]);
            for row in rows.chunks_exact(width) {
                let x = Vector::load_up_to(simd, &row[at..]);
                (low, high) = (x.if_less(low, x, low), high.if_less(x, x, high));
            }
            low.store_up_to(&mut lows[at..]);
            high.store_up_to(&mut highs[at..]);
        }
    })
}

/// Shows `visit` each of `values` with its column, and with its row's one of `factors`.
#[inline]
pub(crate) fn for_each_row(
    values: &mut [f64],
    factors: &[f64],
    visit: impl Fn(usize, &mut f64, f64),
) {
    match values.len() / factors.len() {
        // A loop over rows of one would not be vectorised.
        1 => values.iter_mut().zip(factors).for_each(|(value, &factor)| visit(0, value, factor)),
        width => {
            for (row, &factor) in values.chunks_mut(width).zip(factors) {
                row.iter_mut().enumerate().for_each(|(c, value)| visit(c, value, factor));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::dispatch::on_every_path;

    #[test]
    fn every_length_gives_the_exact_result_for_whole_numbers_on_every_path() {
        on_every_path(|| {
            for length in 0..70 {
                let a: Vec<f64> = (1..=length).map(f64::from).collect();
                let n = f64::from(length);
                assert_eq!(sum(&a), n * (n + 1.0) / 2.0);
                assert_eq!(dot(&a, &a), n * (n + 1.0) * (2.0 * n + 1.0) / 6.0);
                let mut b = a.clone();
                add_scaled(2.0, &a, &mut b);
                assert!(a.iter().zip(&b).all(|(a, b)| 3.0 * a == *b));
            }
        });
    }
}
