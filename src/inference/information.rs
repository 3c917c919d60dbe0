//! The covariance of a linear model's estimates, from the curvature of its likelihood.
//!
//! Everything is worked out in coordinates z = [(x − mean)·T, 1]/√H in which the information
//! Σ h·zzᵀ is the identity, so nearly dependent columns cost no further digits.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::error::{Error, Result};
use crate::kernel::{Gram, GramRows};
use crate::linalg::{Cholesky, GramInverse, PivotedQr};
use crate::matrix::{Block, Centered, Covariance, Data, Matrix, Pass, Projection, RowWeights};

pub(super) struct Information {
    inverse: GramInverse,
    mass: f64,
    /// x ↦ z.
    pub coordinates: Projection,
    /// Turns coefficients of z into the intercept, if there is one, and those of x.
    basis: Array2<f64>,
}

impl Information {
    /// Fails unless there are more rows than `parameters`, and few enough of those.
    pub fn require_rows<T: Clone>(data: &Data<T>, parameters: usize) -> Result<()> {
        let (what, total) =
            ("a summary", data.total_weight().min(data.input().rows() as f64 + 1.0));
        if parameters > 10_000 {
            return Err(Error::TooLarge {
                what,
                side: parameters,
                limit: 10_000,
                remedy: "use fewer columns",
            });
        }
        match total > parameters as f64 {
            true => Ok(()),
            false => {
                Err(Error::NotEnoughRows { what, needed: parameters, total: data.total_weight() })
            }
        }
    }

    /// Row i counts `curvatures[i]` times.
    pub fn new(x: &Matrix, curvatures: RowWeights, center: bool) -> Result<Self> {
        let Covariance { xx, moments, .. } = Covariance::of(x, &[], curvatures, center)?;
        let (p, noise) = (x.columns(), moments.noise(x));
        let x = Centered { x, weights: curvatures, moments, center };
        let inverse = GramInverse::of_gram(&xx, 0.0, &noise, 6).unwrap_or_else(|| {
            let columns = x.triangular_factor(&[]).t().as_standard_layout().into_owned();
            GramInverse::of_qr(&PivotedQr::new(columns, Vec::new(), &noise))
        });
        if let Some(column) = (0..p).find(|j| !inverse.columns().contains(j)) {
            return Err(Error::Collinear { column });
        }

        let (first, unit) = (usize::from(center), curvatures.total.sqrt().recip());
        let mut basis = Array2::zeros((first + p, first + p));
        basis.slice_mut(s![first.., ..p]).assign(&(inverse.root() * unit));
        let mut coordinates: Projection = x.moments.projection(basis.slice(s![first.., ..]));
        if center {
            coordinates.offsets[p] = unit;
            let at_zero = -Array1::from(x.moments.means()).dot(&basis.slice(s![1.., ..]));
            basis.row_mut(0).assign(&at_zero);
            basis[[0, p]] = unit;
        }
        Ok(Self { inverse, mass: curvatures.total, coordinates, basis })
    }

    /// Σ weight·slope²·zzᵀ, given √weight·slope for each row: the middle of White's sandwich.
    pub fn spread_of(&self, x: &Matrix, slopes: &[f64]) -> Array2<f64> {
        let (width, zeros) = (self.basis.ncols(), vec![0.0; self.basis.ncols()]);
        let add = |(gram, ()): &mut (Gram, ()), block: &Block| {
            let (values, scales) = (&self.coordinates.of_block(block), &slopes[block.range()]);
            gram.add(&GramRows { values, origin: &zeros, extra: &[], scales }, Default::default());
        };
        let lower = Pass::new(x, width).from(self.coordinates.origin.as_ref()).gram(width + 1, add);
        Array2::from_shape_fn((width, width), |(i, j)| lower[i.max(j) * (width + 1) + i.min(j)])
    }

    /// The estimates' covariance, if those of z have the covariance `spread`.
    pub fn covariance(&self, spread: ArrayView2<f64>) -> Result<Array2<f64>> {
        let half = Matrix::dense(self.basis.view()).times(spread)?;
        Matrix::dense(half.view()).times(self.basis.t())
    }

    pub fn identity(&self) -> Array2<f64> {
        Array2::eye(self.basis.len_of(Axis(1)))
    }

    /// Wald's statistic for every coefficient being zero; NaN if their `spread` is singular.
    pub fn wald(&self, coefficients: &[f64], spread: ArrayView2<f64>) -> f64 {
        let p = coefficients.len();
        let Some(factor) = Cholesky::new(spread.slice(s![..p, ..p])) else { return f64::NAN };
        let mut of_z = self.inverse.undo_root(coefficients);
        factor.solve_lower(&mut of_z);
        self.mass * of_z.iter().map(|z| z * z).sum::<f64>()
    }
}
