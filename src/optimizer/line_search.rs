//! The search that every method with a direction shares: step, and backtrack until it descends.

use super::landscape::Point;
use super::{Monitor, Report, Stop};
use crate::error::{Error, Result};
use crate::kernel::dot;

/// A way of choosing steps.
pub(super) trait Directions {
    /// Fills in the point's value and gradient.
    fn evaluate(&mut self, point: &mut Point) -> Result<()>;

    /// Writes the step from `point`, which was the last to be evaluated. If the error is within
    /// `tolerance`, no step is needed.
    fn propose(&mut self, point: &Point, tolerance: f64, step: &mut [f64]) -> Result<Proposal>;
}

#[derive(Clone, Copy)]
pub(super) struct Proposal {
    /// How far the whole step would lower the objective if the gradient did not change.
    pub promise: f64,
    /// What is compared with the tolerance.
    pub error: f64,
    /// The root of the objective's change when the parameters are rounded.
    pub resolution: f64,
}

/// Moves `best`, which has been evaluated, to the minimum.
pub(super) fn descend(
    method: &mut dyn Directions,
    best: &mut Point,
    mut monitor: Monitor,
) -> Result<Report> {
    best.check_finite()?;
    let (first_value, tolerance) = (best.value, monitor.tolerance());
    let (mut step, mut trial) = (vec![0.0; best.at.len()], best.clone());
    let mut proposal = method.propose(best, tolerance, &mut step)?;
    let mut stop = (proposal.error <= tolerance).then_some(Stop::Converged);
    let mut idle = Idle::new(best.value, proposal.error);
    while stop.is_none() {
        if idle.is_stuck() || !backtrack(method, (best, &step), proposal, &mut trial)? {
            // A search on a budget promised no minimum, and a kink of ReLU's can end it early.
            if monitor.has_budget() && monitor.iterations() > 0 {
                return Ok(monitor.report(Stop::BudgetSpent, best.value));
            }
            excuse_stall(&monitor, proposal.error, best.value, first_value)?;
            break;
        }
        std::mem::swap(best, &mut trial);
        proposal = method.propose(best, tolerance, &mut step)?;
        stop = monitor.after_iteration(best.value, proposal.error)?;
        idle.record(best.value, proposal.error);
    }
    Ok(monitor.report(stop.unwrap_or(Stop::Converged), best.value))
}

fn backtrack(
    method: &mut dyn Directions,
    (from, step): (&Point, &[f64]),
    Proposal { promise, resolution, .. }: Proposal,
    trial: &mut Point,
) -> Result<bool> {
    let mut share = 1.0;
    for _ in 0..60 {
        for ((to, from), step) in trial.at.iter_mut().zip(&from.at).zip(step) {
            *to = from + share * step;
        }
        method.evaluate(trial)?;
        let steepness = (dot(&trial.gradient, step) - dot(&from.gradient, step)) / promise;
        if descends([from, trial], share * promise, steepness, resolution) {
            return Ok(true);
        }
        share /= if steepness.is_finite() { steepness.clamp(2.0, 10.0) } else { 100.0 };
    }
    Ok(false)
}

/// Armijo's test. `steepness` is the curvature met along the step, where 1 is what the step assumed
/// and 2 is break-even. Near the minimum values differ by rounding alone, and it decides.
pub(super) fn descends(
    [from, to]: [&Point; 2],
    promise: f64,
    steepness: f64,
    resolution: f64,
) -> bool {
    let (decrease, size) = (from.value - to.value, from.value.abs());
    let noise = 1e-14 * size + size.sqrt() * resolution;
    let within_noise = decrease > -noise && promise < 4.0 * noise && steepness < 1.9;
    to.is_finite() && (decrease > 1e-4 * promise || within_noise)
}

/// A search that can descend no further has failed, unless rounding has ended a near-perfect fit
/// before its tiny objective could meet the tolerance.
pub(super) fn excuse_stall(
    monitor: &Monitor,
    error: f64,
    value: f64,
    first_value: f64,
) -> Result<()> {
    if error * (value / first_value).abs().sqrt() <= monitor.tolerance() {
        return Ok(());
    }
    Err(Error::NoDescent { iteration: monitor.iterations() + 1, objective: value })
}

/// Counts the iterations since the objective or the error last fell.
pub(super) struct Idle {
    lowest: (f64, f64),
    iterations: usize,
}

impl Idle {
    pub fn new(value: f64, error: f64) -> Self {
        Self { lowest: (value, error), iterations: 0 }
    }

    pub fn record(&mut self, value: f64, error: f64) {
        let improved = value < self.lowest.0 || error < self.lowest.1;
        self.iterations = if improved { 0 } else { self.iterations + 1 };
        self.lowest = (self.lowest.0.min(value), self.lowest.1.min(error));
    }

    pub fn is_stuck(&self) -> bool {
        self.iterations > 100
    }
}
