//! Squared distances from the rows of a block to a set of points.

use ndarray::ArrayView2;

use super::Block;

/// Points, laid out so that ‖x − p‖² = ‖x‖² + (‖p‖² − 2·x·p) is one matrix product.
///
/// That sum cancels, so the points and the rows must be measured from somewhere among them.
#[derive(Clone, Debug)]
pub(crate) struct Points {
    /// −2·p, a row per coordinate.
    weights: Vec<f64>,
    squares: Vec<f64>,
}

impl Points {
    pub fn new(points: ArrayView2<f64>) -> Self {
        let mut weights = Vec::with_capacity(points.len());
        points
            .columns()
            .into_iter()
            .for_each(|column| weights.extend(column.iter().map(|x| -2.0 * x)));
        Self {
            weights,
            squares: points.rows().into_iter().map(|point| point.dot(&point)).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.squares.len()
    }

    /// ‖x − p‖² − ‖x‖² for each row x and point p, which ranks the points as the distances do.
    pub fn excesses(&self, rows: &Block, out: &mut Vec<f64>) {
        out.resize(rows.rows() * self.len(), 0.0);
        rows.affine(&self.weights, &self.squares, out);
    }
}
