//! Products of a block of rows, dense or sparse, with a matrix. All matrices are row-major.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use super::prefetch::{Upcoming, prefetch};
use super::slices::add_scaled_with;
use super::tile::{Strided, Tile};
use super::{Float, dispatch::dispatch, vector::Vector};

/// out += x·w, where x has `width` columns.
pub(crate) fn add_product<F: Float>(x: &[F], width: usize, w: &[F], out: &mut [F]) {
    add_product_fetching(x, width, w, out, Upcoming::default());
}

/// The same, fetching `upcoming` from memory while the arithmetic runs.
pub(crate) fn add_product_fetching<F: Float>(
    x: &[F],
    width: usize,
    w: &[F],
    out: &mut [F],
    upcoming: Upcoming,
) {
    // Generic code is compiled at its caller's optimisation level, and these at this crate's.
    #[inline(never)]
    fn single(x: &[f32], width: usize, w: &[f32], out: &mut [f32], upcoming: Upcoming) {
        add_any_product(x, width, w, out, upcoming);
    }
    #[inline(never)]
    fn double(x: &[f64], width: usize, w: &[f64], out: &mut [f64], upcoming: Upcoming) {
        add_any_product(x, width, w, out, upcoming);
    }
    match F::IS_SINGLE {
        true => single(cast_slice(x), width, cast_slice(w), cast_slice_mut(out), upcoming),
        false => double(cast_slice(x), width, cast_slice(w), cast_slice_mut(out), upcoming),
    }
}

fn add_any_product<F: Float>(x: &[F], width: usize, w: &[F], out: &mut [F], upcoming: Upcoming) {
    let (rows, outputs) = (x.len() / width, w.len() / width);
    if outputs == 1 && width >= 8 {
        return dispatch!(|simd| add_row_dots(simd, x, w, out));
    }
    let a = Strided { values: x, row_step: width, column_step: 1 };
    add_tiled(a, w, (out, outputs), [rows, width, outputs], upcoming);
}

/// out += xᵀ·g, where x has `width` columns.
pub(crate) fn add_transposed_product<F: Float>(x: &[F], width: usize, g: &[F], out: &mut [F]) {
    add_transposed_product_fetching(x, width, g, out, Upcoming::default());
}

/// The same, fetching `upcoming` from memory while the arithmetic runs.
pub(crate) fn add_transposed_product_fetching<F: Float>(
    x: &[F],
    width: usize,
    g: &[F],
    out: &mut [F],
    upcoming: Upcoming,
) {
    let (rows, outputs) = (x.len() / width, out.len() / width);
    if outputs == 1 {
        return dispatch!(|simd| add_weighted_rows(simd, x, g, out));
    }
    let a = Strided { values: x, row_step: 1, column_step: width };
    add_tiled(a, g, (out, outputs), [width, rows, outputs], upcoming);
}

/// out += x·U, for an upper triangular U of side `width` that is stored in upright strips of
/// `strip` columns, each down to its diagonal.
pub(crate) fn add_triangular_product(
    x: &[f64],
    (width, strip): (usize, usize),
    mut strips: &[f64],
    out: &mut [f64],
) {
    for first in (0..width).step_by(strip) {
        let depth = width.min(first + strip);
        let (own, a) = (
            strips.split_off(..depth * (depth - first)).expect("every strip is there"),
            Strided { values: x, row_step: width, column_step: 1 },
        );
        add_tiled(
            a,
            own,
            (&mut out[first..], width),
            [x.len() / width, depth, depth - first],
            Upcoming::default(),
        );
    }
}

