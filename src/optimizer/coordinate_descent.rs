//! Coordinate descent for squared loss with any prior (Friedman, Hastie and Tibshirani, 2010).

use ndarray::{Axis, aview1};

use super::quadratic::{Hessian, Quadratic, beyond_rounding, coordinate_minimum};
use super::{Monitor, Objective, Optimizer, Report, Tolerance};
use crate::error::Result;
use crate::kernel::{add_scaled, dot};
use crate::linalg::row;
use crate::loss::Squared;
use crate::matrix::{Centered, Columns, Covariance};
use crate::model::{Coefficients, Linear};
use crate::prior::{Penalty, Prior};

/// Minimises over one coefficient at a time: the optimizer of the lasso and the elastic net.
///
/// A tall matrix is read once, into its Gram matrix. Of a wide or large sparse one, only a working
/// set of promising columns is copied and swept, and it grows until no other column can help.
/// Coefficients that the L1 penalty removes are exactly zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct CoordinateDescent {
    limits: Tolerance,
}

impl Default for CoordinateDescent {
    fn default() -> Self {
        Self::new()
    }
}

impl CoordinateDescent {
    /// A tolerance of 1e-10, within 1,000 iterations.
    pub fn new() -> Self {
        let limits = Tolerance::adjustable("coordinate descent", 1e-10, 1000);
        Self { limits }
    }

    /// Stops when no coefficient can move the predictions by this share of y's standard deviation.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.limits.tolerance = tolerance;
        self
    }

    /// Fails after this many iterations, each of several sweeps.
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.limits.max_iterations = max_iterations;
        self
    }
}

impl<P: Prior> Optimizer<f64, Linear, Squared, P> for CoordinateDescent {
    fn minimize(
        &self,
        objective: &Objective<f64, Linear, Squared, P>,
        params: &mut Coefficients,
    ) -> Result<Report> {
        self.limits.validate()?;
        let (objective, monitor) = (&objective.penalty_only(), objective.monitor(self.limits));
        let x = objective.data.input();
        // The Gram matrix pays if it is no larger than x and its cost is a few dozen passes.
        let p = x.columns();
        if p <= 64 || (p <= 2048 && p * p <= x.entries()) {
            on_gram_matrix(objective, monitor, params)
        } else {
            on_working_sets(objective, monitor, params)
        }
    }
}

type Problem<'a> = Objective<'a, f64, Linear, Squared, ()>;

fn on_gram_matrix(
    problem: &Problem,
    mut monitor: Monitor,
    params: &mut Coefficients,
) -> Result<Report> {
    let summary = Covariance::of_data(problem.data, problem.model.fit_intercept)?;
    let y = &summary.targets[0];
    let gradient = y.xy.iter().map(|xy| -xy).collect();
    let start = vec![0.0; y.xy.len()];
    let mut quadratic = Quadratic::new(&summary.xx, problem.penalty, start, gradient);
    let scale = y.variance.max(f64::MIN_POSITIVE).sqrt();
    let (stop, loss) = loop {
        let error = quadratic.round(monitor.tolerance() * scale) / scale;
        let w = &quadratic.w;
        let change = (0..w.len()).map(|j| w[j] * (quadratic.slope(j) - y.xy[j]));
        let loss = 0.5 * (y.variance + change.sum::<f64>()).max(0.0);
        if let Some(stop) = monitor.after_iteration(loss + problem.penalty.value(w), error)? {
            break (stop, loss);
        }
    };
    *params =
        Coefficients::through_means([(&quadratic.w[..], y.mean)].into_iter(), &summary.moments);
    Ok(monitor.report(stop, problem.value_near(params, loss, 0.5 * y.variance)?))
}

