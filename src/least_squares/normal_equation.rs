//! Solves (XᵀX/n + α·I)·w = Xᵀy/n, for centred X and y, by the cheapest route that is accurate.

use ndarray::{Array2, Axis, aview1, s};

use super::minimum_norm::minimum_norm;
use crate::error::Result;
use crate::kernel::{add_scaled, dot};
use crate::linalg::{Cholesky, ConjugateGradient};
use crate::loss::Squared;
use crate::matrix::{Centered, Covariance, Matrix, RowWeights};
use crate::model::{Coefficients, Linear};
use crate::optimizer::{Factorization, Objective, Optimizer, Report, Tolerance};
use crate::prior::QuadraticPrior;

/// The closed form for a linear model under squared loss, with no prior or an L2 one.
///
/// | input | route | cost |
/// |---|---|---|
/// | tall | Cholesky of the p × p Gram matrix | one pass, n·p² |
/// | wide, dense | Cholesky of the n × n Gram matrix of rows | a copy of x, n²·p |
/// | ill-conditioned or rank-deficient | QR with pivoting | several times that |
/// | sparse, over 2,048 columns | conjugate gradients | one pass a step |
///
/// [`Report::stop`] names the route that was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NormalEquation;

impl NormalEquation {
    /// The optimizer, which has no settings.
    pub fn new() -> Self {
        Self
    }
}

impl<P: QuadraticPrior> Optimizer<f64, Linear, Squared, P> for NormalEquation {
    fn minimize(
        &self,
        objective: &Objective<f64, Linear, Squared, P>,
        params: &mut Coefficients,
    ) -> Result<Report> {
        let (problem, x) = (&objective.penalty_only(), objective.data.input());
        match x.is_sparse() {
            true if x.columns() > 2048 => by_conjugate_gradients(problem, params),
            false if x.columns() > x.rows() => by_rows(problem, params),
            _ => by_columns(problem, params),
        }
    }
}

type Problem<'a> = Objective<'a, f64, Linear, Squared, ()>;

fn by_columns(problem: &Problem, params: &mut Coefficients) -> Result<Report> {
    let (data, alpha, center) = (problem.data, problem.penalty.l2, problem.model.fit_intercept);
    let (x, y, weights) = (data.input(), data.targets(), data.row_weights());
    let summary = Covariance::of(x, Some(y), weights, center)?;
    let (moments, noise) = (summary.moments.clone(), summary.moments.noise(x));

    let (method, (w, rank)) = match solve_gram(summary.xx, alpha, summary.xy.clone(), &noise) {
        Some(solution) => (Factorization::Cholesky, solution),
        None => {
            let x = Centered { x, weights, moments, center };
            let factor = x.triangular_factor(Some(&x.target(y)?.centered));
            let columns = factor.slice(s![.., ..-1]).reversed_axes();
            let (columns, y) = (columns.as_standard_layout(), factor.slice(s![.., -1]));
            let solution = minimum_norm(columns.into_owned(), y.to_vec(), &noise, alpha)?;
            (Factorization::Qr, solution)
        }
    };
    let loss = match method {
        Factorization::Cholesky => 0.5 * (summary.yy - dot(&w, &summary.xy) - alpha * dot(&w, &w)),
        _ => f64::NAN,
    };
    *params = Coefficients::through_means(w, &summary.moments, summary.y_mean);
    let value = problem.value_near(params, loss, 0.5 * summary.yy)?;
    Ok(report(problem, method, value, rank))
}

/// With more columns than rows, w = Aᵀu where (AAᵀ + α·I)·u = b: a smaller system.
fn by_rows(problem: &Problem, params: &mut Coefficients) -> Result<Report> {
    let (data, alpha, center) = (problem.data, problem.penalty.l2, problem.model.fit_intercept);
    let x = Centered::new(data.input(), data.row_weights(), center)?;
    let (y, noise) = (x.target(data.targets())?, x.moments.noise(x.x));
    let mut scales = Vec::new();
    x.weights.scales(0..x.x.rows(), &mut scales);
    let b: Vec<f64> = y.centered.iter().zip(&scales).map(|(y, scale)| y * scale).collect();
    let columns = x.dense_columns(&Vec::from_iter(0..x.x.columns()));

    let transposed = Matrix::dense(columns.view());
    let dual = Covariance::of(&transposed, None, RowWeights::UNSCALED, false).ok();
    let dual = dual.and_then(|Covariance { xx: mut gram, .. }| {
        // Centring leaves AAᵀ singular along the scales. b has no part there, so fill it in.
        let (fill, scales) = (gram.diag().sum() / b.len() as f64, aview1(&scales));
        if center {
            gram += &(&scales.insert_axis(Axis(1)) * &scales * fill);
        }
        let worst = noise.iter().fold(0.0, |worst, &noise| noise.max(worst));
        solve_gram(gram, alpha, b.clone(), (&scales * worst).as_slice()?)
    });
    let (method, (w, rank)) = match dual {
        Some((u, rank)) => {
            let w = transposed.times(aview1(&u).insert_axis(Axis(1)))?;
            let rank = rank.saturating_sub(usize::from(center));
            (Factorization::Cholesky, (w.into_iter().collect(), rank))
        }
        None => (Factorization::Qr, minimum_norm(columns, b, &noise, alpha)?),
    };
    *params = Coefficients::through_means(w, &x.moments, y.mean);
    Ok(report(problem, method, problem.value(params)?, rank))
}

