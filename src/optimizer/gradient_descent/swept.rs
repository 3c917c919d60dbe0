//! The search over rows that are not in memory, where each evaluation is a dear sweep through them.

use super::{GradientDescent, accelerated, textbook};
use crate::error::Result;
use crate::kernel::add_scaled;
use crate::optimizer::landscape::{Gauge, Landscape, Point, negligible};
use crate::optimizer::line_search::{self, Directions, Proposal};
use crate::optimizer::{Bend, Callback, Expansion, Monitor, Preconditioner, Report, Stop};
use crate::prior::Penalty;

/// Gives the [`Expansion`]'s means at some parameters.
type Sweeper<'a> = dyn FnMut(&[f64], Bend) -> Result<Vec<f64>> + 'a;

pub(crate) struct Swept<'a> {
    pub sweep: &'a mut Sweeper<'a>,
    /// With the most curvature that is affordable.
    pub expansion: Expansion,
    pub penalty: Penalty,
    /// Whether the intercepts are fitted.
    pub center: bool,
}

/// Where a search ended.
pub(crate) struct End {
    pub at: Vec<f64>,
    pub report: Report,
    /// Whether its steps were still long, though they gained nothing that counts.
    pub is_drifting: bool,
}

impl GradientDescent {
    /// Whether the search may restate the problem, and start where it likes.
    pub(crate) fn is_tuned(&self) -> bool {
        self.learning_rate.is_none()
    }

    pub(crate) fn minimize_swept(
        &self,
        mut swept: Swept,
        start: Vec<f64>,
        callback: Option<&Callback>,
    ) -> Result<End> {
        let monitor = Monitor::new(self.limits, callback).with_budget(self.steps);
        let (at, report) = match self.learning_rate {
            Some(rate) => {
                textbook::descend(&mut swept, start, rate, self.steps.is_some(), monitor)?
            }
            None if swept.expansion.bend == Bend::Whole => return newton(swept, start, monitor),
            None => accelerated::descend(&mut swept, start, monitor)?,
        };
        Ok(End { at, report, is_drifting: false })
    }
}

impl Swept<'_> {
    /// Evaluates the point, and returns the means of this `bend`.
    fn expand(&mut self, point: &mut Point, bend: Bend) -> Result<Vec<f64>> {
        let (mut means, penalized) = ((self.sweep)(&point.at, bend)?, self.l1().1);
        let rest = means.split_off(1 + point.at.len());
        point.value = means[0] + self.penalty.value(&point.at[..penalized]);
        point.gradient.copy_from_slice(&means[1..]);
        add_scaled(self.penalty.l2, &point.at[..penalized], &mut point.gradient[..penalized]);
        Ok(rest)
    }
}

impl Landscape for Swept<'_> {
    fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.expand(point, Bend::Nothing).map(drop)
    }

    fn survey(&mut self, point: &mut Point) -> Result<Preconditioner> {
        let bend = self.expand(point, self.expansion.bend)?;
        point.check_finite()?;
        Ok(self.expansion.units(&bend, self.penalty, self.center))
    }

    fn l1(&self) -> (f64, usize) {
        (self.penalty.l1, self.expansion.columns * self.expansion.scores)
    }

    fn has_constant_curvature(&self) -> bool {
        false
    }

    fn negligible(&self, first_value: f64) -> f64 {
        negligible(self.penalty.is_zero(), first_value)
    }
}

/// With the Hessian as its units, a gradient step is Newton's.
fn newton(mut swept: Swept, start: Vec<f64>, monitor: Monitor) -> Result<End> {
    let mut point = Point::new(start);
    let gauge = Gauge::new(&mut swept, &mut point)?;
    let mut search = Newton { swept, gauge, last: None, drifts: 0 };
    let report = line_search::descend(&mut search, &mut point, monitor)?;
    // One more step needs no sweep, and doubles the correct digits.
    if let (Stop::Converged, Some((_, step))) = (report.stop, &search.last) {
        add_scaled(1.0, step, &mut point.at);
    }
    Ok(End { at: point.at, report, is_drifting: search.drifts > 0 })
}

struct Newton<'a> {
    swept: Swept<'a>,
    gauge: Gauge,
    /// The error and the step that were last proposed.
    last: Option<(f64, Vec<f64>)>,
    drifts: usize,
}

impl Directions for Newton<'_> {
    fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.swept.survey(point).map(|units| self.gauge.units = units)
    }

    /// Near a minimum each step squares the error. If there is none, the error shrinks only by √e
    /// a step, so a small one is no proof.
    fn propose(&mut self, point: &Point, tolerance: f64, step: &mut [f64]) -> Result<Proposal> {
        const MOST_DRIFTS: usize = 12;
        let mut proposal = self.gauge.proposal(point, self.gauge.step(point, 1.0, step), 1.0);
        let last = self.last.replace((proposal.error, step.to_vec()));
        let is_slow = last.is_some_and(|(error, _)| proposal.error > 0.3 * error);
        let drifts = is_slow && proposal.error <= tolerance && self.swept.penalty.is_zero();
        self.drifts = if drifts { self.drifts + 1 } else { 0 };
        if (1..MOST_DRIFTS).contains(&self.drifts) {
            proposal.error = tolerance.next_up();
        }
        Ok(proposal)
    }
}
