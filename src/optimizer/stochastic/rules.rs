//! How a batch's gradient moves each parameter.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::{Result, require};
use crate::kernel::{self, Moving};
use crate::prior::Penalty;

/// The parameters that a thread moves at a time.
const RUN: usize = 1 << 14;

#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    Momentum(f64),
    Adam([f64; 2]),
}

impl Rule {
    pub fn validate(self) -> Result<()> {
        let (name, decays) = match self {
            Self::Momentum(momentum) => ("momentum", [momentum; 2]),
            Self::Adam(decays) => ("beta", decays),
        };
        let check =
            |decay| require((0.0..1.0).contains(&decay), name, decay, "at least 0 and below 1");
        decays.into_iter().try_for_each(check)
    }
}

#[derive(Clone)]
pub(super) struct Stepper {
    rule: Rule,
    /// Added to Adam's divisor.
    epsilon: f64,
    units: Vec<f64>,
    velocities: Vec<f64>,
    squares: Vec<f64>,
    /// For each set of parameters that moves together, the share of its velocities and of its
    /// squares that is still their starting value of zero.
    biases: Vec<[f64; 2]>,
}

impl Stepper {
    pub fn new(rule: Rule, curvatures: &[f64], epsilon: f64) -> Self {
        let (units, zeros) =
            (curvatures.iter().map(|c| c.sqrt().recip()).collect(), vec![0.0; curvatures.len()]);
        Self { rule, epsilon, units, velocities: zeros.clone(), squares: zeros, biases: Vec::new() }
    }

    /// Moves the parameters `at`, which are the `set` of that number, by the sum of `gradient` and
    /// the `others`, and clears those.
    pub fn step(
        &mut self,
        (set, at): (usize, Range<usize>),
        (rate, penalty): (f64, Penalty),
        params: &mut [f64],
        (gradient, others): (&mut [f64], &mut [&mut [f64]]),
    ) {
        if self.biases.len() <= set {
            self.biases.resize(set + 1, [1.0; 2]);
        }
        let (rule, epsilon, biases, penalty) =
            (self.rule, self.epsilon, &mut self.biases[set], [penalty.l1, penalty.l2]);
        if let Rule::Adam(decays) = rule {
            *biases = [0, 1].map(|at| (biases[at] * decays[at]).max(1e-30));
        }
        let corrections = biases.map(|bias| (1.0 - bias).recip());
        let advance = |(moving, others): (Moving, Vec<&mut [f64]>)| {
            for other in others {
                kernel::add_scaled(1.0, other, moving.gradient);
                other.fill(0.0);
            }
            match rule {
                Rule::Momentum(momentum) => moving.by_momentum(momentum, rate, penalty),
                Rule::Adam(decays) => {
                    moving.by_adam((decays, corrections), (rate, epsilon), penalty)
                }
            }
        };
        let mut others: Vec<_> =
            others.iter_mut().map(|other| other[at.clone()].chunks_mut(RUN)).collect();
        let own = params[at.clone()].chunks_mut(RUN).zip(gradient[at.clone()].chunks_mut(RUN));
        let kept = self.velocities[at.clone()]
            .chunks_mut(RUN)
            .zip(self.squares[at.clone()].chunks_mut(RUN));
        let runs = own.zip(kept).zip(self.units[at.clone()].chunks(RUN)).map(
            |(((values, gradient), (velocities, squares)), units)| {
                (
                    Moving { values, gradient, units, velocities, squares },
                    others.iter_mut().filter_map(Iterator::next).collect(),
                )
            },
        );
        match at.len() > 2 * RUN {
            true => runs.collect::<Vec<_>>().into_par_iter().for_each(advance),
            false => runs.for_each(advance),
        }
    }
}
