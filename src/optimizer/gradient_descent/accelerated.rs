//! Preconditioned proximal gradient descent with momentum and a backtracking line search.

use super::landscape::{Gauge, Landscape, Point};
use super::momentum::{Secant, extrapolate};
use crate::error::{Error, Result};
use crate::optimizer::{Monitor, Report, Stop};

pub(super) fn descend(
    landscape: &mut dyn Landscape,
    start: Vec<f64>,
    mut monitor: Monitor,
) -> Result<(Vec<f64>, Report)> {
    let mut search = Search::new(landscape, start)?;
    let first_value = search.best.value;
    let mut error = search.propose(monitor.tolerance());
    let mut pace = Pace::new(first_value, error);
    let mut stop = (error <= monitor.tolerance()).then_some(Stop::Converged);

    while stop.is_none() {
        if !search.line_search()? || pace.is_stuck() {
            // Rounding ends a near-perfect fit before its tiny objective meets the tolerance.
            search.restart();
            let share = (search.best.value / first_value).abs().sqrt();
            if search.propose(0.0) * share > monitor.tolerance() {
                return Err(Error::NoDescent {
                    iteration: monitor.iterations() + 1,
                    objective: search.best.value,
                });
            }
            stop = Some(Stop::Converged);
            break;
        }
        error = search.propose(monitor.tolerance());
        stop = monitor.after_iteration(search.best.value, error)?;
        let due = pace.survey_is_due(monitor.iterations(), search.best.value, error);
        if due && stop.is_none() && !search.landscape.has_constant_curvature() {
            search.survey()?;
            pace.checked_error = search.propose(0.0);
        }
    }
    let Point { at, value, .. } = search.best;
    Ok((at, monitor.report(stop.unwrap_or(Stop::Converged), value)))
}

struct Search<'a> {
    landscape: &'a mut dyn Landscape,
    gauge: Gauge,
    /// The lowest point evaluated so far.
    best: Point,
    /// Where the next step starts: `best`, or a point beyond it whose gradient is extrapolated.
    anchor: Point,
    extrapolated: bool,
    trial: Point,
    /// The step from `anchor` to `trial`, and its squared length.
    latest: Secant,
    length: f64,
    momentum: Secant,
    rate: f64,
    resolution: f64,
}

impl<'a> Search<'a> {
    fn new(landscape: &'a mut dyn Landscape, start: Vec<f64>) -> Result<Self> {
        let mut best = Point::new(start);
        Ok(Self {
            gauge: Gauge::new(landscape, &mut best)?,
            landscape,
            anchor: best.clone(),
            extrapolated: false,
            trial: best.clone(),
            latest: Secant::zero(best.at.len()),
            length: 0.0,
            momentum: Secant::zero(best.at.len()),
            rate: 1.0,
            resolution: 0.0,
            best,
        })
    }

    /// Chooses the next step and returns the error. An error within `tolerance` is that of `best`,
    /// by its true gradient.
    fn propose(&mut self, tolerance: f64) -> f64 {
        self.resolution = self.gauge.resolution(&self.best, self.rate);
        let error =
            |length| (self.gauge).error(length, self.rate, self.best.value, self.resolution);
        self.length = self.gauge.step(&self.anchor, self.rate, &mut self.latest.step);
        if self.extrapolated && error(self.length) <= tolerance {
            return error(self.gauge.step(&self.best, self.rate, &mut self.trial.at));
        }
        error(self.length)
    }

    /// Shortens the proposed step until the objective falls. Returns whether it did.
    fn line_search(&mut self) -> Result<bool> {
        for attempt in 0..60 {
            // The curvature along the step, where 1 is what the step assumed and 2 is break-even.
            let steepness = self.try_step()?;
            let decrease = self.best.value - self.trial.value;
            let size = self.best.value.abs();
            let noise = 1e-14 * size + size.sqrt() * self.resolution;
            // Near the minimum values differ by rounding alone, and the gradients decide.
            let descends = decrease > 1e-4 * self.length / self.rate
                || (decrease > -noise && self.length < 4.0 * noise * self.rate && steepness < 1.9);
            if self.trial.is_finite() && descends {
                self.accept(steepness);
                return Ok(true);
            }
            let overshot = steepness > 1.5 || !self.trial.is_finite();
            if self.extrapolated && (attempt > 0 || !overshot) {
                self.restart();
            } else {
                self.rate *=
                    if steepness.is_finite() { steepness.max(2.0).recip().max(1e-3) } else { 1e-3 };
            }
            self.length = self.gauge.step(&self.anchor, self.rate, &mut self.latest.step);
        }
        Ok(false)
    }

    fn try_step(&mut self) -> Result<f64> {
        let (anchor, trial, latest) = (&self.anchor, &mut self.trial, &mut self.latest);
        for ((to, from), step) in trial.at.iter_mut().zip(&anchor.at).zip(&latest.step) {
            *to = from + step;
        }
        self.landscape.evaluate(trial)?;
        let gradients = trial.gradient.iter().zip(&anchor.gradient);
        (latest.change.iter_mut().zip(gradients))
            .for_each(|(change, (to, from))| *change = to - from);
        Ok(latest.curvature() * self.rate / self.length)
    }

    fn accept(&mut self, steepness: f64) {
        std::mem::swap(&mut self.best, &mut self.trial);
        let l1 = self.landscape.l1();
        extrapolate(&mut self.anchor, &self.best, &self.latest, &mut self.momentum, l1);
        self.extrapolated = true;
        self.rate /= if steepness > 0.0 { steepness.clamp(0.03, 10.0) } else { 0.25 };
    }

    fn restart(&mut self) {
        self.anchor.clone_from(&self.best);
        self.momentum.clear();
        self.extrapolated = false;
    }

    fn survey(&mut self) -> Result<()> {
        self.gauge.units = self.landscape.survey(&mut self.best)?;
        self.rate = 1.0;
        self.restart();
        Ok(())
    }
}

/// Watches the rate of progress, to tell when the units have gone stale or the search is stuck.
struct Pace {
    checked_at: usize,
    checked_error: f64,
    surveyed_at: usize,
    surveyed_value: f64,
    lowest: (f64, f64),
    idle: usize,
}

impl Pace {
    fn new(value: f64, error: f64) -> Self {
        Self {
            checked_at: 0,
            checked_error: error,
            surveyed_at: 0,
            surveyed_value: value,
            lowest: (value, error),
            idle: 0,
        }
    }

    /// A survey costs a few passes and the momentum, so they grow rarer as the search goes on, and
    /// wait until progress is slow and the search has moved on from the last one.
    fn survey_is_due(&mut self, iteration: usize, value: f64, error: f64) -> bool {
        let improved = value < self.lowest.0 || error < self.lowest.1;
        self.idle = if improved { 0 } else { self.idle + 1 };
        self.lowest = (self.lowest.0.min(value), self.lowest.1.min(error));

        let elapsed = iteration - self.checked_at;
        if elapsed < (self.checked_at / 2).max(3) {
            return false;
        }
        let slow = error > self.checked_error * 0.25f64.powf(elapsed as f64);
        (self.checked_at, self.checked_error) = (iteration, error);
        let moved_on = self.surveyed_value - value > 0.01 * value.abs()
            || iteration >= 3 * self.surveyed_at + 20;
        if slow && moved_on {
            (self.surveyed_at, self.surveyed_value) = (iteration, value);
        }
        slow && moved_on
    }

    fn is_stuck(&self) -> bool {
        self.idle > 100
    }
}