/// c += a·b, for a of `rows × depth` and b of `depth × columns`.
fn add_tiled<F: Float>(
    a: Strided<F>,
    b: &[F],
    (c, c_step): (&mut [F], usize),
    shape: [usize; 3],
    upcoming: Upcoming,
) {
    #[inline(always)]
    fn run<F: Float, S: Simd>(
        simd: S,
        a: Strided<F>,
        b: &[F],
        (c, c_step): (&mut [F], usize),
        shape: [usize; 3],
        mut upcoming: Upcoming,
    ) {
        /// Short enough that a strip of `b` stays in the first cache while the rows go by.
        const DEPTH: usize = 192;
        let ([rows, depth, columns], lanes) = (shape, Vector::<F, S>::LANES);
        let strip = 3 * lanes;
        // A copy of the strip is aligned, and spread over all of the cache's sets.
        let packs = rows >= 16 && depth >= 16 && columns > strip;
        let mut room = vec![F::zero(); if packs { depth.min(DEPTH) * strip + 16 } else { 0 }];
        let aligned = room.as_ptr().align_offset(64).min(room.len());
        let packed = &mut room[aligned..];
        upcoming.spread_over(depth.div_ceil(DEPTH) * columns.div_ceil(strip) * rows.div_ceil(4));
        let length = depth.div_ceil(depth.div_ceil(DEPTH));
        for t in (0..depth).step_by(length) {
            let depth = (depth - t).min(length);
            for j in (0..columns).step_by(strip) {
                let (mut b, mut b_step, width) =
                    (&b[t * columns + j..], columns, (columns - j).min(strip));
                if packs {
                    for (to, from) in
                        packed.chunks_exact_mut(strip).zip(b.chunks(columns)).take(depth)
                    {
                        for v in 0..3 {
                            Vector::load_up_to(simd, from.get(v * lanes..).unwrap_or(&[]))
                                .store(&mut to[v * lanes..]);
                        }
                    }
                    (b, b_step) = (&*packed, strip);
                }
                for i in (0..rows).step_by(4) {
                    upcoming.fetch_some();
                    let values = &a.values[i * a.row_step + t * a.column_step..];
                    let tile = Tile {
                        a: Strided { values, ..a },
                        b,
                        b_step,
                        c: &mut c[i * c_step + j..],
                        c_step,
                        rows: (rows - i).min(4),
                        columns: width,
                        depth,
                    };
                    tile.add_product::<S, 4>(simd);
                }
            }
        }
    }
    dispatch!(|simd| run(simd, a, b, (c, c_step), shape, upcoming))
}

/// outᵢ += xᵢ·w, four rows at a time so that they share each load of w.
#[inline(always)]
fn add_row_dots<F: Float, S: Simd>(simd: S, x: &[F], w: &[F], out: &mut [F]) {
    let (width, lanes) = (w.len(), Vector::<F, S>::LANES);
    let whole = width - width % lanes;
    for (rows, out) in x.chunks(4 * width).zip(out.chunks_mut(4)) {
        let mut four = [w; 4];
        for (i, row) in four.iter_mut().enumerate() {
            *row = &rows[i.min(out.len() - 1) * width..][..width];
        }
        let mut sums = [Vector::splat(simd, F::zero()); 4];
        let mut j = 0;
        while j + lanes <= width {
            let weights = Vector::load(simd, &w[j..j + lanes]);
            for i in 0..4 {
                sums[i] = Vector::load(simd, &four[i][j..j + lanes]).mul_add(weights, sums[i]);
            }
            j += lanes;
        }
        let mut totals = [sums[0].sum(), sums[1].sum(), sums[2].sum(), sums[3].sum()];
        for j in whole..width {
            for i in 0..4 {
                totals[i] += four[i][j] * w[j];
            }
        }
        for (out, total) in out.iter_mut().zip(totals) {
            *out += total;
        }
    }
}

