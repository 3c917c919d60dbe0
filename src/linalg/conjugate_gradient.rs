//! Conjugate gradients (Hestenes and Stiefel, 1952), for matrices known only by their products.

use crate::kernel::{add_scaled, dot};

/// Solves A·x = b from x = 0, a step at a time, so that the caller decides when to stop.
pub(crate) struct ConjugateGradient {
    pub solution: Vec<f64>,
    /// b − A·x.
    pub residual: Vec<f64>,
    /// The residual's squared length in the scaled norm.
    pub energy: f64,
    scales: Vec<f64>,
    direction: Vec<f64>,
}

impl ConjugateGradient {
    /// `scales` are the reciprocals of a diagonal that resembles A's.
    pub fn new(b: Vec<f64>, scales: Vec<f64>) -> Self {
        let direction: Vec<f64> = b.iter().zip(&scales).map(|(b, scale)| b * scale).collect();
        Self {
            solution: vec![0.0; b.len()],
            energy: dot(&b, &direction),
            residual: b,
            scales,
            direction,
        }
    }

    /// Takes a step and returns how far it lowered xᵀAx/2 − bᵀx, or `None` if A is flat along it.
    pub fn step(&mut self, times_a: impl FnOnce(&[f64]) -> Vec<f64>) -> Option<f64> {
        let image = times_a(&self.direction);
        let length = self.energy / dot(&self.direction, &image);
        if !(length > 0.0 && length.is_finite()) {
            return None;
        }
        add_scaled(length, &self.direction, &mut self.solution);
        add_scaled(-length, &image, &mut self.residual);
        let scaled = || self.residual.iter().zip(&self.scales);
        let energy: f64 = scaled().map(|(r, scale)| r * r * scale).sum();
        let (momentum, decrease) = (energy / self.energy, 0.5 * length * self.energy);
        for (direction, (r, scale)) in self.direction.iter_mut().zip(scaled()) {
            *direction = r * scale + momentum * *direction;
        }
        self.energy = energy;
        Some(decrease)
    }
}
