//! An affine map of rows, which keeps its digits under any offset.

use ndarray::{Array1, Array2, ArrayView2};

use super::{Block, Matrix, Moments, Origin};
use crate::error::Result;
use crate::kernel::Float;

/// x ↦ (x − origin)·weights + offsets, ready in the precision of the arithmetic.
#[derive(Clone, Debug)]
pub(crate) struct Projection<F = f64> {
    pub origin: Option<Origin>,
    /// A row for each column of x.
    pub weights: Vec<F>,
    pub offsets: Vec<F>,
}

impl<F: Float> Projection<F> {
    pub fn new(origin: Option<Origin>, weights: ArrayView2<f64>, offsets: &[f64]) -> Self {
        Self {
            origin,
            weights: weights.iter().map(|&x| F::from_f64(x)).collect(),
            offsets: offsets.iter().map(|&x| F::from_f64(x)).collect(),
        }
    }

    pub fn apply(&self, x: &Matrix) -> Result<Array2<F>> {
        x.affine(self.origin.as_ref(), &self.weights, &self.offsets)
    }

    /// The images of a block that was read from the origin, row after row.
    pub fn of_block(&self, block: &Block<F>) -> Vec<F> {
        let mut images = vec![F::zero(); block.rows() * self.offsets.len()];
        block.affine(&self.weights, &self.offsets, &mut images);
        images
    }
}

impl Moments {
    /// x ↦ (x − mean)·weights.
    pub fn projection<F: Float>(&self, weights: ArrayView2<f64>) -> Projection<F> {
        // A mean within a few deviations of zero can be subtracted after the product.
        let origin = self.origin_within(8.0);
        let offsets = -Array1::from(self.means_from(origin.as_ref())).dot(&weights);
        Projection::new(origin, weights, &offsets.to_vec())
    }
}
