//! Steps on a few random rows at a time.

mod batches;
mod epochs;
mod lazy;
mod rules;
mod sightings;
mod steps;
mod underway;

use self::epochs::Plan;
use self::rules::Rule;
use self::underway::Underway;
use super::{Incremental, Objective, Optimizer, Report};
use crate::error::Result;
use crate::loss::Loss;
use crate::model::Differentiable;
use crate::prior::Prior;

/// How the learning rate changes over a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Schedule {
    /// It stays as it is.
    Constant,
    /// It falls in a straight line, to zero after the last step.
    Linear,
    /// It falls along half a cosine wave, to zero after the last step.
    Cosine,
    /// It is divided by (1 + epochs done) to this power.
    InversePower(f64),
    /// It is multiplied by this over each epoch.
    Exponential(f64),
}

/// Stochastic gradient descent with momentum, for any differentiable model, loss and prior.
///
/// Each epoch shuffles the rows and takes a step on each mini-batch: v ← momentum·v + g, then
/// w ← w − η·v, then the prior's proximal step. It ends when its epochs are spent, near the minimum
/// but not at it. On sparse input a linear model's step touches only the batch's columns.
///
/// By default it needs no tuning: steps are taken on centred and scaled features, short trials
/// choose η, and η falls linearly. With a [`learning_rate`](Self::learning_rate) the steps are the
/// textbook's, on the features as they are.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, y) = (array![[10.0], [20.0], [30.0]], [3.0, 5.0, 7.0]);
/// let fit = LinearRegression::new().optimizer(Sgd::new().batch_size(1)).fit(&x, &y)?;
/// assert!((fit.coefficients()[0] - 0.2_f64).abs() < 1e-6);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sgd {
    plan: Plan,
    momentum: Option<f64>,
}

/// [`Sgd`] with a step for each parameter that adapts to its gradients (Kingma and Ba, 2015).
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, y) = (array![[10.0], [20.0], [30.0]], [3.0, 5.0, 7.0]);
/// let fit = LinearRegression::new().optimizer(Adam::new()).fit(&x, &y)?;
/// assert!((fit.coefficients()[0] - 0.2_f64).abs() < 1e-4);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Adam {
    plan: Plan,
    decays: [f64; 2],
}

impl Sgd {
    /// Self-tuning, on batches of 32 rows.
    pub fn new() -> Self {
        Self { plan: Plan::DEFAULT, momentum: None }
    }

    /// From 0 up to but not including 1. The default is 0.9, or 0 with a learning rate.
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum: Some(momentum), ..self }
    }

    fn rule(&self) -> Rule {
        let default = if self.plan.learning_rate.is_some() { 0.0 } else { 0.9 };
        Rule::Momentum(self.momentum.unwrap_or(default))
    }
}

impl Adam {
    /// Self-tuning, on batches of 32 rows.
    pub fn new() -> Self {
        Self { plan: Plan::DEFAULT, decays: [0.9, 0.999] }
    }

    /// How much of the running means of gradients and of their squares a step keeps. The defaults
    /// are 0.9 and 0.999.
    pub fn betas(self, first: f64, second: f64) -> Self {
        Self { decays: [first, second], ..self }
    }

    fn rule(&self) -> Rule {
        Rule::Adam(self.decays)
    }
}

macro_rules! stochastic {
    ($($optimizer:ty),*) => {$(
        impl $optimizer {
            /// Starts at this rate, on the features as they are. The schedule is then constant
            /// unless one is given.
            pub fn learning_rate(mut self, learning_rate: f64) -> Self {
                self.plan.learning_rate = Some(learning_rate);
                self
            }

            /// How the rate changes.
            pub fn schedule(mut self, schedule: Schedule) -> Self {
                self.plan.schedule = Some(schedule);
                self
            }

            /// The most rows in a step; 1 takes single rows.
            pub fn batch_size(mut self, batch_size: usize) -> Self {
                self.plan.batch_size = batch_size;
                self
            }

            /// The number of passes. The default makes about 10,000 steps, in 10 to 2,000 epochs.
            pub fn epochs(mut self, epochs: usize) -> Self {
                self.plan.epochs = Some(epochs);
                self
            }

            /// Holds out a `share` of the rows, stops once their loss has not fallen for `patience`
            /// epochs, and keeps the parameters at which it was least.
            pub fn early_stopping(mut self, share: f64, patience: usize) -> Self {
                self.plan.early_stopping = Some((share, patience));
                self
            }

            /// Seeds the order of the rows.
            pub fn seed(mut self, seed: u64) -> Self {
                self.plan.seed = seed;
                self
            }
        }

        impl Default for $optimizer {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<M: Differentiable, L: Loss<f64, M::Target>, P: Prior> Optimizer<f64, M, L, P> for $optimizer {
            fn minimize(&self, objective: &Objective<f64, M, L, P>, params: &mut M::Params) -> Result<Report> {
                self.plan.run(self.rule(), &objective.penalty_only(), params)
            }

            fn chooses_its_budget(&self) -> bool {
                self.plan.is_tuned()
            }
        }

        impl<M, L, P> Incremental<M, L, P> for $optimizer
        where
            M: Differentiable,
            L: Loss<f64, M::Target>,
            P: Prior,
        {
            type State = Underway<M::Params>;

            fn first_rows(&self, model: &M) -> usize {
                // A network takes its scales from the rows, whoever sets the rate.
                if self.plan.is_tuned() || model.adam_rate().is_some() { 1024 } else { 1 }
            }

            fn begin(&self, objective: &Objective<f64, M, L, P>, params: M::Params) -> Result<(Self::State, f64)> {
                self.plan.begin(self.rule(), &objective.penalty_only(), params)
            }

            fn absorb(&self, objective: &Objective<f64, M, L, P>, state: &Self::State) -> Result<(Self::State, f64)> {
                self.plan.absorb(&objective.penalty_only(), state)
            }

            fn result(&self, state: &Self::State) -> M::Params {
                state.average.clone()
            }
        }
    )*};
}

stochastic!(Sgd, Adam);
