//! An objective as gradient descent sees it: a function of a flat list of numbers.

use crate::error::{Error, Result};
use crate::kernel::{self, add_scaled};
use crate::loss::Loss;
use crate::model::Differentiable;
use crate::optimizer::{Objective, Preconditioner};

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
}

/// Hides the types of the model, loss and prior, so that the search is compiled once.
pub(super) trait Landscape {
    /// Fills in the point's value and gradient.
    fn evaluate(&mut self, point: &mut Point) -> Result<()>;

    /// The same, and finds the units for steps near the point.
    fn survey(&mut self, point: &mut Point) -> Result<Preconditioner>;

    /// The strength of the L1 penalty, and how many parameters it covers.
    fn l1(&self) -> (f64, usize);

    /// Whether one survey holds everywhere.
    fn has_constant_curvature(&self) -> bool;

    /// Whether the objective may fall towards zero for ever.
    fn may_have_no_minimum(&self) -> bool;
}

pub(super) struct Flattened<'a, 'b, M: Differentiable, L, P> {
    objective: &'a Objective<'b, f64, M, L, P>,
    params: &'a mut M::Params,
}

impl<'a, 'b, M: Differentiable, L: Loss<f64, M::Target>, P> Flattened<'a, 'b, M, L, P> {
    pub fn new(objective: &'a Objective<'b, f64, M, L, P>, params: &'a mut M::Params) -> Self {
        Self { objective, params }
    }

    fn evaluate_with(&mut self, point: &mut Point, curvatures: &mut [f64]) -> Result<()> {
        self.params.as_mut().copy_from_slice(&point.at);
        let loss = (self.objective).evaluate(self.params, &mut point.gradient, curvatures)?;
        point.value = loss + self.objective.penalty_value(self.params);
        let (l2, penalized) = (self.objective.penalty.l2, self.l1().1);
        add_scaled(l2, &point.at[..penalized], &mut point.gradient[..penalized]);
        Ok(())
    }
}

impl<M: Differentiable, L: Loss<f64, M::Target>, P> Landscape for Flattened<'_, '_, M, L, P> {
    fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.evaluate_with(point, &mut [])
    }

    fn survey(&mut self, point: &mut Point) -> Result<Preconditioner> {
        let Objective { model, data, .. } = self.objective;
        let mut curvatures = vec![0.0; data.input().rows()];
        self.evaluate_with(point, &mut curvatures)?;
        if !point.is_finite() {
            return Err(Error::Overflow { quantity: "the loss" });
        }
        // A trace of every row keeps a column that only flat rows use from looking constant.
        let trace = (1e-12 * kernel::sum(&curvatures)).max(1e-100);
        let weights = data.row_weights();
        for (row, curvature) in curvatures.iter_mut().enumerate() {
            *curvature = curvature.max(trace * weights.share(row));
        }
        model.preconditioner(self.params, data.input(), &curvatures, self.objective.penalty.l2)
    }

    fn l1(&self) -> (f64, usize) {
        let penalized = self.objective.model.penalized(self.params);
        (self.objective.penalty.l1, penalized)
    }

    fn has_constant_curvature(&self) -> bool {
        self.objective.loss.constant_curvature().is_some()
    }

    fn may_have_no_minimum(&self) -> bool {
        self.objective.penalty.is_zero() && !self.objective.loss.attains_minimum()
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
        let units = landscape.survey(start)?;
        let share = if landscape.may_have_no_minimum() { 1e-3 } else { 0.0 };
        Ok(Self {
            units,
            l1: landscape.l1(),
            negligible: (share * start.value.abs()).max(f64::MIN_POSITIVE),
        })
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
