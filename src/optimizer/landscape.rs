//! An objective as a search by gradients sees it: a function of a flat list of numbers.

use super::gradient::{CurvatureOf, Curvatures};
use super::line_search::Proposal;
use super::units::Units;
use super::{Objective, Preconditioner};
use crate::error::{Error, Result};
use crate::kernel::{self, add_scaled, dot};
use crate::loss::Loss;
use crate::model::Differentiable;

/// Parameters, with the objective there and the gradient of all of it but the L1 penalty.
#[derive(Clone)]
pub(super) struct Point {
    pub at: Vec<f64>,
    pub gradient: Vec<f64>,
    pub value: f64,
}

impl Point {
    pub fn new(at: Vec<f64>) -> Self {
        Self { gradient: vec![0.0; at.len()], at, value: f64::NAN }
    }

    pub fn is_finite(&self) -> bool {
        self.value.is_finite() && kernel::all_finite(&self.gradient)
    }

    /// For a starting point, from which there is no stepping back.
    pub fn check_finite(&self) -> Result<()> {
        self.is_finite().then_some(()).ok_or(Error::Overflow { quantity: "the loss" })
    }
}

/// A move, and the change of the gradient along it.
pub(super) struct Secant {
    pub step: Vec<f64>,
    pub change: Vec<f64>,
}

impl Secant {
    pub fn zero(length: usize) -> Self {
        Self { step: vec![0.0; length], change: vec![0.0; length] }
    }

    pub fn curvature(&self) -> f64 {
        dot(&self.step, &self.change)
    }

    pub fn clear(&mut self) {
        self.step.fill(0.0);
        self.change.fill(0.0);
    }
}

/// Hides the types of the model, loss and prior, so that the search is compiled once.
pub(super) trait Landscape {
    /// Fills in the point's value and gradient.
    fn evaluate(&mut self, point: &mut Point) -> Result<()>;

    /// The same, and finds the units for steps near the point.
    fn survey(&mut self, point: &mut Point) -> Result<Preconditioner>;

    /// The strength of the L1 penalty, and how many parameters it covers.
    fn l1(&self) -> (f64, usize);

    /// Whether another survey could be worth its cost by now.
    fn wants_survey(&self) -> bool {
        !self.has_constant_curvature()
    }

    /// Whether one survey holds everywhere.
    fn has_constant_curvature(&self) -> bool;

    /// The objective that counts as zero in a search that starts at `first_value`.
    fn negligible(&self, first_value: f64) -> f64;
}

/// [`Landscape::negligible`].
pub(super) fn negligible(may_fall_for_ever: bool, first_value: f64) -> f64 {
    f64::max(if may_fall_for_ever { 1e-3 * first_value.abs() } else { 0.0 }, f64::MIN_POSITIVE)
}

/// A landscape whose rows are at hand.
pub(super) trait RowByRow: Landscape {
    /// Evaluates the point, and writes the curvatures that the landscape was made with.
    fn evaluate_curved(&mut self, point: &mut Point, curvatures: &mut [f64]) -> Result<()>;
}

pub(super) struct Flattened<'a, 'b, M: Differentiable, L, P> {
    objective: &'a Objective<'b, f64, M, L, P>,
    params: &'a mut M::Params,
    exact: Option<CurvatureOf<L, M::Target>>,
    /// The passes since the start, or since the last dear survey if there has been one.
    passes: usize,
    has_paid: bool,
}

impl<'a, 'b, M: Differentiable, L: Loss<f64, M::Target>, P> Flattened<'a, 'b, M, L, P> {
    pub fn new(objective: &'a Objective<'b, f64, M, L, P>, params: &'a mut M::Params) -> Self {
        Self { objective, params, exact: None, passes: 0, has_paid: false }
    }

    /// Gives a curvature for each score, in place of a hint for each row.
    pub fn with_curvatures(self, exact: CurvatureOf<L, M::Target>) -> Self {
        Self { exact: Some(exact), ..self }
    }

    /// Evaluates the point, and finds the units for steps near it: in full, or their diagonal.
    pub fn units(&mut self, point: &mut Point, in_full: bool) -> Result<Preconditioner> {
        let Objective { model, data, loss, penalty, .. } = *self.objective;
        let k = model.scores_per_row(self.params);
        // At zero every class bends alike, and one block serves them all.
        let by_score = loss.ignores_shifts()
            && penalty.l1 == 0.0
            && Preconditioner::affords_blocks(data.input(), k)
            && point.at.iter().any(|&x| x != 0.0);
        let mut curvatures = vec![0.0; data.input().rows() * if by_score { k } else { 1 }];
        let exact = by_score.then_some(L::curvature_hint as CurvatureOf<L, M::Target>);
        self.evaluate_with(point, Curvatures { out: &mut curvatures, exact })?;
        point.check_finite()?;
        data.row_weights().keep_a_trace(&mut curvatures);
        let find = if in_full { M::preconditioner } else { M::diagonal_preconditioner };
        find(model, self.params, data.input(), &curvatures, penalty.l2)
    }