/// out += Σ gᵢ·xᵢ.
#[inline(always)]
fn add_weighted_rows<F: Float, S: Simd>(simd: S, x: &[F], g: &[F], out: &mut [F]) {
    let (width, lanes) = (out.len(), Vector::<F, S>::LANES);
    let mut j = 0;
    while j < width {
        let wide = width - j > 7 * lanes;
        let columns = (width - j).min(if wide { 8 } else { 3 } * lanes);
        let tile = Tile {
            a: Strided { values: g, row_step: 0, column_step: 1 },
            b: &x[j..],
            b_step: width,
            c: &mut out[j..],
            c_step: 0,
            rows: 1,
            columns,
            depth: g.len(),
        };
        match wide {
            true => tile.run::<S, 1, 8>(simd),
            false => tile.add_product::<S, 1>(simd),
        }
        j += columns;
    }
}

/// Rows in compressed form: row i is the entries from `starts[i]` up to `starts[i + 1]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SparseRows<'a, F> {
    pub starts: &'a [usize],
    pub columns: &'a [usize],
    pub values: &'a [F],
}

impl<'a, F: Float> SparseRows<'a, F> {
    /// The columns and values of row `i`.
    #[inline(always)]
    pub fn row(self, i: usize) -> (&'a [usize], &'a [F]) {
        let range = self.starts[i]..self.starts[i + 1];
        (&self.columns[range.clone()], &self.values[range])
    }

    /// Starts to fetch rows that will be read soon, given all those that are still to `come`.
    #[inline]
    pub fn fetch_ahead(self, come: &[usize]) {
        come.get(12).into_iter().for_each(|&row| prefetch(&self.starts[row]));
        if let Some((columns, values)) = come.get(6).map(|&row| self.row(row)) {
            columns.iter().step_by(8).take(4).for_each(prefetch);
            values.iter().step_by(8).take(4).for_each(prefetch);
        }
    }

    /// Each entry of row `i`, with the column of one some way ahead. A row's end cannot be
    /// predicted, so the processor would not start on those by itself.
    #[inline(always)]
    fn row_with_later_columns(self, i: usize) -> impl Iterator<Item = (usize, F, usize)> {
        let ((columns, values), ahead) = (self.row(i), self.starts[i] + 48);
        let later = self.columns.get(ahead..ahead + columns.len()).unwrap_or(columns);
        columns.iter().zip(values).zip(later).map(|((&j, &x), &later)| (j, x, later))
    }

    /// out += self·w.
    pub fn add_product(self, w: &[F], out: &mut [F]) {
        let outputs = out.len() / (self.starts.len() - 1);
        if outputs == 1 {
            for (i, out) in out.iter_mut().enumerate() {
                let mut sum = F::zero();
                for (j, x, later) in self.row_with_later_columns(i) {
                    w.get(later).into_iter().for_each(prefetch);
                    sum += x * w[j];
                }
                *out += sum;
            }
            return;
        }
        dispatch!(|simd| match outputs.div_ceil(Vector::<F, _>::lanes(simd)) {
            1 => self.add_strips::<_, 1>(simd, w, out),
            2 => self.add_strips::<_, 2>(simd, w, out),
            3 => self.add_strips::<_, 3>(simd, w, out),
            4 | 5 => self.add_strips::<_, 5>(simd, w, out),
            _ => self.add_strips::<_, 8>(simd, w, out),
        })
    }

