//! The normal equation by conjugate gradients, for sparse input too wide for a Gram matrix.

use ndarray::{Axis, aview1};

use super::{Problem, System};
use crate::error::Result;
use crate::kernel::add_scaled;
use crate::linalg::{ConjugateGradient, by_diagonal};
use crate::matrix::{Centered, Target};
use crate::model::Coefficients;
use crate::optimizer::{Report, Tolerance};

const LIMITS: Tolerance = Tolerance {
    solver: "sparse least squares",
    tolerance: 1e-10,
    max_iterations: 20_000,
    remedy: "add or strengthen an L2 prior, or bring the columns to one scale",
};

/// Where passes are dear and a prior bounds the condition, the other optimizers' default serves.
const USUAL_TOLERANCE: f64 = 1e-6;
const DEAR_ENTRIES: usize = 1 << 20;

pub(super) struct Sparse<'a> {
    x: Centered<'a>,
    targets: Vec<Target>,
}

impl<'a> Sparse<'a> {
    pub fn new(problem: &Problem<'a>) -> Result<Self> {
        let data = problem.data;
        let x = Centered::new(data.input(), data.row_weights(), problem.model.fit_intercept)?;
        Ok(Self { targets: x.targets(data.targets())?, x })
    }
}

impl System for Sparse<'_> {
    fn solve(&mut self, problem: &Problem, params: &mut Coefficients) -> Result<Report> {
        let (x, alpha) = (&self.x, problem.penalty.l2);
        let is_dear = alpha > 0.0 && x.x.entries() > DEAR_ENTRIES;
        let limits = Tolerance {
            tolerance: if is_dear { USUAL_TOLERANCE } else { LIMITS.tolerance },
            ..LIMITS
        };
        let mut monitor = problem.monitor(limits);
        let product = |v: &[f64], y: Option<&[f64]>| {
            let (product, _) = x.normal_product(aview1(v).insert_axis(Axis(1)), y);
            let (mut product, _) = product.into_raw_vec_and_offset();
            add_scaled(alpha, v, &mut product);
            product
        };
        let unit = |&variance: &f64| if variance > 0.0 { (variance + alpha).recip() } else { 0.0 };
        let units: Vec<f64> = x.moments.variances.iter().map(unit).collect();
        // Rescaling would change which solution is the shortest, so it needs a unique one.
        // Scaling in full would spread out the many eigenvalues that the prior makes equal.
        let softened = |unit: &f64| unit / (unit * alpha).max(0.01).powf(0.25);
        let scales =
            if alpha > 0.0 { units.iter().map(softened).collect() } else { vec![1.0; units.len()] };
        let start = |y: &Target| {
            let gradient = product(&vec![0.0; units.len()], Some(&y.centered));
            ConjugateGradient::new(gradient.iter().map(|g| -g).collect(), by_diagonal(&scales))
        };
        let error_of = |residual: &[f64], y: &Target| {
            let moves = residual.iter().zip(&units).map(|(r, unit)| r * r * unit);
            let largest = moves.fold(0.0, |largest, own| if own > largest { own } else { largest });
            (largest / y.variance.max(f64::MIN_POSITIVE)).sqrt()
        };

        let mut searches: Vec<_> =
            self.targets.iter().map(|y| (start(y), y, f64::INFINITY)).collect();
        let mut value: f64 = self.targets.iter().map(|y| 0.5 * y.variance).sum();
        let stop = loop {
            let (mut worst, mut stalled) = (0.0, false);
            for (solver, y, error) in searches.iter_mut().filter(|s| s.2 > limits.tolerance) {
                let decrease = solver.step(|v| product(v, None));
                value = (value - decrease.unwrap_or(0.0)).max(0.0);
                *error = error_of(&solver.residual, y);
                stalled |= decrease.is_none() && *error > limits.tolerance;
                worst = error.max(worst);
            }
            match monitor.after_iteration(value, worst)? {
                Some(stop) => break stop,
                None if stalled => return Err(monitor.failure(worst)),
                None => {}
            }
        };
        let outputs = searches.iter().map(|(solver, y, _)| (&solver.solution[..], y.mean));
        *params = Coefficients::through_means(outputs, &x.moments);
        Ok(monitor.report(stop, problem.value(params)?))
    }
}
