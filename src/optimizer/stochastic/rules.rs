//! How a batch's gradient moves each parameter.

use std::ops::Range;
use std::sync::Arc;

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
    fn apply(
        self,
        moving: Moving,
        (rate, epsilon): (f64, f64),
        stretches: impl Iterator<Item = Stretch>,
    ) {
        match self {
            Self::Momentum(momentum) => moving.by_momentum(momentum, rate, stretches),
            Self::Adam(decays) => moving.by_adam(decays, (rate, epsilon), stretches),
        }
    }

    /// Counts a step of the parameters in a `set`, and gives [their corrections](Stretch).
    #[inline(always)]
    fn count_step(self, biases: &mut Vec<[f64; 2]>, set: usize) -> [f64; 2] {
        let Self::Adam(decays) = self else { return [1.0; 2] };
        if biases.len() <= set {
            biases.resize(set + 1, [1.0; 2]);
        }
        biases[set] = [0, 1].map(|at| (biases[set][at] * decays[at]).max(1e-30));
        biases[set].map(|bias| (1.0 - bias).recip())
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

/// The columns that a batch of sparse rows has `used`, each with `width` parameters.
pub(super) struct Columns<'a> {
    pub used: &'a [usize],
    pub width: usize,
    pub rarities: &'a [f64],
}

#[derive(Clone)]
pub(super) struct Stepper {
    rule: Rule,
    /// Added to Adam's divisor.
    epsilon: f64,
    units: Arc<[f64]>,
    velocities: Vec<f64>,
    /// Empty except for Adam.
    squares: Vec<f64>,
    /// For each set of parameters that moves together, the share of its velocities and of its
    /// squares that is still their starting value of zero.
    biases: Vec<[f64; 2]>,
}

impl Stepper {
    pub fn new(rule: Rule, curvatures: &[f64], epsilon: f64) -> Self {
        let (units, velocities) =
            (curvatures.iter().map(|c| c.sqrt().recip()).collect(), vec![0.0; curvatures.len()]);
        let squares = if let Rule::Adam(_) = rule { velocities.clone() } else { Vec::new() };
        Self { rule, epsilon, units, velocities, squares, biases: Vec::new() }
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
        for (units, square) in Arc::make_mut(&mut self.units).chunks_mut(width).zip(squares) {
            units.iter_mut().for_each(|unit| *unit = unit.min(of_ones / square.sqrt()));
        }
    }

    /// Moves the parameters of some `columns` by the `gradient`, and clears it there.
    pub fn step_columns(
        &mut self,
        Columns { used, width, rarities }: Columns,
        (rate, penalty): (f64, Penalty),
        (values, gradient): (&mut [f64], &mut [f64]),
    ) {
        let Self { rule, epsilon, units, velocities, squares, biases } = self;
        let (moving, rule) = (Moving { values, gradient, units, velocities, squares }, *rule);
        let stretch = |j: usize, width: usize, corrections| Stretch {
            at: j * width..(j + 1) * width,
            // A rare column takes its whole share of the penalty when it does appear.
            penalty: [penalty.l1 * rarities[j], penalty.l2 * rarities[j]],
            corrections,
        };
        match (rule, width) {
            // The usual case, whose inner loop the compiler then removes.
            (Rule::Momentum(momentum), 1) => {
                // So many parameters do not stay in cache.
                if rarities.len() >= 1 << 15 {
                    for &j in used {
                        [&moving.units[j], &moving.velocities[j], &rarities[j]]
                            .into_iter()
                            .for_each(kernel::prefetch);
                    }
                }
                moving.by_momentum(momentum, rate, used.iter().map(|&j| stretch(j, 1, [1.0; 2])))
            }
            _ => {
                let each = used.iter().map(|&j| stretch(j, width, rule.count_step(biases, 2 + j)));
                rule.apply(moving, (rate, *epsilon), each)
            }
        }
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
        let (rule, epsilon) = (self.rule, self.epsilon);
        let (penalty, corrections) =
            ([penalty.l1, penalty.l2], rule.count_step(&mut self.biases, set));
        let advance = |(moving, others): (Moving, Vec<&mut [f64]>)| {
            for other in others {
                kernel::add_scaled(1.0, other, moving.gradient);
                other.fill(0.0);
            }
            let all = Stretch { at: 0..moving.values.len(), penalty, corrections };
            rule.apply(moving, (rate, epsilon), std::iter::once(all));
        };
        let mut others: Vec<_> =
            others.iter_mut().map(|other| other[at.clone()].chunks_mut(RUN)).collect();
        let own = params[at.clone()].chunks_mut(RUN).zip(gradient[at.clone()].chunks_mut(RUN));
        let mut squares = self.squares.get_mut(at.clone()).unwrap_or_default().chunks_mut(RUN);
        let velocities = self.velocities[at.clone()].chunks_mut(RUN);
        let runs = own.zip(velocities).zip(self.units[at.clone()].chunks(RUN)).map(
            |(((values, gradient), velocities), units)| {
                let squares = squares.next().unwrap_or_default();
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
