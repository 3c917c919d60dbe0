//! Coordinates along orthonormal axes, and back.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::Axes;
use crate::error::{Result, consistent};
use crate::file::numbers;
use crate::kernel::{self, Float};
use crate::matrix::{Block, Matrix, Origin, Projection};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "F: Float")]
pub(super) struct Basis<F> {
    /// Its weights are the axes.
    projection: Projection<F>,
    #[serde(with = "numbers")]
    means: Vec<F>,
    /// The means as measured from the projection's origin.
    #[serde(with = "numbers")]
    offsets: Vec<F>,
    /// What whitening divides each coordinate by; empty without it.
    #[serde(with = "numbers")]
    deviations: Vec<F>,
    /// The axes one to a row, which only the way back needs.
    #[serde(skip)]
    rows: OnceLock<Vec<F>>,
}

impl<F: Float> Basis<F> {
    pub fn new(axes: &Axes, whiten: bool) -> Self {
        let rounded = |values: Vec<f64>| values.into_iter().map(F::from_f64).collect();
        let directions = axes.directions();
        let (projection, means) = match &axes.spread {
            Some(spread) => (spread.moments.projection(directions), spread.moments.means()),
            None => {
                let (columns, k) = directions.dim();
                (Projection::new(None, directions, &vec![0.0; k]), vec![0.0; columns])
            }
        };
        let offset = |(j, mean): (usize, &f64)| mean - Origin::at(projection.origin.as_ref(), j);
        let spread = axes.spread.as_ref().filter(|_| whiten);
        Self {
            offsets: rounded(means.iter().enumerate().map(offset).collect()),
            means: rounded(means),
            deviations: rounded(
                spread.map_or(Vec::new(), |s| s.sample_variances().sqrt().to_vec()),
            ),
            projection,
            rows: OnceLock::new(),
        }
    }

    pub fn check(&self, k: usize) -> Result<()> {
        let fits =
            self.offsets.len() == self.means.len() && [0, k].contains(&self.deviations.len());
        consistent(fits, "a mean for each column and a deviation for each axis")?;
        self.projection.check(self.means.len(), k)
    }

    pub fn means(&self) -> &[F] {
        &self.means
    }

    /// An axis to a column.
    pub fn directions(&self) -> ArrayView2<'_, F> {
        let shape = (self.means.len(), self.projection.offsets.len());
        ArrayView2::from_shape(shape, &self.projection.weights).expect("a row per column")
    }

    fn rows(&self) -> &[F] {
        self.rows.get_or_init(|| self.directions().t().iter().copied().collect())
    }

    pub fn encode(&self, x: &Matrix) -> Result<Array2<F>> {
        let Projection { origin, weights, offsets } = &self.projection;
        x.check_width(self.means.len())?;
        x.map_blocks(origin.as_ref(), offsets.len(), |block, z| {
            block.affine(weights, offsets, z);
            if !self.deviations.is_empty() {
                for row in z.chunks_exact_mut(offsets.len()) {
                    row.iter_mut()
                        .zip(&self.deviations)
                        .for_each(|(z, &deviation)| *z /= deviation);
                }
            }
        })
    }

    pub fn decode(&self, z: &Matrix) -> Result<Array2<F>> {
        if self.deviations.is_empty() {
            return z.affine(None, self.rows(), &self.means);
        }
        let stretched = &self.directions() * &aview1(&self.deviations);
        z.affine(None, &Vec::from_iter(stretched.t().iter().copied()), &self.means)
    }

    pub fn squared_distances(&self, x: &Matrix) -> Result<Array1<F>> {
        let (p, k) = self.directions().dim();
        x.check_width(p)?;
        let square = |values: &[F]| values.iter().map(|x| x.as_f64().powi(2)).sum::<f64>();
        let of_mean = square(&self.offsets);
        let of_block = |block: &Block<F>, out: &mut [F]| {
            let z = self.projection.of_block(block);
            if block.is_sparse() {
                // By Pythagoras, since the residuals would be dense.
                let mut squares = Vec::from_iter(z.chunks(k).map(|z| of_mean - square(z)));
                block.for_each_entry(|i, j, x| {
                    squares[i] += x.as_f64() * (x.as_f64() - 2.0 * self.offsets[j].as_f64())
                });
                let distance = |square: f64| F::from_f64(if square < 0.0 { 0.0 } else { square });
                return out
                    .iter_mut()
                    .zip(squares)
                    .for_each(|(out, square)| *out = distance(square));
            }
            let mut residuals = block.to_dense().into_owned();
            for row in residuals.chunks_exact_mut(p) {
                row.iter_mut().zip(&self.offsets).for_each(|(x, &mean)| *x = mean - *x);
            }
            kernel::add_product(&z, k, self.rows(), &mut residuals);
            out.iter_mut()
                .zip(residuals.chunks_exact(p))
                .for_each(|(out, row)| *out = kernel::squared_length(row));
        };
        Ok(x.map_blocks(self.projection.origin.as_ref(), 1, of_block)?.remove_axis(Axis(1)))
    }
}
