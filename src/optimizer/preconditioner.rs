//! The units in which gradient descent measures a step.

use ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::quadratic::Quadratic;
use crate::error::Result;
use crate::kernel::{add_scaled, dot};
use crate::linalg::{Cholesky, row};
use crate::matrix::{Covariance, Matrix, Moments, RowWeights};
use crate::model::LinearShape;
use crate::prior::Penalty;

/// A positive definite matrix M that resembles the objective's curvature.
///
/// A gradient step is −M⁻¹g, which is the plain step in coordinates where M is the identity: for a
/// linear model, on centred, scaled and decorrelated features.
#[derive(Clone, Debug)]
pub struct Preconditioner {
    diagonal: Vec<f64>,
    whole: Option<(Array2<f64>, Cholesky)>,
    /// The parameters are rows of this many, and M applies to each column.
    outputs: usize,
    intercept: Option<Intercept>,
}

/// Which rows a linear model's covariance is taken from. Its diagonal always comes from all.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sampling {
    Every,
    /// A sample, or none if there are too many columns.
    Some,
}

/// A last row of parameters b, whose step counts as mass·(Δb + means·Δw)².
#[derive(Clone, Debug)]
struct Intercept {
    means: Vec<f64>,
    mass: f64,
}

impl Preconditioner {
    /// A diagonal M: a positive curvature for each parameter.
    pub fn diagonal(curvatures: Vec<f64>) -> Self {
        Self { diagonal: curvatures, whole: None, outputs: 1, intercept: None }
    }

    /// The covariance of x, its rows weighted by `curvatures`, plus `l2`.
    pub(crate) fn linear(x: &Matrix, curvatures: &[f64], l2: f64, shape: &LinearShape, sampling: Sampling) -> Result<Self> {
        let (p, weights, center) = (x.columns(), RowWeights::of(curvatures), shape.center);
        let (mass, is_affordable) = (weights.total, p <= 256 || (p <= 2048 && p * p <= 8 * x.entries()));
        let (moments, covariance) = match sampling {
            Sampling::Every => Covariance::of(x, &[], weights, center).map(|c| (c.moments, Some(c.xx)))?,
            Sampling::Some => {
                let moments = Moments::of(x, weights, center)?;
                let sampled = is_affordable.then(|| sampled_covariance(x, &moments, weights, center));
                (moments, sampled)
            }
        };
        // A constant column has no gradient, so any unit will do.
        let unit = |variance: &f64| Some(mass * variance + l2).filter(|&d| d > 0.0).unwrap_or(1.0);
        let mut diagonal: Vec<f64> = moments.variances.iter().map(unit).collect();
        let whole = covariance.and_then(|covariance| {
            let mut matrix = covariance * mass;
            for (j, exact) in diagonal.iter_mut().enumerate() {
                // A sample can miss a rare column. The excess keeps duplicate columns solvable.
                *exact = (matrix[[j, j]] + l2).max(0.5 * *exact) * (1.0 + 1e-10);
                matrix[[j, j]] = *exact;
            }
            Cholesky::new(matrix.view()).map(|factor| (matrix, factor))
        });
        let intercept = center.then(|| Intercept { means: moments.means_from(shape.origin.as_ref()), mass });
        Ok(Self { diagonal, whole, outputs: shape.outputs, intercept })
    }

    /// The diagonal of M, an entry for each parameter.
    pub(super) fn curvatures(&self, parameters: usize) -> Vec<f64> {
        let (means, mass) = self.intercept.as_ref().map_or((&[][..], 1.0), |b| (&b.means, b.mass));
        let entry = |j: usize| self.diagonal.get(j).map_or(mass, |d| d + mass * means.get(j).map_or(0.0, |m| m * m));
        (0..parameters).map(|at| entry(at / self.outputs)).collect()
    }

    /// Writes d = −rate·M⁻¹g to `step`, and returns dᵀMd.
    pub(super) fn descent(&self, g: &[f64], rate: f64, step: &mut [f64]) -> f64 {
        self.step((&[], g), rate, (0.0, 0), step)
    }

