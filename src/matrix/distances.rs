//! Squared distances from the rows of a block to a set of points.

use ndarray::ArrayView2;

use super::Block;
use crate::kernel::{self, Float};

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
        let mut weights = Vec::with_capacity(points.len());
        points
            .columns()
            .into_iter()
            .for_each(|column| weights.extend(column.iter().map(|x| F::from_f64(-2.0 * x))));
        Self {
            weights,
            squares: points
                .rows()
                .into_iter()
                .map(|point| F::from_f64(point.dot(&point)))
                .collect(),
        }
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
