//! How a batch's gradient moves each parameter.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::{Result, require};
use crate::kernel::{self, Moving, Stretch};
use crate::prior::Penalty;

/// The parameters that a thread moves at a time.
const RUN: usize = 1 << 14;

#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    Momentum(f64),
    Adam([f64; 2]),
}

impl Rule {
    fn apply(self, moving: Moving, (rate, epsilon): (f64, f64), stretches: &[Stretch]) {
        match self {
            Self::Momentum(momentum) => moving.by_momentum(momentum, rate, stretches),
            Self::Adam(decays) => moving.by_adam(decays, (rate, epsilon), stretches),
        }
    }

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

    /// The share of the rate that suits a batch with this share of the usual rows.
    pub fn share_of_rate(&self, fullness: f64) -> f64 {
        match self.rule {
            Rule::Momentum(_) => fullness,
            // Its divisor already grows with the noise.
            Rule::Adam(_) => fullness.sqrt(),
        }
    }

    /// Limits the units of each column's `width` parameters by the column's mean square, taking
    /// those of a column of ones from the first `intercept`.
    pub fn follow_columns(&mut self, squares: &[f64], width: usize, intercept: usize) {
        let of_ones = self.units.get(intercept).copied().unwrap_or(1.0);
        for (units, square) in self.units.chunks_mut(width).zip(squares) {
            units.iter_mut().for_each(|unit| *unit = unit.min(of_ones / square.sqrt()));
        }
    }

    /// Counts a step of the parameters `at`, which are the `set` of that number.
    #[inline]
    pub fn stretch(&mut self, (set, at): (usize, Range<usize>), penalty: Penalty) -> Stretch {
        let mut corrections = [1.0; 2];
        if let Rule::Adam(decays) = self.rule {
            self.biases.resize(self.biases.len().max(set + 1), [1.0; 2]);
            let biases = &mut self.biases[set];
            *biases = [0, 1].map(|at| (biases[at] * decays[at]).max(1e-30));
            corrections = biases.map(|bias| (1.0 - bias).recip());
        }
        Stretch { at, penalty: [penalty.l1, penalty.l2], corrections }
    }

    /// Moves many short `stretches` by the `gradient`, and clears it there.
    pub fn step_each(
        &mut self,
        stretches: &[Stretch],
        rate: f64,
        (values, gradient): (&mut [f64], &mut [f64]),
    ) {
        let Self { units, velocities, squares, .. } = self;
        self.rule.apply(
            Moving { values, gradient, units, velocities, squares },
            (rate, self.epsilon),
            stretches,
        );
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
        let Stretch { penalty, corrections, .. } = self.stretch((set, at.clone()), penalty);
        let (rule, epsilon) = (self.rule, self.epsilon);
        let advance = |(moving, others): (Moving, Vec<&mut [f64]>)| {
            for other in others {
                kernel::add_scaled(1.0, other, moving.gradient);
                other.fill(0.0);
            }
            let all = Stretch { at: 0..moving.values.len(), penalty, corrections };
            rule.apply(moving, (rate, epsilon), &[all]);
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
