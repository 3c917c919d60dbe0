//! Householder QR with column pivoting (Businger and Golub, 1965) that knows each column's noise.
//!
//! Library routines call a column dependent when it is small beside the largest one, which makes
//! the rank depend on units. Here it is dependent when what remains of it could be rounding error,
//! in itself or in the columns that explain it.

use ndarray::{Array2, aview1, s};
use rayon::prelude::*;

use super::cholesky::solve_upper;
use crate::kernel::{add_scaled, dot};

/// A = Q·R·[I T], with the columns of A ordered as `basis`, then `dependent`.
pub(crate) struct PivotedQr {
    pub basis: Vec<usize>,
    pub dependent: Vec<usize>,
    /// R, upper triangular.
    pub factor: Array2<f64>,
    /// Tᵀ: row j writes `dependent[j]` as a combination of the basis.
    pub combinations: Array2<f64>,
    /// Qᵀb for each right-hand side b.
    pub projections: Vec<Vec<f64>>,
}

struct Column<'a> {
    index: usize,
    values: &'a mut [f64],
    /// The squared norm of the part that the basis does not explain.
    remainder: f64,
}

impl PivotedQr {
    /// Factorises the matrix whose columns are the rows of `columns`, with some right-hand sides.
    /// `noise[j]` is the norm of the error that column j may hold.
    pub fn new(mut columns: Array2<f64>, mut each_b: Vec<Vec<f64>>, noise: &[f64]) -> Self {
        let (count, length) = columns.dim();
        let values = columns.as_slice_mut().expect("the matrix is row-major");
        let mut waiting: Vec<Column> = (values.chunks_mut(length).enumerate())
            .map(|(index, values)| Column { index, remainder: dot(values, values), values })
            .collect();
        let mut factor = Array2::zeros([count.min(length); 2]);
        let (mut basis, mut dependent, mut combinations) = (Vec::new(), Vec::new(), Vec::new());

        let by_remainder = |a: &Column, b: &Column| a.remainder.total_cmp(&b.remainder);
        waiting.sort_by(by_remainder);
        while let Some(column) = waiting.pop() {
            let rank = basis.len();
            let mut combination = column.values[..rank].to_vec();
            solve_upper(&factor, &mut combination);
            let inherited = (0..rank).map(|i| combination[i] * noise[basis[i]]);
            let explicable = inherited.chain([noise[column.index]]).map(|e: f64| e * e);
            let explicable: f64 = explicable.sum();
            if column.remainder <= explicable {
                dependent.push(column.index);
                combinations.push(clear_combination(&factor, &column.values[..rank], explicable));
                continue;
            }
            let (explained, reflector) = column.values.split_at_mut(rank);
            factor.slice_mut(s![..rank, rank]).assign(&aview1(explained));
            factor[[rank, rank]] = make_reflector(reflector, column.remainder.sqrt());
            basis.push(column.index);
            each_b.iter_mut().for_each(|b| reflect(reflector, &mut b[rank..]));
            reflect_all(reflector, &mut waiting);
            waiting.sort_by(by_remainder);
        }

        let rank = basis.len();
        let entry = |(j, i): (usize, usize)| combinations[j].get(i).copied().unwrap_or(0.0);
        each_b.iter_mut().for_each(|b| b.truncate(rank));
        Self {
            factor: factor.slice_move(s![..rank, ..rank]),
            combinations: Array2::from_shape_fn((dependent.len(), rank), entry),
            projections: each_b,
            basis,
            dependent,
        }
    }

    /// For each right-hand side, the least-squares coefficients of the basis alone.
    pub fn basis_solutions(&self) -> Vec<Vec<f64>> {
        let mut solutions = self.projections.clone();
        solutions.iter_mut().for_each(|u| solve_upper(&self.factor, u));
        solutions
    }
}

/// R⁻¹·`projection` without the terms whose square is within `noise`. Rounding would otherwise tie
/// a large column to a far smaller one that has nothing to do with it.
fn clear_combination(factor: &Array2<f64>, projection: &[f64], noise: f64) -> Vec<f64> {
    let mut x = projection.to_vec();
    for i in (0..x.len()).rev() {
        let row = &super::row(factor, i)[..x.len()];
        let rest = x[i] - dot(&row[i + 1..], &x[i + 1..]);
        x[i] = if rest * rest > noise { rest / row[i] } else { 0.0 };
    }
    x
}

/// Turns x into the v for which I − vvᵀ maps x onto the first axis, and returns where it lands.
fn make_reflector(x: &mut [f64], norm: f64) -> f64 {
    let diagonal = -norm.copysign(x[0]);
    x[0] -= diagonal;
    let scale = (norm.sqrt() * x[0].abs().sqrt()).recip();
    x.iter_mut().for_each(|x| *x *= scale);
    diagonal
}

fn reflect(reflector: &[f64], x: &mut [f64]) {
    add_scaled(-dot(reflector, x), reflector, x);
}

fn reflect_all(reflector: &[f64], columns: &mut [Column]) {
    let update = |column: &mut Column| {
        let start = column.values.len() - reflector.len();
        reflect(reflector, &mut column.values[start..]);
        // Summed afresh: subtracting from the old sum would lose the small remainders.
        column.remainder = dot(&column.values[start + 1..], &column.values[start + 1..]);
    };
    if columns.len() * reflector.len() > 1 << 18 {
        columns.par_iter_mut().for_each(update);
    } else {
        columns.iter_mut().for_each(update);
    }
}
