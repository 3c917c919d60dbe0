//! Least squares by orthogonal factorisation, at any rank.

use ndarray::{Array2, aview1, s};

use crate::error::{Error, Result};
use crate::kernel::dot;
use crate::linalg::{Cholesky, PivotedQr, row, solve_upper};
use crate::matrix::Matrix;

/// The shortest w that minimises ‖A·w − b‖² + α·‖w‖², and the rank of A, whose columns are the
/// rows of `columns` and hold errors of norm `noise`.
///
/// With A = Q·R·[I T], the fit depends only on u = [I T]·w. The shortest w that gives u is
/// [I T]ᵀ·S⁻¹u, where S = I + TTᵀ, and its squared length is uᵀS⁻¹u.
pub(super) fn minimum_norm(
    columns: Array2<f64>,
    b: Vec<f64>,
    noise: &[f64],
    alpha: f64,
) -> Result<(Vec<f64>, usize)> {
    let mut w = vec![0.0; columns.nrows()];
    let qr = PivotedQr::new(columns, b, noise);
    let rank = qr.basis.len();
    if rank == 0 {
        return Ok((w, 0));
    }
    let t = qr.combinations.view();
    let spread = Matrix::dense(t).transposed_times(t) + Array2::<f64>::eye(rank);
    let spread = Cholesky::new(spread.view()).ok_or(Error::Factorization {
        name: "Cholesky factorisation",
        rows: rank,
        columns: rank,
    })?;

    let mut u = qr.projection.clone();
    if alpha > 0.0 {
        u = shrunk(&qr, &spread, alpha);
    } else {
        solve_upper(&qr.factor, &mut u);
    }
    spread.solve(&mut u);
    (qr.basis.iter().zip(&u)).for_each(|(&j, &u)| w[j] = u);
    (qr.dependent.iter().enumerate()).for_each(|(i, &j)| w[j] = dot(row(&qr.combinations, i), &u));
    Ok((w, rank))
}

/// The u that minimises ‖R·u − Qᵀb‖² + α·‖L⁻¹u‖², where S = LLᵀ: least squares on the two stacked.
fn shrunk(qr: &PivotedQr, spread: &Cholesky, alpha: f64) -> Vec<f64> {
    let rank = qr.basis.len();
    let mut columns = Array2::zeros((rank, 2 * rank));
    columns.slice_mut(s![.., ..rank]).assign(&qr.factor.t());
    for j in 0..rank {
        let mut column = vec![0.0; rank];
        column[j] = alpha.sqrt();
        spread.solve_lower(&mut column);
        columns.slice_mut(s![j, rank..]).assign(&aview1(&column));
    }
    let b = [qr.projection.clone(), vec![0.0; rank]].concat();
    let mut stacked = PivotedQr::new(columns, b, &vec![0.0; rank]);
    solve_upper(&stacked.factor, &mut stacked.projection);
    let mut u = vec![0.0; rank];
    (stacked.basis.iter().zip(stacked.projection)).for_each(|(&j, value)| u[j] = value);
    u
}
