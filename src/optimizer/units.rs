//! One block of a preconditioner: the curvature of one score's weights and intercept.

use ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Sampling;
use super::quadratic::Quadratic;
use crate::error::Result;
use crate::kernel::dot;
use crate::linalg::{Cholesky, row};
use crate::matrix::{Covariance, Matrix, Moments, RowWeights};
use crate::model::LinearShape;
use crate::prior::Penalty;

#[derive(Clone, Debug)]
pub(super) struct Units {
    diagonal: Vec<f64>,
    /// The whole matrix and its factor, if they are affordable.
    matrix: Option<Array2<f64>>,
    factor: Option<Cholesky>,
    intercept: Option<Intercept>,
}

/// A last parameter b, whose step counts as mass·(Δb + means·Δw)².
#[derive(Clone, Debug)]
struct Intercept {
    means: Vec<f64>,
    mass: f64,
}

impl Units {
    pub fn diagonal(diagonal: Vec<f64>) -> Self {
        Self { diagonal, matrix: None, factor: None, intercept: None }
    }

    pub fn affords_whole(x: &Matrix) -> bool {
        let p = x.columns();
        p <= 256 || (p <= 2048 && p * p <= 8 * x.entries())
    }

    /// The cost of a whole matrix, in passes over x, if that is too many to spend on a guess.
    pub fn dear_passes(x: &Matrix) -> Option<usize> {
        let (n, p) = (x.rows(), x.columns());
        let passes =
            (p.saturating_mul(p)).saturating_mul(n.min(12 * p) + p) / (16 * x.entries().max(1));
        (p > 256 && Self::affords_whole(x) && passes > 50).then_some(passes)
    }

    /// The covariance of x, its rows weighted by `curvatures`, plus `l2`.
    pub fn linear(
        x: &Matrix,
        curvatures: &[f64],
        l2: f64,
        shape: &LinearShape,
        sampling: Sampling,
    ) -> Result<Self> {
        let (weights, center) = (RowWeights::of(curvatures), shape.center);
        let (moments, covariance) = if sampling == Sampling::Every {
            Covariance::of(x, &[], weights, center).map(|whole| (whole.moments, Some(whole.xx)))?
        } else {
            let moments = Moments::of(x, weights, center)?;
            // About as many rows as cost one or two passes.
            let usual = (12 * x.columns()).max(2000).max(x.rows() / (8 + x.columns() / 4));
            let wanted = if sampling == Sampling::Few { usual / 4 } else { usual };
            let sampled = (sampling != Sampling::None && Self::affords_whole(x))
                .then(|| sampled_covariance(x, &moments, (weights, wanted), center));
            (moments, sampled)
        };
        let means = center.then(|| moments.means_from(shape.origin.as_ref()));
        Ok(Self::of_moments(weights.total, (means, &moments.variances), covariance, l2))
    }

    /// The same from the `mass` of the curvatures and what they weight. There are `means` if there
    /// is an intercept.
    pub fn of_moments(
        mass: f64,
        (means, variances): (Option<Vec<f64>>, &[f64]),
        covariance: Option<Array2<f64>>,
        l2: f64,
    ) -> Self {
        // A constant column has no gradient, so any unit will do.
        let unit = |variance: &f64| Some(mass * variance + l2).filter(|&d| d > 0.0).unwrap_or(1.0);
        let mut diagonal: Vec<f64> = variances.iter().map(unit).collect();
        let whole = covariance.and_then(|covariance| {
            let mut matrix = covariance * mass;
            for (j, exact) in diagonal.iter_mut().enumerate() {
                // A sample can miss a rare column. The excess keeps duplicate columns solvable.
                *exact = (matrix[[j, j]] + l2).max(0.5 * *exact) * (1.0 + 1e-10);
                matrix[[j, j]] = *exact;
            }
            Cholesky::new(matrix.view()).map(|factor| (matrix, factor))
        });
        let (matrix, factor) = whole.unzip();
        Self { diagonal, matrix, factor, intercept: means.map(|means| Intercept { means, mass }) }
    }

    /// A Hessian of all the parameters, with the least excess that makes duplicate columns solvable.
    pub fn whole(mut matrix: Array2<f64>) -> Self {
        let diagonal = Vec::from_iter(matrix.diag().iter().map(|&d| if d > 0.0 { d } else { 1.0 }));
        let factor = [1e-12, 1e-9, 1e-6].into_iter().find_map(|excess| {
            matrix
                .diag_mut()
                .iter_mut()
                .zip(&diagonal)
                .for_each(|(to, d)| *to = d * (1.0 + excess));
            Cholesky::new(matrix.view())
        });
        Self { diagonal, matrix: factor.is_some().then_some(matrix), factor, intercept: None }
    }