    /// Writes the d that minimises gᵀd + dᵀMd/(2·rate) + l1·‖x + d‖₁ to `step`, and returns dᵀMd.
    /// The L1 norm covers the first `penalized` parameters.
    pub(super) fn step(
        &self,
        (x, g): (&[f64], &[f64]),
        rate: f64,
        (l1, penalized): (f64, usize),
        step: &mut [f64],
    ) -> f64 {
        let (p, k) = (self.diagonal.len(), self.outputs);
        let column = |values: &[f64], c: usize| match k {
            1 => values[..p].to_vec(),
            _ => values[c..].iter().step_by(k).take(p).copied().collect(),
        };
        let mut length = 0.0;
        step[p * k..].fill(0.0);
        for c in 0..k {
            let mut d = column(g, c);
            if let Some(Intercept { means, .. }) = &self.intercept {
                add_scaled(-g[p * k + c], means, &mut d);
            }
            d.iter_mut().for_each(|g| *g *= rate);
            length += match l1 > 0.0 {
                true => self.proximal_step(column(x, c), &mut d, rate * l1, penalized / k),
                false => self.smooth_step(&mut d),
            };
            if let Some(Intercept { means, mass }) = &self.intercept {
                let centred = -rate * g[p * k + c] / mass;
                step[p * k + c] = centred - dot(means, &d);
                length += mass * centred * centred;
            }
            (step[c..].iter_mut().step_by(k).zip(d)).for_each(|(step, d)| *step = d);
        }
        length
    }

    /// Turns g into d = −M⁻¹g, and returns dᵀMd.
    fn smooth_step(&self, g: &mut [f64]) -> f64 {
        let mut solved = g.to_vec();
        match &self.whole {
            Some((_, factor)) => factor.solve(&mut solved),
            None => (solved.iter_mut().zip(&self.diagonal)).for_each(|(g, unit)| *g /= unit),
        }
        let length = dot(g, &solved);
        g.iter_mut().zip(solved).for_each(|(g, solved)| *g = -solved);
        length
    }

    /// The same under an L1 penalty on w + d: a soft threshold if M is diagonal, else a small lasso.
    fn proximal_step(&self, w: Vec<f64>, g: &mut [f64], l1: f64, penalized: usize) -> f64 {
        let penalty = Penalty { l1, l2: 0.0 };
        let Some((matrix, _)) = &self.whole else {
            let mut length = 0.0;
            for (j, (g, unit)) in g.iter_mut().zip(&self.diagonal).enumerate() {
                let reach = if j < penalized { unit.recip() } else { 0.0 };
                *g = penalty.proximal(w[j] - *g / unit, reach) - w[j];
                length += unit * *g * *g;
            }
            return length;
        };
        let mut lasso = Quadratic::new(matrix, penalty, w.clone(), g.to_vec());
        let tolerance = 1e-6 * lasso.round(f64::INFINITY);
        (g.iter_mut().zip(lasso.solve(tolerance)).zip(w)).for_each(|((d, new), old)| *d = new - old);
        let moved = g.iter().enumerate().filter(|(_, d)| **d != 0.0);
        moved.map(|(j, d)| d * dot(row(matrix, j), g)).sum()
    }

    /// √Σ Mⱼⱼ·xⱼ², which scales the effect of rounding the parameters x.
    pub(super) fn size(&self, x: &[f64]) -> f64 {
        let (weights, intercepts) = x.split_at(self.diagonal.len() * self.outputs);
        let mut size =
            self.intercept.as_ref().map_or(0.0, |b| b.mass * dot(intercepts, intercepts));
        for c in 0..self.outputs {
            let column = weights[c..].iter().step_by(self.outputs);
            size += column.zip(&self.diagonal).map(|(x, unit)| unit * x * x).sum::<f64>();
        }
        size.sqrt()
    }
}

/// The weighted covariance of about as many rows as cost one or two passes. Each is drawn with a
/// chance in proportion to its weight, since rows far from a decision boundary hardly count.
fn sampled_covariance(
    x: &Matrix,
    moments: &Moments,
    weights: RowWeights,
    center: bool,
) -> Array2<f64> {
    let (n, p) = (x.rows(), x.columns());
    let wanted = (12 * p).max(2000).max(n / (8 + p / 4)) as f64;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let (mut rows, mut kept) = (Vec::new(), Vec::new());
    // A row is drawn when the running sum of chances passes the next mark.
    let mut to_next_mark = 0.0;
    let least = if n as f64 <= wanted { 0.0 } else { weights.total / wanted };
    for (i, &weight) in weights.values.unwrap_or_default().iter().enumerate() {
        if weight < least {
            to_next_mark -= weight;
            if to_next_mark >= 0.0 {
                continue;
            }
            // Uneven marks cannot fall in step with rows that repeat a pattern.
            to_next_mark += least * rng.random_range(0.5..1.5);
        }
        rows.push(i);
        kept.push(weight.max(least));
    }
    let weights = RowWeights::of(&kept);
    Covariance::of_sample(x, moments, (&rows, weights), center).xx
}
