//! What a search tells about itself, during and after.

use serde::{Deserialize, Serialize};

/// The state of a running fit, as its callback sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Iterations or epochs finished.
    pub iteration: usize,
    /// The objective so far.
    pub objective: f64,
    /// The share of the work that is done, if it can be told: exactly for a fixed budget, and
    /// otherwise by how many digits of the tolerance have been gained.
    pub fraction: Option<f64>,
}

impl Progress {
    /// The state after `iteration` iterations of a search whose length is unknown.
    pub fn new(iteration: usize, objective: f64) -> Self {
        Self { iteration, objective, fraction: None }
    }

    /// Adds the share of the work that is done.
    pub fn with_fraction(self, fraction: f64) -> Self {
        let fraction = Some(fraction);
        Self { fraction, ..self }
    }
}

/// Why a search ended. One that misses its tolerance is an error instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stop {
    /// A factorisation gave the answer directly.
    Solved(Factorization),
    /// The tolerance was met.
    Converged,
    /// The method ran the steps or epochs that it was given.
    BudgetSpent,
    /// The progress callback asked for it. The parameters are those reached so far.
    Cancelled,
    /// The loss on held-out rows stopped falling. The parameters are those at which it was least.
    EarlyStopped,
    /// There was none: the parameters were given, or follow from a rule.
    Given,
}

/// The route that a direct solver chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Factorization {
    /// Cholesky, of a Gram matrix.
    Cholesky,
    /// Orthogonal triangularisation of the data.
    Qr,
    /// Eigendecomposition of a Gram matrix.
    Eigen,
    /// Singular value decomposition of the data.
    Svd,
}

/// How a fit went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Iterations or epochs run; 1 for a direct solver.
    pub iterations: usize,
    /// The weighted mean loss plus the penalty, at the end.
    pub objective: f64,
    /// Why the search ended.
    pub stop: Stop,
    /// The objective after each iteration, unless the estimator says otherwise.
    pub history: Vec<f64>,
    /// The rank of the (centred) input, if the solver found it.
    pub rank: Option<usize>,
}

impl Report {
    pub(crate) fn of_given_parameters() -> Self {
        Self::new(Stop::Given, 0.0, Vec::new())
    }

    /// The report of a search that ended at `objective`, after an iteration per entry of `history`.
    pub fn new(stop: Stop, objective: f64, history: Vec<f64>) -> Self {
        Self { iterations: history.len(), objective, stop, history, rank: None }
    }
}