    /// Frees what only a step under an L1 penalty needs.
    pub fn smooth_only(self) -> Self {
        Self { matrix: None, ..self }
    }

    /// The curvature along parameter `j` alone.
    pub fn curvature(&self, j: usize) -> f64 {
        let (means, mass) = self.intercept.as_ref().map_or((&[][..], 1.0), |b| (&b.means, b.mass));
        self.diagonal
            .get(j)
            .map_or(mass, |d| d + mass * means.get(j).map_or(0.0, |mean| mean * mean))
    }

    pub fn squared_size<'a>(&self, mut x: impl Iterator<Item = &'a f64>) -> f64 {
        let of_weights: f64 = self.diagonal.iter().zip(&mut x).map(|(unit, x)| unit * x * x).sum();
        of_weights + self.intercept.as_ref().zip(x.next()).map_or(0.0, |(b, x)| b.mass * x * x)
    }

    /// As [`Preconditioner::step`](super::Preconditioner::step).
    pub fn step(
        &self,
        (x, g): (&[f64], &[f64]),
        rate: f64,
        (l1, penalized): (f64, usize),
        step: &mut [f64],
    ) -> f64 {
        let p = self.diagonal.len();
        let (d, b_step) = step.split_at_mut(p);
        match &self.intercept {
            Some(b) => (d.iter_mut().zip(g).zip(&b.means))
                .for_each(|((d, own), mean)| *d = rate * (own - mean * g[p])),
            None => d.iter_mut().zip(g).for_each(|(d, g)| *d = rate * g),
        }
        let mut length = match l1 > 0.0 {
            true => self.proximal_step(&x[..p], d, rate * l1, penalized),
            false => self.smooth_step(d),
        };
        b_step.fill(0.0);
        if let Some(Intercept { means, mass }) = &self.intercept {
            let centred = -rate * g[p] / mass;
            b_step[0] = centred - dot(means, d);
            length += mass * centred * centred;
        }
        length
    }

    /// Turns g into d = −M⁻¹g, and returns dᵀMd.
    fn smooth_step(&self, g: &mut [f64]) -> f64 {
        let Some(factor) = &self.factor else {
            let divide = |(g, unit): (&mut f64, &f64)| {
                *g /= -unit;
                unit * *g * *g
            };
            return g.iter_mut().zip(&self.diagonal).map(divide).sum();
        };
        g.iter_mut().for_each(|g| *g = -*g);
        factor.solve_lower(g);
        let length = dot(g, g);
        factor.solve_upper(g);
        length
    }

    /// The same under an L1 penalty on w + d: a soft threshold if M is diagonal, else a small lasso.
    fn proximal_step(&self, w: &[f64], g: &mut [f64], l1: f64, penalized: usize) -> f64 {
        let penalty = Penalty { l1, l2: 0.0 };
        let Some(matrix) = &self.matrix else {
            let mut length = 0.0;
            for (j, (g, unit)) in g.iter_mut().zip(&self.diagonal).enumerate() {
                let reach = if j < penalized { unit.recip() } else { 0.0 };
                *g = penalty.proximal(w[j] - *g / unit, reach) - w[j];
                length += unit * *g * *g;
            }
            return length;
        };
        let view = matrix.view();
        let mut lasso =
            Quadratic::new(&view, penalty, w.to_vec(), g.to_vec()).penalizing(penalized);
        let tolerance = 1e-6 * lasso.round(f64::INFINITY);
        (g.iter_mut().zip(lasso.solve(tolerance)).zip(w))
            .for_each(|((d, new), old)| *d = new - old);
        let moved = g.iter().enumerate().filter(|(_, d)| **d != 0.0);
        moved.map(|(j, d)| d * dot(row(matrix, j), g)).sum()
    }
}

/// The weighted covariance of about `wanted` rows. Each is drawn with a chance in proportion to its
/// weight, since rows far from a decision boundary hardly count.
fn sampled_covariance(
    x: &Matrix,
    moments: &Moments,
    (weights, wanted): (RowWeights, usize),
    center: bool,
) -> Array2<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let (mut rows, mut kept) = (Vec::new(), Vec::new());
    // A row is drawn when the running sum of chances passes the next mark.
    let mut to_next_mark = 0.0;
    let least = if x.rows() <= wanted { 0.0 } else { weights.total / wanted as f64 };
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
    Covariance::of_sample(x, moments, (&rows, RowWeights::of(&kept)), center).xx
}
