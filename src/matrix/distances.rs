//! Squared distances from the rows of a block to a set of points.

use ndarray::ArrayView2;

use super::Block;
use crate::kernel::{self, Float};
use crate::linalg;

/// Points, laid out so that ‖x − p‖² = ‖x‖² + (‖p‖² − 2·x·p) is one matrix product.
///
/// That sum cancels, so the points and the rows must be measured from somewhere among them.
#[derive(Clone, Debug)]
pub(crate) struct Points<F = f64> {
    /// −2·p, a row per coordinate.
    weights: Vec<F>,
    squares: Vec<F>,
}

impl<F: Float> Points<F> {
    pub fn new(points: ArrayView2<f64>) -> Self {
        Self::padded(points, 1)
    }

    /// With very far points after the others, to make their number a `multiple`.
    pub fn padded(points: ArrayView2<f64>, multiple: usize) -> Self {
        let (points, count) =
            (points.as_standard_layout(), points.nrows().next_multiple_of(multiple));
        let (mut weights, zeros) =
            (kernel::zeroed(count * points.ncols()), vec![0.0; points.ncols()]);
        let point =
            |at: usize| if at < points.nrows() { linalg::row(&points, at) } else { &zeros[..] };
        kernel::transpose(point, count, None, &mut weights);
        weights.iter_mut().for_each(|weight| *weight *= F::from_f64(-2.0));
        let mut squares = Vec::from_iter(
            (0..points.nrows()).map(|at| F::from_f64(kernel::dot(point(at), point(at)))),
        );
        squares.resize(count, F::from_f64(1e38));
        Self { weights, squares }
    }

    pub fn len(&self) -> usize {
        self.squares.len()
    }

    /// ‖x − p‖² − ‖x‖² for each row x and point p, which ranks the points as the distances do.
    pub fn excesses(&self, rows: &Block<F>, out: &mut Vec<F>) {
        out.resize(rows.rows() * self.len(), F::zero());
        rows.affine(&self.weights, &self.squares, out);
    }
}

impl<F: Float> Block<'_, F> {
    /// ‖x‖² for each row.
    pub(crate) fn squared_lengths(&self, out: &mut Vec<F>) {
        out.resize(self.rows(), F::zero());
        if !self.is_sparse() {
            return kernel::squared_lengths(self.stored(), out);
        }
        for (i, out) in out.iter_mut().enumerate() {
            *out = self
                .sparse_row(i)
                .map_or(F::zero(), |(_, values)| values.iter().map(|&x| x * x).sum());
        }
    }
}

impl Block<'_> {
    /// sums += factor·(row `i`).
    pub(crate) fn add_row(&self, i: usize, factor: f64, sums: &mut [f64]) {
        match self.sparse_row(i) {
            None => {
                kernel::add_scaled(factor, &self.stored()[i * self.columns..][..self.columns], sums)
            }
            Some((columns, values)) => {
                columns.iter().zip(values).for_each(|(&j, x)| sums[j] += factor * x)
            }
        }
    }
}
