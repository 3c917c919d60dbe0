//! Preconditioned proximal gradient descent with momentum and a backtracking line search.

use super::momentum::extrapolate;
use crate::error::Result;
use crate::optimizer::landscape::{Gauge, Landscape, Pace, Point, Secant};
use crate::optimizer::line_search::{Idle, descends, excuse_stall};
use crate::optimizer::{Monitor, Report, Stop};

pub(super) fn descend(
    landscape: &mut dyn Landscape,
    start: Vec<f64>,
    mut monitor: Monitor,
) -> Result<(Vec<f64>, Report)> {
    let mut search = Search::new(landscape, start)?;
    let first_value = search.best.value;
    let mut error = search.propose(monitor.tolerance());
    let (mut pace, mut idle) = (Pace::new(first_value, error), Idle::new(first_value, error));
    let mut stop = (error <= monitor.tolerance()).then_some(Stop::Converged);

    while stop.is_none() {
        if idle.is_stuck() || !search.line_search()? {
            search.restart();
            excuse_stall(&monitor, search.propose(0.0), search.best.value, first_value)?;
            stop = Some(Stop::Converged);
            break;
        }
        error = search.propose(monitor.tolerance());
        stop = monitor.after_iteration(search.best.value, error)?;
        idle.record(search.best.value, error);
        let due = pace.survey_is_due(monitor.iterations(), search.best.value, error);
        if due && stop.is_none() && search.landscape.wants_survey() {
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
            let promise = self.length / self.rate;
            if descends([&self.best, &self.trial], promise, steepness, self.resolution) {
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
