//! An affine map of rows, which keeps its digits under any offset.

use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::{Block, Moments, Origin};
use crate::error::{Result, consistent};
use crate::file::numbers;
use crate::kernel::{self, Float};

/// x ↦ (x − origin)·weights + offsets, ready in the precision of the arithmetic.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "F: Float")]
pub(crate) struct Projection<F = f64> {
    pub origin: Option<Origin>,
    /// A row for each column of x.
    #[serde(with = "numbers")]
    pub weights: Vec<F>,
    #[serde(with = "numbers")]
    pub offsets: Vec<F>,
}

impl<F: Float> Projection<F> {
    pub fn new(origin: Option<Origin>, weights: ArrayView2<f64>, offsets: &[f64]) -> Self {
        let (weights, mut rounded) = (weights.as_standard_layout(), kernel::zeroed(weights.len()));
        kernel::convert(weights.as_slice().expect("the layout is standard"), None, &mut rounded);
        Self {
            origin,
            weights: rounded,
            offsets: offsets.iter().map(|&x| F::from_f64(x)).collect(),
        }
    }

    /// Checks a loaded map from `columns` numbers to `outputs`.
    pub fn check(&self, columns: usize, outputs: usize) -> Result<()> {
        let fits = Origin::fits(self.origin.as_ref(), columns)
            && (self.offsets.len(), Some(self.weights.len()))
                == (outputs, columns.checked_mul(outputs));
        consistent(fits && !self.weights.is_empty(), "a weight for each column and axis")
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
        let mut offsets = Array1::zeros(weights.ncols());
        for (row, mean) in weights.rows().into_iter().zip(self.means_from(origin.as_ref())) {
            offsets.scaled_add(-mean, &row);
        }
        Projection::new(origin, weights, &offsets.to_vec())
    }
}
