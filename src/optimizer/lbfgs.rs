//! Limited-memory BFGS (Nocedal, 1980), on top of the model's preconditioner.

use std::collections::VecDeque;

use super::landscape::{Flattened, Gauge, Landscape, Pace, Point, Secant};
use super::line_search::{self, Directions, Proposal};
use super::monitor::adjustable_limits;
use super::{Objective, Optimizer, Report, Tolerance};
use crate::error::{Result, require_count};
use crate::kernel::{add_scaled, dot};
use crate::loss::Loss;
use crate::matrix::Origin;
use crate::model::Differentiable;
use crate::prior::QuadraticPrior;

/// A quasi-Newton method for any differentiable model and loss, with no prior or an L2 one.
///
/// It learns the curvature from its last few steps, each of which costs one pass over the data.
/// Its tolerance means what [`GradientDescent`](super::GradientDescent)'s does.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, labels) = (array![[0.0], [1.0], [2.0], [3.0]], ["no", "yes", "no", "yes"]);
/// let fit = LogisticRegression::new().optimizer(Lbfgs::new()).fit(&x, &labels)?;
/// assert_eq!(fit.report().stop, Stop::Converged);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Lbfgs {
    limits: Tolerance,
    memory: usize,
    steps: Option<usize>,
}

adjustable_limits!(Lbfgs);

impl Lbfgs {
    /// Remembers 10 steps; a tolerance of 1e-6, within 10,000 iterations.
    pub fn new() -> Self {
        Self { limits: Tolerance::adjustable("L-BFGS", 1e-6, 10_000), memory: 10, steps: None }
    }

    /// Ends normally after this many steps, converged or not, as suits a network.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// How many steps to remember. Each takes two copies of the parameters.
    pub fn memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }
}

impl<M: Differentiable, L: Loss<f64, M::Target>, P: QuadraticPrior> Optimizer<f64, M, L, P>
    for Lbfgs
{
    fn minimize(
        &self,
        objective: &Objective<f64, M, L, P>,
        params: &mut M::Params,
    ) -> Result<Report> {
        self.limits.validate()?;
        require_count("memory", self.memory)?;
        require_count("steps", self.steps.unwrap_or(1))?;
        objective.model.recenter(params, objective.data, Origin::ITERATIVE_REACH);
        let mut point = Point::new(params.as_ref().to_vec());
        let mut landscape = Flattened::new(objective, params);
        let mut search = Search::new(&mut landscape, &mut point, self.memory)?;
        let monitor = objective.monitor(self.limits).with_budget(self.steps);
        let report = line_search::descend(&mut search, &mut point, monitor)?;
        params.as_mut().copy_from_slice(&point.at);
        Ok(report)
    }
}

struct Search<'a> {
    landscape: &'a mut dyn Landscape,
    gauge: Gauge,
    /// The latest steps, the newest first, each with its curvature.
    steps: VecDeque<(Secant, f64)>,
    memory: usize,
    /// The size of a step in the directions that the memory knows nothing of.
    rate: f64,
    previous: Point,
    iteration: usize,
    pace: Option<Pace>,
}

impl<'a> Search<'a> {
    fn new(landscape: &'a mut dyn Landscape, start: &mut Point, memory: usize) -> Result<Self> {
        let (gauge, steps) = (Gauge::new(landscape, start)?, VecDeque::new());
        let previous = start.clone();
        Ok(Self { landscape, gauge, steps, memory, rate: 1.0, previous, iteration: 0, pace: None })
    }

    fn remember(&mut self, point: &Point) {
        let difference =
            |to: &[f64], from: &[f64]| to.iter().zip(from).map(|(a, b)| a - b).collect();
        let step = difference(&point.at, &self.previous.at);
        let secant = Secant { step, change: difference(&point.gradient, &self.previous.gradient) };
        self.previous.clone_from(point);
        match secant.curvature() {
            curvature if curvature > 0.0 => self.steps.push_front((secant, curvature)),
            // Where the objective does not bend upwards, the step was too timid.
            _ => self.rate *= 4.0,
        }
        self.steps.truncate(self.memory);
    }

    /// The two-loop recursion: writes −H·gradient, for the inverse curvature H of the memory.
    fn solve(&self, gradient: &[f64], step: &mut [f64]) {
        let mut rest = gradient.to_vec();
        let take_out = |(secant, curvature): &(Secant, f64)| {
            let share = dot(&secant.step, &rest) / curvature;
            add_scaled(-share, &secant.change, &mut rest);
            share
        };
        let shares: Vec<f64> = self.steps.iter().map(take_out).collect();
        self.gauge.units.descent(&rest, self.rate, step);
        for ((secant, curvature), share) in self.steps.iter().zip(shares).rev() {
            add_scaled(-share - dot(&secant.change, step) / curvature, &secant.step, step);
        }
    }
}

impl Directions for Search<'_> {
    fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.landscape.evaluate(point)
    }

    fn propose(&mut self, point: &Point, tolerance: f64, step: &mut [f64]) -> Result<Proposal> {
        let rate_before = self.rate;
        if self.iteration > 0 {
            self.remember(point);
        }
        let mut propose = |search: &mut Self| {
            if let Some((secant, curvature)) =
                search.steps.front().filter(|_| search.rate <= rate_before)
            {
                search.rate = curvature / search.gauge.units.descent(&secant.change, 1.0, step);
            }
            search.solve(&point.gradient, step);
            search.gauge.proposal(point, -dot(&point.gradient, step), search.rate.min(1.0))
        };
        let mut proposal = propose(self);
        let pace = self.pace.get_or_insert_with(|| Pace::new(point.value, proposal.error));
        if pace.survey_is_due(self.iteration, point.value, proposal.error)
            && proposal.error > tolerance
            && self.landscape.wants_survey()
        {
            self.gauge.units = self.landscape.survey(&mut self.previous)?;
            self.steps.clear();
            self.rate = 1.0;
            proposal = propose(self);
        }
        self.iteration += 1;
        Ok(proposal)
    }
}
