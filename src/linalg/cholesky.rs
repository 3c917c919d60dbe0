//! Solving with a symmetric positive definite matrix.

use ndarray::{Array2, ArrayView2};

use super::{backend, row};
use crate::kernel::{add_scaled, dot, filled_by_bands};

/// A = UᵀU, with U upper triangular.
#[derive(Clone, Debug)]
pub(crate) struct Cholesky {
    upper: Array2<f64>,
}

impl Cholesky {
    /// `None` unless `a` is positive definite.
    pub fn new(a: ArrayView2<f64>) -> Option<Self> {
        Self::of_entries(a.nrows(), |i, j| a[[i, j]])
    }

    /// The same of the matrix with this `entry` in row i and column j, for j from i on.
    pub fn of_entries(side: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Option<Self> {
        let upper = filled_by_bands(side, |first, band| {
            for (i, row) in (first..).zip(band.chunks_mut(side)) {
                (i..side).for_each(|j| row[j] = entry(i, j));
            }
        });
        Some(Self { upper: if side == 0 { upper } else { backend::cholesky(upper)? } })
    }

    /// From a U that was found some other way.
    pub fn from_upper(upper: Array2<f64>) -> Self {
        Self { upper }
    }

    pub fn upper(&self) -> &Array2<f64> {
        &self.upper
    }

    /// x ← A⁻¹x.
    pub fn solve(&self, x: &mut [f64]) {
        self.solve_lower(x);
        solve_upper(&self.upper, x);
    }

    /// x ← U⁻¹x. Entries past the end of x are taken to be zero.
    pub fn solve_upper(&self, x: &mut [f64]) {
        solve_upper(&self.upper, x);
    }

    /// U·x.
    pub fn times_upper(&self, x: &[f64]) -> Vec<f64> {
        (0..x.len()).map(|i| dot(&row(&self.upper, i)[i..], &x[i..])).collect()
    }

    /// x ← U⁻ᵀx.
    pub fn solve_lower(&self, x: &mut [f64]) {
        for i in 0..x.len() {
            let row = row(&self.upper, i);
            x[i] /= row[i];
            add_scaled(-x[i], &row[i + 1..], &mut x[i + 1..]);
        }
    }

    /// The smallest eigenvalue of A, overestimated by a small factor at most: inverse iteration.
    pub fn smallest_eigenvalue(&self) -> f64 {
        // An irregular start, so that no symmetry of A makes it orthogonal to the answer.
        let start = |i: usize| ((i + 1) as f64).powi(2).sin();
        let mut x: Vec<f64> = (0..self.upper.nrows()).map(start).collect();
        for _ in 0..4 {
            let norm = dot(&x, &x).sqrt();
            x.iter_mut().for_each(|x| *x /= norm);
            self.solve(&mut x);
        }
        dot(&x, &x).sqrt().recip()
    }
}

/// x ← U⁻¹x, where U is the leading triangle of `upper` that is as long as x.
pub(super) fn solve_upper(upper: &Array2<f64>, x: &mut [f64]) {
    for i in (0..x.len()).rev() {
        let row = &row(upper, i)[..x.len()];
        x[i] = (x[i] - dot(&row[i + 1..], &x[i + 1..])) / row[i];
    }
}
