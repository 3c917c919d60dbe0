//! Solves (XᵀX/n + α·I)·w = Xᵀy/n, for centred X and y, by the cheapest route that is accurate.

use super::{Problem, sparse::Sparse, tall::Tall, wide::Wide};
use crate::error::Result;
use crate::loss::Squared;
use crate::model::{Coefficients, Linear};
use crate::optimizer::{Factorization, Objective, Optimizer, Report};
use crate::prior::QuadraticPrior;

/// The closed form for a linear model under squared loss, with no prior or an L2 one.
///
/// | input | route | cost |
/// |---|---|---|
/// | tall | Cholesky of the p × p Gram matrix | one pass, n·p² |
/// | wide, dense | Cholesky of the n × n Gram matrix of rows | a few passes, n²·p |
/// | ill-conditioned or rank-deficient | QR with pivoting | several times that |
/// | sparse, over 2,048 columns | conjugate gradients | one pass a step |
///
/// If a solution may have lost more digits than a plain sum over the rows would, further passes
/// refine it. [`Report::stop`] names the route that was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NormalEquation;

impl NormalEquation {
    /// The optimizer, which has no settings.
    pub fn new() -> Self {
        Self
    }
}

impl<P: QuadraticPrior> Optimizer<f64, Linear, Squared, P> for NormalEquation {
    fn minimize(
        &self,
        objective: &Objective<f64, Linear, Squared, P>,
        params: &mut Coefficients,
    ) -> Result<Report> {
        let problem = &objective.penalty_only();
        system(problem)?.solve(problem, params)
    }

    fn minimize_each(
        &self,
        objectives: &[Objective<f64, Linear, Squared, P>],
        params: &mut Coefficients,
        visit: &mut dyn FnMut(&Coefficients, Report) -> Result<()>,
    ) -> Result<()> {
        let Some(first) = objectives.first() else { return Ok(()) };
        let mut system = system(&first.penalty_only())?;
        objectives.iter().try_for_each(|objective| {
            let report = system.solve(&objective.penalty_only(), params)?;
            visit(params, report)
        })
    }
}

/// What is worked out once from the data, and serves any strength of the prior.
pub(super) trait System {
    fn solve(&mut self, problem: &Problem, params: &mut Coefficients) -> Result<Report>;
}

fn system<'a>(problem: &Problem<'a>) -> Result<Box<dyn System + 'a>> {
    let x = problem.data.input();
    // Centring takes away one row's worth of rank. A small system is better off with tall's refinement.
    let is_singular_square =
        problem.model.fit_intercept && x.columns() == x.rows() && x.rows() > 64;
    Ok(match x.is_sparse() {
        true if x.columns() > 2048 => Box::new(Sparse::new(problem)?),
        false if x.columns() > x.rows() || is_singular_square => Box::new(Wide::new(problem)?),
        _ => Box::new(Tall::new(problem)?),
    })
}

pub(super) fn report(problem: &Problem, method: Factorization, value: f64, rank: usize) -> Report {
    let mut report = problem.solved(method, value);
    report.rank = problem.penalty.is_zero().then_some(rank);
    report
}