fn on_working_sets(
    problem: &Problem,
    mut monitor: Monitor,
    params: &mut Coefficients,
) -> Result<Report> {
    let (data, penalty) = (problem.data, problem.penalty);
    let x = Centered::new(data.input(), data.row_weights(), problem.model.fit_intercept)?;
    let y = x.targets(data.targets())?.remove(0);
    let curvatures = &x.moments.variances;
    let slopes_at = |w: &[f64]| {
        let (slopes, squares) = x.normal_product(aview1(w).insert_axis(Axis(1)), Some(&y.centered));
        (slopes.into_raw_vec_and_offset().0, 0.5 * squares + penalty.value(w))
    };
    let largest_move = |w: &[f64], slopes: &[f64]| {
        let (mut largest, mut size) = (0.0f64, 0.0);
        for ((&w, &slope), &curvature) in w.iter().zip(slopes).zip(curvatures) {
            let step = coordinate_minimum(penalty, w, slope, curvature) - w;
            largest = largest.max(step * step * (curvature + penalty.l2));
            size += w * w * curvature;
        }
        beyond_rounding(largest.sqrt(), size.sqrt())
    };

    let scale = y.variance.max(f64::MIN_POSITIVE).sqrt();
    let mut w = vec![0.0; curvatures.len()];
    let (mut slopes, _) = slopes_at(&w);
    let mut value;
    let mut error = largest_move(&w, &slopes);
    let stop = loop {
        let (chosen, complete) = working_set(&w, &slopes, curvatures, penalty);
        let pick = |values: &[f64]| chosen.iter().map(|&j| values[j]).collect::<Vec<_>>();
        let hessian = WorkingSet {
            columns: x.columns(&chosen),
            rows: x.x.rows(),
            offsets: pick(&x.moments.offsets),
            curvatures: pick(curvatures),
        };
        let mut quadratic = Quadratic::new(&hessian, penalty, pick(&w), pick(&slopes));
        // A set that leaves out useful columns is not worth solving exactly.
        let share = if complete { 1e-4 } else { 0.1 };
        let tolerance = (share * error).max(0.5 * monitor.tolerance() * scale);
        for _ in 0..50 {
            if quadratic.round(tolerance) <= tolerance {
                break;
            }
        }
        (chosen.iter().zip(quadratic.w)).for_each(|(&j, value)| w[j] = value);
        (slopes, value) = slopes_at(&w);
        error = largest_move(&w, &slopes);
        if let Some(stop) = monitor.after_iteration(value, error / scale)? {
            break stop;
        }
    };
    *params = Coefficients::through_means([(&w[..], y.mean)].into_iter(), &x.moments);
    Ok(monitor.report(stop, value))
}

/// The non-zero coefficients and as many others again, those closest to leaving zero; and whether
/// that includes every one that would.
fn working_set(
    w: &[f64],
    slopes: &[f64],
    curvatures: &[f64],
    penalty: Penalty,
) -> (Vec<usize>, bool) {
    let usable = (0..w.len()).filter(|&j| curvatures[j] > 0.0);
    let (mut chosen, others): (Vec<usize>, Vec<usize>) = usable.partition(|&j| w[j] != 0.0);
    let urge = |j: usize| ((slopes[j].abs() - penalty.l1) / curvatures[j].sqrt(), j);
    let mut others: Vec<(f64, usize)> = others.into_iter().map(urge).collect();
    let (room, mut complete) = (chosen.len().max(100), true);
    if room < others.len() {
        let (_, best_left_out, _) = others.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0));
        complete = best_left_out.0 <= 0.0;
        others.truncate(room);
    }
    chosen.extend(others.iter().map(|&(_, j)| j));
    chosen.sort_unstable();
    (chosen, complete)
}

/// AᵀA for some columns A of the centred matrix. The image of v is A·v; for sparse columns, which
/// are not centred, a last entry holds the mean that it would have lost.
struct WorkingSet {
    columns: Columns,
    rows: usize,
    offsets: Vec<f64>,
    curvatures: Vec<f64>,
}

impl Hessian for WorkingSet {
    fn diagonal(&self, j: usize) -> f64 {
        self.curvatures[j]
    }

    fn empty_image(&self) -> Vec<f64> {
        vec![0.0; self.rows + 1]
    }

    fn push(&self, j: usize, amount: f64, image: &mut [f64]) {
        match &self.columns {
            Columns::Dense(columns) => add_scaled(amount, row(columns, j), &mut image[..self.rows]),
            Columns::Sparse(columns) => {
                columns[j].iter().for_each(|&(i, x)| image[i] += amount * x);
                image[self.rows] += amount * self.offsets[j];
            }
        }
    }

    fn pull(&self, j: usize, image: &[f64]) -> f64 {
        match &self.columns {
            Columns::Dense(columns) => dot(row(columns, j), &image[..self.rows]),
            Columns::Sparse(columns) => {
                let product: f64 = columns[j].iter().map(|&(i, x)| x * image[i]).sum();
                product - self.offsets[j] * image[self.rows]
            }
        }
    }
}
