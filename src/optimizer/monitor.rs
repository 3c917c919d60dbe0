//! The bookkeeping that every solver with a tolerance shares.

use super::{Callback, Progress, Report, Stop};
use crate::error::{Error, Result, require_count, require_positive};

/// When an iterative solver is done, and when it gives up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tolerance {
    pub solver: &'static str,
    pub tolerance: f64,
    pub max_iterations: usize,
    pub remedy: &'static str,
}

impl Tolerance {
    /// The limits of a solver that lets users set both.
    pub const fn adjustable(solver: &'static str, tolerance: f64, max_iterations: usize) -> Self {
        Self {
            solver,
            tolerance,
            max_iterations,
            remedy: "raise `max_iterations` or `tolerance`, or strengthen the prior",
        }
    }

    pub fn validate(&self) -> Result<()> {
        require_positive("tolerance", self.tolerance)?;
        require_count("max_iterations", self.max_iterations)
    }
}

/// Gives an optimizer with `limits` and `new` its setters and its default.
macro_rules! adjustable_limits {
    ($optimizer:ty) => {
        impl $optimizer {
            /// Stops when its error, as described above, is this small.
            pub fn tolerance(mut self, tolerance: f64) -> Self {
                self.limits.tolerance = tolerance;
                self
            }

            /// Fails if the tolerance is not met after this many iterations.
            pub fn max_iterations(mut self, max_iterations: usize) -> Self {
                self.limits.max_iterations = max_iterations;
                self
            }
        }

        impl Default for $optimizer {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}
pub(crate) use adjustable_limits;

/// Records each iteration, calls the user back, and decides whether to stop.
pub(crate) struct Monitor<'a> {
    limits: Tolerance,
    callback: Option<&'a Callback>,
    /// A number of iterations after which to end normally, in place of the cap.
    budget: Option<usize>,
    history: Vec<f64>,
    /// The first error and the least.
    errors: Option<(f64, f64)>,
}

impl<'a> Monitor<'a> {
    pub fn new(limits: Tolerance, callback: Option<&'a Callback>) -> Self {
        Self { limits, callback, budget: None, history: Vec::new(), errors: None }
    }

    pub fn with_budget(self, budget: Option<usize>) -> Self {
        Self { budget, ..self }
    }

    pub fn has_budget(&self) -> bool {
        self.budget.is_some()
    }

    pub fn tolerance(&self) -> f64 {
        self.limits.tolerance
    }

    pub fn iterations(&self) -> usize {
        self.history.len()
    }

    /// Records an iteration that ended at `value`, with this `error` to compare with the tolerance.
    pub fn after_iteration(&mut self, value: f64, error: f64) -> Result<Option<Stop>> {
        self.history.push(value);
        let iterations = self.iterations();
        let mut progress = Progress::new(iterations, value);
        let (first, least) =
            self.errors.map_or((error, error), |(first, least)| (first, least.min(error)));
        self.errors = first.is_finite().then_some((first, least));
        // Errors fall by about the same factor at each step.
        let gained = (first / least).ln() / (first / self.limits.tolerance).ln();
        progress.fraction = match self.budget {
            Some(steps) => Some(iterations as f64 / steps as f64),
            None => (!gained.is_nan()).then_some(gained.clamp(0.0, 1.0)),
        };
        let cancelled = (self.callback).is_some_and(|callback| callback(&progress).is_break());
        Ok(match self.budget {
            _ if cancelled => Some(Stop::Cancelled),
            _ if error <= self.limits.tolerance => Some(Stop::Converged),
            Some(steps) => (iterations >= steps).then_some(Stop::BudgetSpent),
            None if iterations >= self.limits.max_iterations => return Err(self.failure(error)),
            None => None,
        })
    }

    /// The error of a solver that cannot get below `error`.
    pub fn failure(&self, error: f64) -> Error {
        Error::NotConverged {
            solver: self.limits.solver,
            iterations: self.iterations(),
            error,
            tolerance: self.limits.tolerance,
            remedy: self.limits.remedy,
        }
    }

    pub fn report(self, stop: Stop, value: f64) -> Report {
        Report::new(stop, value, self.history)
    }
}
