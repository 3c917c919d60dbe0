//! A copy of the unit vectors at a byte a number, with a bound on each one's error.
//!
//! One query is as slow as reading the matrix. This is a quarter of the size, and rules out nearly
//! every row, so that only a few need their exact cosine.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use crate::kernel::{self, BYTE_ROWS};

/// Covers the rounding of a product of unit vectors in f32.
const ROUNDING: f32 = 1e-3;

/// A run of rows.
#[derive(Clone)]
pub(super) struct Sketch {
    /// For each dimension, every row's byte.
    bytes: Vec<[i8; BYTE_ROWS]>,
    /// What a 1 stands for in each row, and the length of the row's error.
    steps: [f32; BYTE_ROWS],
    errors: [f32; BYTE_ROWS],
}

impl Sketch {
    pub fn of_each_run(matrix: ArrayView2<f32>, inverse_norms: &[f32]) -> Vec<Self> {
        let runs: Vec<_> = matrix.axis_chunks_iter(Axis(0), BYTE_ROWS).collect();
        runs.into_par_iter().zip(inverse_norms.par_chunks(BYTE_ROWS)).map(Self::new).collect()
    }

    fn new((rows, inverse_norms): (ArrayView2<f32>, &[f32])) -> Self {
        let mut bytes = vec![[0; BYTE_ROWS]; rows.ncols()];
        // A row that is not there can never beat a bar.
        let (mut steps, mut errors) = ([0.0; BYTE_ROWS], [f32::NEG_INFINITY; BYTE_ROWS]);
        for (i, (row, scale)) in rows.rows().into_iter().zip(inverse_norms).enumerate() {
            steps[i] =
                (row.fold(0.0, |top, x| x.abs().max(top)) * scale / 127.0).max(f32::MIN_POSITIVE);
            let mut squares = 0.0;
            for (bytes, x) in bytes.iter_mut().zip(row) {
                let exact = x * scale / steps[i];
                bytes[i] = (exact + 0.5f32.copysign(exact)) as i8;
                squares += (exact - f32::from(bytes[i])).powi(2);
            }
            errors[i] = squares.sqrt() * steps[i] + ROUNDING;
        }
        Self { bytes, steps, errors }
    }

    /// For each row, a number that its cosine with the unit vector `query` does not exceed.
    #[inline]
    pub fn ceilings(&self, query: &[f32]) -> [f32; BYTE_ROWS] {
        let products = kernel::byte_products(&self.bytes, query);
        std::array::from_fn(|i| products[i] * self.steps[i] + self.errors[i])
    }
}