    fn evaluate_with(
        &mut self,
        point: &mut Point,
        curvatures: Curvatures<L, M::Target>,
    ) -> Result<()> {
        self.passes += 1;
        self.params.as_mut().copy_from_slice(&point.at);
        let loss = (self.objective).evaluate(self.params, &mut point.gradient, curvatures)?;
        point.value = loss + self.objective.penalty_value(self.params);
        let (l2, penalized) = (self.objective.penalty.l2, self.l1().1);
        add_scaled(l2, &point.at[..penalized], &mut point.gradient[..penalized]);
        Ok(())
    }
}

impl<M: Differentiable, L: Loss<f64, M::Target>, P> RowByRow for Flattened<'_, '_, M, L, P> {
    fn evaluate_curved(&mut self, point: &mut Point, out: &mut [f64]) -> Result<()> {
        self.evaluate_with(point, Curvatures { out, exact: self.exact })
    }
}

impl<M: Differentiable, L: Loss<f64, M::Target>, P> Landscape for Flattened<'_, '_, M, L, P> {
    fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.evaluate_with(point, Curvatures::none())
    }

    fn survey(&mut self, point: &mut Point) -> Result<Preconditioner> {
        // A dear survey waits until the search has spent as much without one.
        let price = Units::dear_passes(self.objective.data.input())
            .filter(|_| !self.has_constant_curvature());
        let in_full = price.is_none_or(|price| self.passes >= price);
        if in_full {
            (self.passes, self.has_paid) = (0, price.is_some());
        }
        self.units(point, in_full)
    }

    fn wants_survey(&self) -> bool {
        let is_paid_off = || Units::dear_passes(self.objective.data.input()) <= Some(self.passes);
        !self.has_constant_curvature() && (!self.has_paid || is_paid_off())
    }

    fn l1(&self) -> (f64, usize) {
        let penalized = self.objective.model.penalized(self.params);
        (self.objective.penalty.l1, penalized)
    }

    fn has_constant_curvature(&self) -> bool {
        self.objective.loss.constant_curvature().is_some()
    }

    fn negligible(&self, first_value: f64) -> f64 {
        let Objective { penalty, loss, .. } = self.objective;
        negligible(penalty.is_zero() && !loss.attains_minimum(), first_value)
    }
}

/// Measures steps, and how far a point is from a minimum.
pub(super) struct Gauge {
    pub units: Preconditioner,
    l1: (f64, usize),
    /// An objective below this counts as zero.
    negligible: f64,
}

impl Gauge {
    /// Evaluates `start` too.
    pub fn new(landscape: &mut dyn Landscape, start: &mut Point) -> Result<Self> {
        Ok(Self::with_units(landscape.survey(start)?, landscape, start))
    }

    pub fn with_units(units: Preconditioner, landscape: &dyn Landscape, start: &Point) -> Self {
        Self { units, l1: landscape.l1(), negligible: landscape.negligible(start.value) }
    }

    /// Judges a step from `point` that makes this `promise`, at a `rate` of at most 1.
    pub fn proposal(&self, point: &Point, promise: f64, rate: f64) -> Proposal {
        let resolution = self.resolution(point, rate);
        Proposal {
            promise,
            error: self.error(promise * rate, rate, point.value, resolution),
            resolution,
        }
    }

    /// Writes the proximal gradient step of size `rate` from `point`; returns its squared length.
    pub fn step(&self, point: &Point, rate: f64, step: &mut [f64]) -> f64 {
        (self.units).step((&point.at, &point.gradient), rate, self.l1, step)
    }

    /// The root of the objective's change when the parameters are rounded.
    pub fn resolution(&self, point: &Point, rate: f64) -> f64 {
        16.0 * f64::EPSILON * self.units.size(&point.at) / rate.sqrt()
    }

    /// The root of the share of `value` that a step of this squared `length` promises to remove.
    ///
    /// A rate below 1 earns no credit: a search held to tiny steps has not converged.
    pub fn error(&self, length: f64, rate: f64, value: f64, resolution: f64) -> f64 {
        if value.abs() <= resolution * resolution && length <= rate * resolution * resolution {
            return 0.0;
        }
        let promise = (length.max(0.0) * rate.max(1.0)).sqrt() / rate;
        (promise - resolution).max(0.0) / (value.abs() + self.negligible).sqrt()
    }
}

/// Watches the rate of progress, to tell when the units have gone stale.
pub(super) struct Pace {
    checked_at: usize,
    pub checked_error: f64,
    surveyed_at: usize,
    surveyed_value: f64,
}

impl Pace {
    pub fn new(value: f64, error: f64) -> Self {
        Self { checked_at: 0, checked_error: error, surveyed_at: 0, surveyed_value: value }
    }

    /// A survey costs a few passes and the momentum, so they grow rarer as the search goes on, and
    /// wait until progress is slow and the search has moved on from the last one.
    pub fn survey_is_due(&mut self, iteration: usize, value: f64, error: f64) -> bool {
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
}