    /// Keeps `VECTORS` vectors of a row's sums in registers. Lanes past the row's end are dropped.
    #[inline(always)]
    fn add_strips<S: Simd, const VECTORS: usize>(self, simd: S, w: &[F], out: &mut [F]) {
        let (outputs, lanes) = (out.len() / (self.starts.len() - 1), Vector::<F, S>::LANES);
        for (i, out) in out.chunks_exact_mut(outputs).enumerate() {
            for (strip, out) in out.chunks_mut(VECTORS * lanes).enumerate() {
                let (first, mut sums) =
                    (strip * VECTORS * lanes, [Vector::splat(simd, F::zero()); VECTORS]);
                for (j, x, later) in self.row_with_later_columns(i) {
                    for line in 0..(VECTORS * lanes * size_of::<F>()).div_ceil(64) {
                        w.get(later * outputs + first + line * 64 / size_of::<F>())
                            .into_iter()
                            .for_each(prefetch);
                    }
                    let (x, start) = (Vector::splat(simd, x), j * outputs + first);
                    if let Some(row) = w.get(start..start + VECTORS * lanes) {
                        for (v, sum) in sums.iter_mut().enumerate() {
                            *sum = Vector::load(simd, &row[v * lanes..]).mul_add(x, *sum);
                        }
                    } else {
                        for (v, sum) in sums.iter_mut().enumerate() {
                            *sum =
                                Vector::load_up_to(simd, w.get(start + v * lanes..).unwrap_or(&[]))
                                    .mul_add(x, *sum);
                        }
                    }
                }
                for (v, &sum) in sums.iter().enumerate() {
                    if let Some(part) = out.get_mut(v * lanes..).filter(|part| !part.is_empty()) {
                        (Vector::load_up_to(simd, part) + sum).store_up_to(part);
                    }
                }
            }
        }
    }

    /// out += selfᵀ·g.
    pub fn add_transposed_product(self, g: &[F], out: &mut [F]) {
        let outputs = g.len() / (self.starts.len() - 1);
        if outputs == 1 {
            for (i, &g) in g.iter().enumerate() {
                for (j, x, later) in self.row_with_later_columns(i) {
                    out.get(later).into_iter().for_each(prefetch);
                    out[j] += x * g;
                }
            }
            return;
        }
        dispatch!(|simd| for (i, g) in g.chunks(outputs).enumerate() {
            let (columns, values) = self.row(i);
            for (&j, &x) in columns.iter().zip(values) {
                add_scaled_with(simd, x, g, &mut out[j * outputs..][..outputs]);
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::kernel::dispatch::on_every_path;

    /// Small whole numbers, whose products are exact in any order.
    fn whole_numbers<F: Float>(rows: usize, columns: usize) -> Array2<F> {
        Array2::from_shape_fn((rows, columns), |(i, j)| {
            F::from_f64(((i * 31 + j * 17 + i * j) % 11) as f64 - 5.0)
        })
    }

    fn products_are_exact<F: Float>(rows: usize, width: usize, outputs: usize) {
        let x = whole_numbers::<F>(rows, width);
        let (w, g) = (whole_numbers(width, outputs), whole_numbers(rows, outputs));
        let flat = |a: &Array2<F>| a.iter().copied().collect::<Vec<F>>();
        let expected = (flat(&(x.dot(&w) + &g)), flat(&(x.t().dot(&g) + &w)));
        let (x, w, g) = (flat(&x), flat(&w), flat(&g));
        let starts: Vec<usize> = (0..=rows).map(|i| i * width).collect();
        let columns: Vec<usize> = (0..x.len()).map(|i| i % width).collect();
        let sparse = SparseRows { starts: &starts, columns: &columns, values: &x };
        on_every_path(|| {
            let mut found = (g.clone(), w.clone());
            add_product(&x, width, &w, &mut found.0);
            add_transposed_product(&x, width, &g, &mut found.1);
            assert_eq!(found, expected, "dense {rows} × {width} × {outputs}");
            let mut found = (g.clone(), w.clone());
            sparse.add_product(&w, &mut found.0);
            sparse.add_transposed_product(&g, &mut found.1);
            assert_eq!(found, expected, "sparse {rows} × {width} × {outputs}");
        });
    }

    #[test]
    fn products_of_every_ragged_shape_are_exact_on_every_path() {
        for rows in [1, 3, 4, 9, 200] {
            for width in [1, 2, 7, 8, 29, 61, 130, 197] {
                for outputs in [1, 2, 5, 13, 50] {
                    products_are_exact::<f32>(rows, width, outputs);
                    products_are_exact::<f64>(rows, width, outputs);
                }
            }
        }
    }
}