fn report(problem: &Problem, method: Factorization, value: f64, rank: usize) -> Report {
    let mut report = problem.solved(method, value);
    report.rank = problem.penalty.is_zero().then_some(rank);
    report
}

/// Solves (gram + α·I)·w = b and counts the non-zero columns, unless that would lose more than six
/// digits, or some combination of columns is as small as their `noise`.
fn solve_gram(
    mut gram: Array2<f64>,
    alpha: f64,
    mut b: Vec<f64>,
    noise: &[f64],
) -> Option<(Vec<f64>, usize)> {
    // On a unit diagonal the condition no longer depends on the columns' units.
    let scale = |&d: &f64| {
        if d > 0.0 { (d + alpha).sqrt().recip() } else { 0.0 }
    };
    let scales: Vec<f64> = gram.diag().iter().map(scale).collect();
    for (i, mut row) in gram.rows_mut().into_iter().enumerate() {
        row.zip_mut_with(&aview1(&scales), |entry, scale| *entry *= scale * scales[i]);
        row[i] = 1.0;
    }
    let cholesky = Cholesky::new(gram.view())?;
    let noisiest = noise.iter().zip(&scales).map(|(noise, scale)| (2.0 * noise * scale).powi(2));
    if cholesky.smallest_eigenvalue() < noisiest.fold(1e-6, f64::max) {
        return None;
    }
    let rescale = |v: &mut [f64]| v.iter_mut().zip(&scales).for_each(|(v, scale)| *v *= scale);
    rescale(&mut b);
    cholesky.solve(&mut b);
    rescale(&mut b);
    Some((b, scales.iter().filter(|&&scale| scale > 0.0).count()))
}

fn by_conjugate_gradients(problem: &Problem, params: &mut Coefficients) -> Result<Report> {
    let (data, alpha) = (problem.data, problem.penalty.l2);
    let x = Centered::new(data.input(), data.row_weights(), problem.model.fit_intercept)?;
    let y = x.target(data.targets())?;
    let mut monitor = problem.monitor(Tolerance {
        solver: "sparse least squares",
        tolerance: 1e-10,
        max_iterations: 20_000,
        remedy: "add or strengthen an L2 prior, or bring the columns to one scale",
    });
    let product = |v: &[f64], y: Option<&[f64]>| {
        let (product, _) = x.normal_product(aview1(v).insert_axis(Axis(1)), y);
        let mut product: Vec<f64> = product.into_iter().collect();
        add_scaled(alpha, v, &mut product);
        product
    };

    let unit = |variance: &f64| {
        if *variance > 0.0 { (variance + alpha).recip() } else { 0.0 }
    };
    let units: Vec<f64> = x.moments.variances.iter().map(unit).collect();
    // Rescaling would change which solution is the shortest, so it needs a unique one.
    let scales = if alpha > 0.0 { units.clone() } else { vec![1.0; units.len()] };
    let gradient = product(&vec![0.0; units.len()], Some(&y.centered));
    let mut solver = ConjugateGradient::new(gradient.iter().map(|g| -g).collect(), scales);
    let mut value = 0.5 * y.variance;
    let stop = loop {
        let decrease = solver.step(|v| product(v, None));
        value = (value - decrease.unwrap_or(0.0)).max(0.0);
        let moves = solver.residual.iter().zip(&units).map(|(r, unit)| r * r * unit);
        let error = (moves.fold(0.0, f64::max) / y.variance.max(f64::MIN_POSITIVE)).sqrt();
        match monitor.after_iteration(value, error)? {
            Some(stop) => break stop,
            None if decrease.is_none() => return Err(monitor.failure(error)),
            None => {}
        }
    };
    *params = Coefficients::through_means(solver.solution, &x.moments, y.mean);
    Ok(monitor.report(stop, problem.value(params)?))
}
