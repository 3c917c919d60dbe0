//! Least squares by orthogonal factorisation, at any rank.

use ndarray::{Array2, aview1, s};

use crate::error::{Error, Result};
use crate::kernel::dot;
use crate::linalg::{Cholesky, PivotedQr, row};
use crate::matrix::Matrix;

/// Finds the shortest w that minimises ‖A·w − b‖² + α·‖w‖².
///
/// With A = Q·R·[I T], the fit depends only on u = [I T]·w. The shortest w that gives u is
/// [I T]ᵀ·S⁻¹u, where S = I + TTᵀ, and its squared length is uᵀS⁻¹u.
pub(super) struct MinimumNorm {
    pub qr: PivotedQr,
    /// Of S.
    spread: Cholesky,
}

impl MinimumNorm {
    /// The columns of A are the rows of `columns`, and hold errors of norm `noise`.
    pub fn new(columns: Array2<f64>, each_b: Vec<Vec<f64>>, noise: &[f64]) -> Result<Self> {
        let qr = PivotedQr::new(columns, each_b, noise);
        let (rank, t) = (qr.basis.len(), qr.combinations.view());
        let mut spread = Array2::eye(rank);
        if !t.is_empty() {
            spread += &Matrix::dense(t).transposed_times(t);
        }
        let failure =
            Error::Factorization { name: "Cholesky factorisation", rows: rank, columns: rank };
        Ok(Self { spread: Cholesky::new(spread.view()).ok_or(failure)?, qr })
    }

    /// w for each b.
    pub fn solve(&self, alpha: f64) -> Vec<Vec<f64>> {
        let PivotedQr { basis, dependent, combinations, .. } = &self.qr;
        let each_u = match alpha > 0.0 && !basis.is_empty() {
            true => self.shrunk(alpha),
            false => self.qr.basis_solutions(),
        };
        let shortest = |mut u: Vec<f64>| {
            let mut w = vec![0.0; basis.len() + dependent.len()];
            self.spread.solve(&mut u);
            (basis.iter().zip(&u)).for_each(|(&j, &u)| w[j] = u);
            (dependent.iter().enumerate()).for_each(|(i, &j)| w[j] = dot(row(combinations, i), &u));
            w
        };
        each_u.into_iter().map(shortest).collect()
    }

    /// The u that minimises ‖R·u − Qᵀb‖² + α·‖L⁻¹u‖², where S = LLᵀ: least squares on the two stacked.
    fn shrunk(&self, alpha: f64) -> Vec<Vec<f64>> {
        let rank = self.qr.basis.len();
        let mut columns = Array2::zeros((rank, 2 * rank));
        columns.slice_mut(s![.., ..rank]).assign(&self.qr.factor.t());
        for j in 0..rank {
            let mut column = vec![0.0; rank];
            column[j] = alpha.sqrt();
            self.spread.solve_lower(&mut column);
            columns.slice_mut(s![j, rank..]).assign(&aview1(&column));
        }
        let zeros = vec![0.0; rank];
        let each_b = self.qr.projections.iter().map(|b| [&b[..], &zeros].concat());
        let stacked = PivotedQr::new(columns, each_b.collect(), &zeros);
        let in_order = |pivoted: Vec<f64>| {
            let mut u = zeros.clone();
            (stacked.basis.iter().zip(pivoted)).for_each(|(&j, value)| u[j] = value);
            u
        };
        stacked.basis_solutions().into_iter().map(in_order).collect()
    }
}
