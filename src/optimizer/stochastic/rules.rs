//! How a batch's gradient moves each parameter.

use std::ops::Range;

use crate::error::{Result, require};
use crate::prior::Penalty;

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

/// What a [`Rule`] remembers about one parameter.
#[derive(Clone, Copy)]
struct Memory {
    /// The root of the reciprocal of the parameter's curvature, or 1.
    unit: f64,
    velocity: f64,
    square: f64,
    /// The share of `velocity` and of `square` that is still their starting value of zero.
    biases: [f64; 2],
}

#[derive(Clone)]
pub(super) struct Stepper {
    rule: Rule,
    /// Added to Adam's divisor.
    epsilon: f64,
    memories: Vec<Memory>,
}

impl Stepper {
    pub fn new(rule: Rule, curvatures: &[f64], epsilon: f64) -> Self {
        let memory = |c: &f64| Memory {
            unit: c.sqrt().recip(),
            velocity: 0.0,
            square: 0.0,
            biases: [1.0; 2],
        };
        Self { rule, epsilon, memories: curvatures.iter().map(memory).collect() }
    }

    /// Moves the parameters `at`, and clears their gradients.
    #[inline]
    pub fn step(
        &mut self,
        at: Range<usize>,
        (rate, penalty): (f64, Penalty),
        params: &mut [f64],
        gradient: &mut [f64],
    ) {
        let each = self.memories[at.clone()]
            .iter_mut()
            .zip(&mut params[at.clone()])
            .zip(&mut gradient[at]);
        for ((memory, w), gradient) in each {
            let g = std::mem::take(gradient);
            // The proximal step is as long as the step that a steady gradient of 1 would cause.
            let (direction, length) = match self.rule {
                Rule::Momentum(momentum) => {
                    memory.velocity = momentum * memory.velocity + g;
                    (
                        (1.0 - momentum) * memory.velocity,
                        rate * memory.unit.powi(2) / (1.0 - momentum),
                    )
                }
                Rule::Adam([first, second]) => {
                    memory.velocity = first * memory.velocity + (1.0 - first) * g;
                    memory.square = second * memory.square + (1.0 - second) * g * g;
                    // Subnormal numbers are slow, and these would become so.
                    let [a, b] = memory.biases;
                    memory.biases = [(a * first).max(1e-30), (b * second).max(1e-30)];
                    let size = (memory.square / (1.0 - memory.biases[1])).sqrt()
                        + self.epsilon / memory.unit;
                    (memory.velocity / (1.0 - memory.biases[0]), rate * memory.unit / size)
                }
            };
            *w = penalty.proximal(*w - length * direction, length);
        }
    }
}
