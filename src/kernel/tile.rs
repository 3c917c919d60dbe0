//! The register-blocked core of every dense matrix product.
#![allow(unsafe_code)]

use pulp::Simd;

use super::{Float, vector::Vector};

/// A matrix in a slice: entry (i, j) is at `i·row_step + j·column_step`.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a, F> {
    pub values: &'a [F],
    pub row_step: usize,
    pub column_step: usize,
}

/// One piece of `c += a·b`: `rows` rows of `a` against `columns` columns of `b`.
pub(super) struct Tile<'a, F> {
    pub a: Strided<'a, F>,
    /// Its rows are contiguous and `b_step` apart.
    pub b: &'a [F],
    pub b_step: usize,
    /// Its rows are contiguous and `c_step` apart.
    pub c: &'a mut [F],
    pub c_step: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
}

impl<F: Float> Tile<'_, F> {
    /// Computes a tile of at most `ROWS` rows and three vectors of columns.
    #[inline(always)]
    pub fn add_product<S: Simd, const ROWS: usize>(self, simd: S) {
        match self.columns.div_ceil(Vector::<F, S>::LANES) {
            1 => self.run::<S, ROWS, 1>(simd),
            2 => self.run::<S, ROWS, 2>(simd),
            _ => self.run::<S, ROWS, 3>(simd),
        }
    }

    /// Keeps `ROWS × VECTORS` sums in registers along the whole depth. A smaller tile repeats its
    /// last row and reads on past its last column, and those sums are dropped.
    #[inline(always)]
    pub fn run<S: Simd, const ROWS: usize, const VECTORS: usize>(self, simd: S) {
        let (a, b, lanes) = (self.a, self.b, Vector::<F, S>::LANES);
        let mut starts = [0; ROWS];
        for (i, start) in starts.iter_mut().enumerate() {
            *start = i.min(self.rows - 1) * a.row_step;
        }
        assert!(starts[ROWS - 1] + (self.depth - 1) * a.column_step < a.values.len());
        // The last rows of `b` may end before whole vectors do.
        let mut whole = self.depth;
        while whole > 0 && (whole - 1) * self.b_step + VECTORS * lanes > b.len() {
            whole -= 1;
        }

        let zero = Vector::splat(simd, F::zero());
        let (mut sums, mut b_row) = ([[zero; VECTORS]; ROWS], [zero; VECTORS]);
        for t in 0..whole {
            for (v, vector) in b_row.iter_mut().enumerate() {
                let start = t * self.b_step + v * lanes;
                // SAFETY: t < whole, so row t has VECTORS whole vectors inside `b`.
                *vector = Vector::load(simd, unsafe { b.get_unchecked(start..start + lanes) });
            }
            for i in 0..ROWS {
                // SAFETY: the assertion above covers the largest start at the largest t.
                let entry = unsafe { *a.values.get_unchecked(starts[i] + t * a.column_step) };
                accumulate(Vector::splat(simd, entry), &b_row, &mut sums[i]);
                for sum in &mut sums[i] {
                    *sum = sum.pinned();
                }
            }
        }
        for t in whole..self.depth {
            for (v, vector) in b_row.iter_mut().enumerate() {
                *vector = Vector::load_up_to(simd, &b[t * self.b_step + v * lanes..]);
            }
            for i in 0..ROWS {
                let entry = a.values[starts[i] + t * a.column_step];
                accumulate(Vector::splat(simd, entry), &b_row, &mut sums[i]);
            }
        }

        for (i, sums) in sums.iter().enumerate() {
            if i < self.rows {
                let row = &mut self.c[i * self.c_step..][..self.columns];
                for (v, &sum) in sums.iter().enumerate() {
                    let part = &mut row[v * lanes..];
                    (Vector::load_up_to(simd, part) + sum).store_up_to(part);
                }
            }
        }
    }
}

#[inline(always)]
fn accumulate<F: Float, S: Simd, const VECTORS: usize>(
    factor: Vector<F, S>,
    row: &[Vector<F, S>; VECTORS],
    sums: &mut [Vector<F, S>; VECTORS],
) {
    for v in 0..VECTORS {
        sums[v] = factor.mul_add(row[v], sums[v]);
    }
}
