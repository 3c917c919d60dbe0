//! The exact minimiser of the reconstruction error (Eckart and Young, 1936).

use super::iterative;
use super::model::{Axes, Subspace};
use crate::error::Result;
use crate::kernel;
use crate::loss::Squared;
use crate::matrix::{Centered, Decomposition};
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

        let Decomposition { x, spectrum, is_by_gram } =
            Decomposition::leading(objective.data, CENTERED, k)?;
        let method = if is_by_gram { Factorization::Eigen } else { Factorization::Svd };
        let value = 0.5 * kernel::sum(&spectrum.values[k..]).max(0.0);
        params.settle(spectrum, x.moments, 1e-28, weights.total);
        Ok(objective.solved(method, value))
    }
}
