//! Conjugate gradients (Hestenes and Stiefel, 1952), for matrices known only by their products.

use crate::kernel::{add_scaled, dot};

/// Solves A·x = b from x = 0, a step at a time, so that the caller decides when to stop.
pub(crate) struct ConjugateGradient<M> {
    pub solution: Vec<f64>,
    /// b − A·x.
    pub residual: Vec<f64>,
    /// The residual's squared length in the preconditioner's norm.
    pub energy: f64,
    precondition: M,
    scaled: Vec<f64>,
    direction: Vec<f64>,
}

/// The preconditioner that multiplies by `scales`, the reciprocals of a diagonal like A's.
pub(crate) fn by_diagonal(scales: &[f64]) -> impl Fn(&[f64], &mut [f64]) {
    move |v, out| (out.iter_mut().zip(v).zip(scales)).for_each(|((out, v), scale)| *out = v * scale)
}

impl<M: Fn(&[f64], &mut [f64])> ConjugateGradient<M> {
    /// `precondition` writes a rough A⁻¹v.
    pub fn new(b: Vec<f64>, precondition: M) -> Self {
        let (solution, mut scaled) = (vec![0.0; b.len()], vec![0.0; b.len()]);
        precondition(&b, &mut scaled);
        Self {
            solution,
            energy: dot(&b, &scaled),
            residual: b,
            precondition,
            direction: scaled.clone(),
            scaled,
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
        (self.precondition)(&self.residual, &mut self.scaled);
        let energy = dot(&self.residual, &self.scaled);
        let (momentum, decrease) = (energy / self.energy, 0.5 * length * self.energy);
        (self.direction.iter_mut().zip(&self.scaled))
            .for_each(|(d, scaled)| *d = scaled + momentum * *d);
        self.energy = energy;
        Some(decrease)
    }
}
