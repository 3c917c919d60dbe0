//! Symmetric matrices, from their lower triangles.

use std::ops::Range;

use ndarray::Array2;

use super::{dispatch::dispatch, vector::Vector};

/// The symmetric matrix with this `lower` triangle, which is read along its rows.
pub(crate) fn symmetric(side: usize, lower: impl Fn(usize, usize) -> f64 + Sync) -> Array2<f64> {
    super::filled_by_bands(side, |first, band| {
        for (i, row) in (first..).zip(band.chunks_mut(side)) {
            row[..=i].iter_mut().enumerate().for_each(|(j, entry)| *entry = lower(i, j));
        }
        let end = first + band.len() / side;
        for j in first..side {
            (first..end.min(j)).for_each(|i| band[(i - first) * side + j] = lower(j, i));
        }
    })
}

/// Row after row, each up to its diagonal, so that a product reads half as much memory.
pub(crate) struct Triangle(Vec<f64>);

impl Triangle {
    /// Some rows and columns of a matrix, whose each `row` is given whole.
    pub fn of<'a>(row: impl Fn(usize) -> &'a [f64], chosen: &[usize]) -> Self {
        let mut values = super::room_for(start_of(chosen.len()));
        for (at, &i) in chosen.iter().enumerate() {
            let row = row(i);
            values.extend(chosen[..=at].iter().map(|&j| row[j]));
        }
        Self(values)
    }

    /// The product with `v`. The parts depend on its length alone, so it has the same bits on any
    /// number of threads.
    pub fn times(&self, v: &[f64]) -> Vec<f64> {
        self.of_rows(0..v.len(), v)
    }

    /// What these rows of the triangle, and their mirror image, add to the product.
    fn of_rows(&self, rows: Range<usize>, v: &[f64]) -> Vec<f64> {
        const LARGEST_PART: usize = 1 << 17;
        if start_of(rows.end) - start_of(rows.start) > LARGEST_PART && rows.len() > 16 {
            let middle = (start_of(rows.start) + start_of(rows.end)).isqrt();
            let (upper, mut lower) = rayon::join(
                || self.of_rows(rows.start..middle, v),
                || self.of_rows(middle..rows.end, v),
            );
            super::add_scaled(1.0, &upper, &mut lower[..middle]);
            return lower;
        }
        let mut product = vec![0.0; rows.end];
        let (out, values) = (&mut product[..], &self.0[..]);
        dispatch!(|simd| for i in rows {
            let (row, lanes) = (&values[start_of(i)..][..=i], Vector::<f64, _>::lanes(simd));
            let (factor, mut sums) = (Vector::splat(simd, v[i]), [Vector::splat(simd, 0.0); 4]);
            let step = 4 * lanes;
            let parts = row[..i].chunks_exact(step).zip(v.chunks_exact(step));
            for ((row, v), out) in parts.zip(out.chunks_exact_mut(step)) {
                for (n, sum) in sums.iter_mut().enumerate() {
                    let (entries, out) =
                        (Vector::load(simd, &row[n * lanes..]), &mut out[n * lanes..]);
                    *sum = entries.mul_add(Vector::load(simd, &v[n * lanes..]), *sum);
                    entries.mul_add(factor, Vector::load(simd, out)).store(out);
                }
            }
            let mut sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum() + row[i] * v[i];
            for j in i - i % step..i {
                sum += row[j] * v[j];
                out[j] += row[j] * v[i];
            }
            out[i] += sum;
        });
        product
    }
}

fn start_of(row: usize) -> usize {
    row * (row + 1) / 2
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Axis};

    use super::*;

    #[test]
    fn products_of_whole_numbers_are_exact_on_every_path() {
        let matrix = Array2::from_shape_fn((900, 900), |(i, j)| ((i * j + i + j) % 13) as f64);
        for count in [1, 2, 17, 70, 800] {
            let (chosen, v) =
                (Vec::from_iter(3..3 + count), Array1::range(0.0, count as f64, 1.0) % 7.0);
            let expected = matrix.select(Axis(0), &chosen).select(Axis(1), &chosen).dot(&v);
            let triangle = Triangle::of(|i| crate::linalg::row(&matrix, i), &chosen);
            crate::kernel::on_every_path(|| {
                assert_eq!(triangle.times(&v.to_vec()), expected.to_vec())
            });
        }
    }
}
