//! The exact minimiser of the reconstruction error (Eckart and Young, 1936).

use ndarray::s;

use super::iterative;
use super::model::{Axes, Subspace};
use crate::error::Result;
use crate::kernel;
use crate::linalg::{self, Spectrum};
use crate::loss::Squared;
use crate::matrix::{Centered, Covariance, Matrix, RowWeights};
use crate::optimizer::{Factorization, Objective, Optimizer, Report};
use crate::prior::NoPrior;

/// Finds the leading singular vectors, by the cheapest route that is accurate.
///
/// | input | route | cost |
/// |---|---|---|
/// | tall | eigenvectors of the p × p covariance | one pass, n·p² |
/// | wide, dense | eigenvectors of the n × n Gram matrix of rows | two passes, n²·p |
/// | a wanted variance under 1e-7 of the largest | QR, then SVD | several times that |
/// | sparse with over 1,024 columns, or both sides over 4,096 | subspace iteration | tens of passes |
///
/// [`Report::stop`] names the route that was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Svd;

impl Svd {
    /// The optimizer, which has no settings.
    pub fn new() -> Self {
        Self
    }
}

impl<const CENTERED: bool, P: NoPrior> Optimizer<f64, Subspace<CENTERED>, Squared, P> for Svd {
    fn minimize(
        &self,
        objective: &Objective<f64, Subspace<CENTERED>, Squared, P>,
        params: &mut Axes,
    ) -> Result<Report> {
        let (x, weights) = (objective.data.input(), objective.data.row_weights());
        let (n, p, k) = (x.rows(), x.columns(), objective.model.components);
        let large = if x.is_sparse() { p > 1024 } else { n.min(p) > 4096 };
        if large && 8 * k < p {
            let x = Centered::new(x, weights, CENTERED)?;
            let monitor = objective.monitor(iterative::LIMITS);
            let (spectrum, report) = iterative::leading_axes(&x, k, monitor)?;
            params.settle(spectrum, x.moments, iterative::Ritz::RESOLUTION, weights.total);
            return Ok(report);
        }

        let (x, spectrum, method) = match !x.is_sparse() && p > n {
            true => by_rows(Centered::new(x, weights, CENTERED)?, k)?,
            false => by_columns(x, weights, CENTERED, k)?,
        };
        let value = 0.5 * kernel::sum(&spectrum.values[k..]).max(0.0);
        params.settle(spectrum, x.moments, 1e-28, weights.total);
        Ok(objective.solved(method, value))
    }
}

type Solution<'a> = (Centered<'a>, Spectrum, Factorization);

/// A Gram matrix squares the condition: a variance that is r of the largest keeps 16 + log₁₀ r digits.
fn is_accurate(variances: &[f64], k: usize) -> bool {
    variances[k - 1] > 1e-7 * variances[0]
}

fn by_columns<'a>(
    x: &'a Matrix,
    weights: RowWeights<'a>,
    center: bool,
    k: usize,
) -> Result<Solution<'a>> {
    let Covariance { xx, moments, .. } = Covariance::of(x, &[], weights, center)?;
    let x = Centered { x, weights, moments, center };
    let spectrum = linalg::symmetric_eigen(xx.view())?;
    if is_accurate(&spectrum.values, k) {
        return Ok((x, spectrum, Factorization::Eigen));
    }
    let spectrum = squared(linalg::svd(x.triangular_factor(&[]).view())?);
    Ok((x, spectrum, Factorization::Svd))
}

/// If u is an eigenvector of AAᵀ with eigenvalue λ, then Aᵀu/√λ is one of AᵀA.
fn by_rows(x: Centered, k: usize) -> Result<Solution> {
    let Spectrum { values, vectors } = linalg::symmetric_eigen(x.row_gram().view())?;
    if is_accurate(&values, k) {
        let lengths = ndarray::aview1(&values[..k]).sqrt();
        let vectors =
            (x.transposed_times(vectors.slice(s![..k, ..]).t()) / lengths).reversed_axes();
        return Ok((x, Spectrum { values, vectors }, Factorization::Eigen));
    }
    let columns = x.dense_columns(&Vec::from_iter(0..x.x.columns()));
    Ok((x, squared(linalg::svd(columns.t())?), Factorization::Svd))
}

fn squared(mut spectrum: Spectrum) -> Spectrum {
    spectrum.values.iter_mut().for_each(|value| *value *= *value);
    spectrum
}
