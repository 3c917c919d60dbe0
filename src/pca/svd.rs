//! The exact minimiser of the reconstruction error (Eckart and Young, 1936).

use std::ops::ControlFlow;

use super::model::{Axes, Subspace};
use crate::error::Result;
use crate::loss::Squared;
use crate::matrix::{ITERATIVE_TOLERANCE, PrincipalAxes, Route};
use crate::optimizer::{Factorization, Objective, Optimizer, Report, Stop, Tolerance};
use crate::prior::NoPrior;

const LIMITS: Tolerance = Tolerance {
    solver: "the Lanczos iteration",
    tolerance: ITERATIVE_TOLERANCE,
    max_iterations: 3000,
    remedy: "the last variance wanted is nearly equal to many others, so ask for another number of components",
};

/// Finds the leading singular vectors, by the cheapest route that is accurate.
///
/// | input | route | cost |
/// |---|---|---|
/// | tall | eigenvectors of the p × p covariance | one pass, n·p² |
/// | wide, dense | eigenvectors of the n × n Gram matrix of rows | two passes, n²·p |
/// | a wanted variance under 1e-7 of the largest | QR, then SVD | several times that |
/// | sparse with over 1,024 columns, or both sides over 4,096 | block Lanczos, until ‖C·v − λ·v‖ ≤ 1e-6·λ | about k + 20 products |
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
        let (data, mut monitor, mut stop) = (objective.data, objective.monitor(LIMITS), None);
        let found =
            PrincipalAxes::of(data, CENTERED, objective.model.wanted, &mut |rest, error| {
                stop = monitor.after_iteration(0.5 * rest, error)?;
                Ok(if stop == Some(Stop::Cancelled) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        let (value, resolution) = (0.5 * found.rest, found.resolution());
        params.settle(found.axes, found.moments, resolution, data.total_weight());
        Ok(match found.route {
            Route::Gram => objective.solved(Factorization::Eigen, value),
            Route::Orthogonal => objective.solved(Factorization::Svd, value),
            Route::Iterative => monitor.report(stop.unwrap_or(Stop::Converged), value),
        })
    }
}
