//! The updates of stochastic optimizers, and the activations of networks.

use std::ops::Range;

use super::{Float, dispatch::dispatch, vector::Vector};

/// Some parameters, and what an optimizer keeps for each.
pub(crate) struct Moving<'a> {
    pub values: &'a mut [f64],
    /// Cleared by a step.
    pub gradient: &'a mut [f64],
    /// The root of the reciprocal of each one's curvature, or 1.
    pub units: &'a [f64],
    pub velocities: &'a mut [f64],
    pub squares: &'a mut [f64],
}

/// Running means of zeros would become subnormal, which is slow.
#[inline(always)]
fn flushed(value: f64) -> f64 {
    if value.abs() < 1e-290 { 0.0 } else { value }
}

/// The proximal step of an L1 and an L2 penalty after a move of `direction`·`reach`/`size`. It is as
/// long as the step that a steady gradient of 1 would cause.
#[inline(always)]
fn moved(value: f64, direction: f64, [reach, size]: [f64; 2], [l1, l2]: [f64; 2]) -> f64 {
    let (scaled, threshold) = (value * size - reach * direction, reach * l1);
    let kept = if scaled > threshold { threshold } else { scaled };
    (scaled - if kept < -threshold { -threshold } else { kept }) / (size + reach * l2)
}

/// Parameters that move together.
pub(crate) struct Stretch {
    pub at: Range<usize>,
    /// The strengths of the L1 and the L2 penalty.
    pub penalty: [f64; 2],
    /// For Adam: these undo the pull of the running means towards their start at zero.
    pub corrections: [f64; 2],
}

impl Moving<'_> {
    pub fn by_momentum(self, momentum: f64, rate: f64, stretches: impl Iterator<Item = Stretch>) {
        let reach = rate / (1.0 - momentum);
        dispatch!(|_simd| for Stretch { at, penalty, .. } in stretches {
            let (values, gradient) = (&mut self.values[at.clone()], &mut self.gradient[at.clone()]);
            let (units, velocities) = (&self.units[at.clone()], &mut self.velocities[at.clone()]);
            for i in 0..values.len() {
                velocities[i] =
                    flushed(momentum * velocities[i] + std::mem::take(&mut gradient[i]));
                let direction = (1.0 - momentum) * velocities[i];
                values[i] =
                    moved(values[i], direction, [reach * units[i] * units[i], 1.0], penalty);
            }
        })
    }

    pub fn by_adam(
        self,
        [first, second]: [f64; 2],
        (rate, epsilon): (f64, f64),
        stretches: impl Iterator<Item = Stretch>,
    ) {
        dispatch!(|_simd| for Stretch { at, penalty, corrections } in stretches {
            let (values, gradient) = (&mut self.values[at.clone()], &mut self.gradient[at.clone()]);
            let (units, velocities) = (&self.units[at.clone()], &mut self.velocities[at.clone()]);
            let squares = &mut self.squares[at.clone()];
            for i in 0..values.len() {
                let (g, unit) = (std::mem::take(&mut gradient[i]), units[i]);
                velocities[i] = flushed(first * velocities[i] + (1.0 - first) * g);
                squares[i] = flushed(second * squares[i] + (1.0 - second) * g * g);
                let size = (squares[i] * corrections[1]).sqrt() * unit + epsilon;
                let direction = velocities[i] * corrections[0];
                values[i] = moved(values[i], direction, [rate * unit * unit, size], penalty);
            }
        })
    }
}

/// x ← `outer`·σ(`inner`·x) + `offset`: the sigmoid, or with (2, 2, −1) tanh.
pub(crate) fn squash<F: Float>(values: &mut [F], [inner, outer, offset]: [f64; 3]) {
    dispatch!(|simd| for part in values.chunks_mut(Vector::<F, _>::lanes(simd)) {
        let x = Vector::load_up_to(simd, part);
        let (zero, one) = (x.constant(0.0), x.constant(1.0));
        let exp = (x.abs() * x.constant(-inner)).exp_non_positive();
        // An infinite x is bad input, which must not pass for saturation.
        let offset = x.mul_add(zero, x.constant(offset));
        (x.if_less(zero, exp, one) / (one + exp))
            .mul_add(x.constant(outer), offset)
            .store_up_to(part);
    })
}

/// Applies `map` to each value and its counterpart, with the widest instructions.
#[inline]
pub(crate) fn combine<A: Copy, B>(from: &[A], to: &mut [B], map: impl Fn(A, &mut B)) {
    dispatch!(|_simd| for (&from, to) in from.iter().zip(to) {
        map(from, to);
    })
}
