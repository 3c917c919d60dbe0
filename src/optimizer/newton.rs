//! Newton's method, exact or truncated (Dembo and Steihaug, 1983).

use super::curved::Curved;
use super::landscape::{Gauge, Point};
use super::line_search::{self, Directions, Proposal};
use super::monitor::adjustable_limits;
use super::{Monitor, Objective, Optimizer, Report, Sampling, Tolerance};
use crate::error::Result;
use crate::kernel::dot;
use crate::linalg::ConjugateGradient;
use crate::loss::Curvature;
use crate::matrix::Origin;
use crate::model::{Coefficients, Differentiable, Linear, LinearTarget};
use crate::prior::QuadraticPrior;

/// Newton's method for a linear model and a loss with [`Curvature`], with no prior or an L2 one.
///
/// With one score and up to 128 columns, or little data, each step factorises the Hessian by
/// Cholesky. Otherwise preconditioned conjugate gradients find the step, a pass over the data at a
/// time. Its tolerance means what [`GradientDescent`](super::GradientDescent)'s does, and each of
/// its last iterations about doubles the correct digits.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, counts) = (array![[0.0], [1.0], [2.0]], [1.0, 3.0, 9.0]);
/// let fit = LinearRegression::new().loss(Poisson).optimizer(Newton::new()).fit(&x, &counts)?;
/// assert!((fit.predict(&array![[3.0]])?[0] - 27.0_f64).abs() < 1e-4);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Newton {
    limits: Tolerance,
}

adjustable_limits!(Newton);

impl Newton {
    /// A tolerance of 1e-6, within 1,000 iterations.
    pub fn new() -> Self {
        Self { limits: Tolerance::adjustable("Newton's method", 1e-6, 1000) }
    }
}

impl<T: LinearTarget, L: Curvature<T>, P: QuadraticPrior> Optimizer<f64, Linear<T>, L, P>
    for Newton
{
    fn minimize(
        &self,
        objective: &Objective<f64, Linear<T>, L, P>,
        params: &mut Coefficients,
    ) -> Result<Report> {
        self.limits.validate()?;
        objective.model.recenter(params, objective.data, Origin::ITERATIVE_REACH);
        let mut point = Point::new(params.as_ref().to_vec());
        let report =
            descend(Curved::new(objective, params), &mut point, objective.monitor(self.limits))?;
        params.as_mut().copy_from_slice(&point.at);
        Ok(report)
    }
}

fn descend(mut curved: Curved, point: &mut Point, monitor: Monitor) -> Result<Report> {
    let (x, p) = (curved.x, curved.x.columns());
    let is_exact =
        curved.shape.outputs == 1 && (p <= 128 || (p <= 1024 && x.rows() * p * p < 1 << 28));
    let sampling = if is_exact { Sampling::Every } else { Sampling::Some };
    curved.evaluate(point)?;
    point.check_finite()?;
    let gauge = Gauge::with_units(curved.preconditioner(sampling)?, &*curved.landscape, point);
    let mut search = Search { curved, gauge, sampling, is_stale: false };
    line_search::descend(&mut search, point, monitor)
}

struct Search<'a> {
    curved: Curved<'a>,
    gauge: Gauge,
    sampling: Sampling,
    /// Whether the gauge's units should be measured again.
    is_stale: bool,
}

impl Search<'_> {
    /// Returns the number of passes that it took.
    fn conjugate_gradients(&self, point: &Point, error: f64, step: &mut [f64]) -> usize {
        let precondition = |residual: &[f64], out: &mut [f64]| {
            self.gauge.units.descent(residual, -1.0, out);
        };
        let mut solver =
            ConjugateGradient::new(point.gradient.iter().map(|g| -g).collect(), precondition);
        // Far from the minimum, the quadratic model is not worth solving well.
        let target = error.clamp(1e-4, 0.05) * solver.energy;
        let mut passes = 0;
        while solver.energy > target && passes < 250 {
            passes += 1;
            if solver.step(|v| self.curved.times_hessian(v)).is_none() {
                break;
            }
        }
        if dot(&solver.solution, &point.gradient) < 0.0 {
            step.copy_from_slice(&solver.solution);
        }
        passes
    }
}

impl Directions for Search<'_> {
    fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.curved.evaluate(point)
    }

    fn propose(&mut self, point: &Point, tolerance: f64, step: &mut [f64]) -> Result<Proposal> {
        let mut plain = |gauge: &Gauge| {
            gauge.proposal(point, gauge.units.descent(&point.gradient, 1.0, step), 1.0)
        };
        // The last Hessian is good enough to tell that no other is needed.
        let mut proposal = plain(&self.gauge);
        if proposal.error <= tolerance {
            return Ok(proposal);
        }
        if self.is_stale && !self.curved.landscape.has_constant_curvature() {
            self.gauge.units = self.curved.preconditioner(self.sampling)?;
            proposal = plain(&self.gauge);
        }
        self.is_stale = self.sampling == Sampling::Every;
        if self.sampling == Sampling::Some {
            self.is_stale = self.conjugate_gradients(point, proposal.error, step) > 2;
            proposal.promise = -dot(&point.gradient, step);
        }
        Ok(proposal)
    }
}
