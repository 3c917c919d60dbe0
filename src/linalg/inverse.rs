//! The inverse of a Gram matrix, kept as a triangular factor.

use ndarray::Array2;

use super::{Cholesky, PivotedQr};

/// (AᵀA + α·I)⁻¹ on the columns of A that count, and zero on the others.
pub(crate) struct GramInverse {
    /// Of the matrix of `columns`, each multiplied by its scale.
    factor: Cholesky,
    columns: Vec<usize>,
    scales: Vec<f64>,
    /// By about this factor a solution magnifies rounding errors.
    pub condition: f64,
}

impl GramInverse {
    /// From AᵀA, without its zero columns. `None` if that would lose more than `digits`, or if
    /// some combination of columns is as small as their `noise`.
    pub fn of_gram(gram: &Array2<f64>, alpha: f64, noise: &[f64], digits: i32) -> Option<Self> {
        let columns: Vec<usize> = (0..gram.nrows()).filter(|&j| gram[[j, j]] > 0.0).collect();
        // On a unit diagonal the condition no longer depends on the columns' units.
        let scales: Vec<f64> =
            columns.iter().map(|&j| (gram[[j, j]] + alpha).sqrt().recip()).collect();
        let factor = Cholesky::of_entries(columns.len(), |i, j| match i == j {
            true => 1.0,
            false => gram[[columns[i], columns[j]]] * scales[i] * scales[j],
        })?;
        let noisiest =
            columns.iter().zip(&scales).map(|(&j, scale)| (2.0 * noise[j] * scale).powi(2));
        let smallest = factor.smallest_eigenvalue();
        let is_sound = smallest >= noisiest.fold(0.1_f64.powi(digits), f64::max);
        is_sound.then(|| Self { factor, columns, scales, condition: smallest.recip() })
    }

    /// From the basis of a factorisation of A, for α = 0.
    pub fn of_qr(qr: &PivotedQr) -> Self {
        Self {
            factor: Cholesky::from_upper(qr.factor.clone()),
            columns: qr.basis.clone(),
            scales: vec![1.0; qr.basis.len()],
            condition: f64::INFINITY,
        }
    }

    /// The columns that count.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The inverse times `b`.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut solved = self.gather(b);
        self.factor.solve(&mut solved);
        let mut x = vec![0.0; b.len()];
        for ((&j, scale), value) in self.columns.iter().zip(&self.scales).zip(solved) {
            x[j] = scale * value;
        }
        x
    }

    /// The T for which TTᵀ is the inverse, if every column counts.
    pub fn root(&self) -> Array2<f64> {
        let mut root = Array2::zeros([self.columns.len(); 2]);
        for c in 0..self.columns.len() {
            let mut unit = vec![0.0; c + 1];
            unit[c] = 1.0;
            self.factor.solve_upper(&mut unit);
            (unit.iter().enumerate())
                .for_each(|(i, value)| root[[self.columns[i], c]] = self.scales[i] * value);
        }
        root
    }

    /// T⁻¹·`w`.
    pub fn undo_root(&self, w: &[f64]) -> Vec<f64> {
        let unscaled: Vec<f64> =
            self.columns.iter().zip(&self.scales).map(|(&j, scale)| w[j] / scale).collect();
        self.factor.times_upper(&unscaled)
    }

    fn gather(&self, b: &[f64]) -> Vec<f64> {
        self.columns.iter().zip(&self.scales).map(|(&j, scale)| scale * b[j]).collect()
    }
}
