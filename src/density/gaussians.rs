//! Weighted Gaussians, and the density of rows under them.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2, aview1};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, consistent};
use crate::file::numbers;
use crate::kernel;
use crate::linalg::{self, Cholesky};
use crate::matrix::{Block, Matrix, Origin, Pass};

/// The shape that each component may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Covariances {
    /// Any ellipsoid.
    #[default]
    Full,
    /// One along the columns' axes.
    Diagonal,
    /// A ball.
    Spherical,
}

impl Covariances {
    /// The numbers that are kept for a component of rows this wide.
    pub(super) fn length(self, columns: usize) -> usize {
        if self == Self::Full { columns.saturating_mul(columns) } else { columns }
    }
}

/// The parameters of a [`Mixture`](super::Mixture).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gaussians {
    pub(super) shape: Covariances,
    /// The data's mean, from which the means are measured.
    pub(super) origin: Origin,
    #[serde(with = "numbers")]
    pub(super) weights: Vec<f64>,
    #[serde(with = "numbers::matrix")]
    pub(super) means: Array2<f64>,
    /// A row for each component: its matrix, or the diagonal of that.
    #[serde(with = "numbers::matrix")]
    pub(super) covariances: Array2<f64>,
    /// The variance of each column of the training data.
    #[serde(skip)]
    pub(super) spread: Vec<f64>,
}

/// Gaussians, ready to be evaluated.
#[derive(Clone, Debug)]
pub(super) struct Factored {
    /// The logarithm of each one's weight and of its normalising constant.
    constants: Vec<f64>,
    /// For each: the precisions along the axes; or U⁻¹, where UᵀU is the covariance, in upright
    /// strips that leave out the zeros below its diagonal.
    precisions: Vec<Vec<f64>>,
}

/// The width of those strips, which suits the product kernel.
const STRIP: usize = 24;

impl Gaussians {
    pub(super) fn check(&self) -> Result<()> {
        let (k, p) = self.means.dim();
        let fits =
            k > 0 && self.weights.len() == k && self.covariances.dim() == (k, self.shape.length(p));
        consistent(
            fits && Origin::fits(Some(&self.origin), p)
                && self.weights.iter().all(|&weight| weight > 0.0),
            "a weight, a mean and a covariance for each component",
        )
    }

    pub(super) fn covariance(&self, c: usize) -> Array2<f64> {
        let (p, values) = (self.means.ncols(), linalg::row(&self.covariances, c));
        match self.shape {
            Covariances::Full => {
                ArrayView2::from_shape((p, p), values).expect("it is square").to_owned()
            }
            _ => Array2::from_diag(&aview1(values)),
        }
    }

    pub(super) fn cholesky(&self, component: usize) -> Result<Cholesky> {
        Cholesky::new(self.covariance(component).view()).ok_or(Error::Collapsed { component })
    }

    pub(super) fn factored(&self) -> Result<Factored> {
        let (k, p) = self.means.dim();
        let (mut constants, mut precisions) = (Vec::new(), Vec::new());
        for c in 0..k {
            let (precision, log_volume): (Vec<f64>, f64) = if self.shape == Covariances::Full {
                let (factor, mut inverse) = (self.cholesky(c)?, Array2::eye(p));
                inverse.rows_mut().into_iter().for_each(|row| {
                    factor.solve_lower(row.into_slice().expect("a new array is row-major"))
                });
                let strip = |first: usize| {
                    inverse.slice(ndarray::s![..p.min(first + STRIP), first..p.min(first + STRIP)])
                };
                (
                    (0..p).step_by(STRIP).flat_map(strip).copied().collect(),
                    -inverse.diag().ln().sum(),
                )
            } else {
                let variances = self.covariances.row(c);
                (variances.recip().to_vec(), 0.5 * variances.ln().sum())
            };
            if !log_volume.is_finite() {
                return Err(Error::Collapsed { component: c });
            }
            constants.push(self.weights[c].ln() - log_volume - 0.5 * p as f64 * TAU.ln());
            precisions.push(precision);
        }
        Ok(Factored { constants, precisions })
    }

    /// A pass in blocks that are small enough to fill in, if they are sparse.
    pub(super) fn pass<'a>(&self, x: &'a Matrix<'a>) -> Pass<'a> {
        let (k, p) = self.means.dim();
        let work = k * if self.shape == Covariances::Full { 2 + p / 8 } else { 1 };
        let entries = if self.shape == Covariances::Full { 1 << 17 } else { 1 << 14 };
        Pass::new(x, 1).block_rows((entries / p).clamp(1, 256)).work_per_entry(work)
    }

    /// The rows of a block, measured from the origin.
    pub(super) fn rows(&self, block: &Block, rows: &mut Vec<f64>) {
        rows.resize(block.rows() * block.columns(), 0.0);
        kernel::convert(&block.to_dense(), Some(self.origin.values()), rows);
    }

    /// Writes each row's log density, and the chance that each component drew it.
    pub(super) fn explain(
        &self,
        factored: &Factored,
        rows: &[f64],
        log_densities: &mut [f64],
        chances: &mut Vec<f64>,
    ) {
        let (k, p) = self.means.dim();
        chances.resize(log_densities.len() * k, 0.0);
        let (mut gaps, mut whitened, mut squares) =
            (Vec::new(), Vec::new(), vec![0.0; log_densities.len()]);
        for (c, (precision, constant)) in
            factored.precisions.iter().zip(&factored.constants).enumerate()
        {
            let mean = linalg::row(&self.means, c);
            if self.shape == Covariances::Full {
                gaps.resize(rows.len(), 0.0);
                kernel::convert(rows, Some(mean), &mut gaps);
                whitened.clear();
                whitened.resize(rows.len(), 0.0);
                kernel::add_triangular_product(&gaps, (p, STRIP), precision, &mut whitened);
                kernel::squared_lengths(&whitened, &mut squares);
            } else {
                kernel::weighted_squared_distances(rows, (mean, precision), &mut squares);
            }
            chances[c..]
                .iter_mut()
                .step_by(k)
                .zip(&squares)
                .for_each(|(joint, square)| *joint = constant - 0.5 * square);
        }
        kernel::softmax_with_log_sums(chances, log_densities);
    }
}
