//! Kernel density estimation.

use std::f64::consts::TAU;
use std::marker::PhantomData;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::cloud::{self, Cloud, Sum};
use crate::error::{Error, Result, consistent, require_positive};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Check, Checked, numbers, persist};
use crate::kernel::{self, Float};
use crate::loss::{Loss, NegativeLogDensity};
use crate::matrix::{AsMatrix, AsVector, Block, Data, Matrix, Pass, narrowed};
use crate::model::Model;
use crate::optimizer::{Objective, Optimizer, Progress, Report, Stop};
use crate::prior::NoPrior;

/// The widest sparse rows that are filled in and kept.
const WIDEST_SPARSE: usize = 1000;

/// A density that is the weighted mean of a Gaussian around each row.
///
/// Its only free parameter is the [`Bandwidth`], which by default follows each column's spread, so the
/// units of the columns change nothing. The fit keeps the rows.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let fit = KernelDensity::new().bandwidth(1.0).fit(&array![[0.0], [2.0]])?;
/// let logs = fit.log_density(&array![[1.0_f64], [1002.0]])?;
/// assert!((logs[0].exp() - 0.24197).abs() < 1e-5 && (logs[1] + 500_001.6).abs() < 0.1);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty or non-finite input; rows that are all the same, unless the bandwidth is given; sparse rows
/// of over 1,000 columns.
///
/// # Cost
/// A copy of x. A query takes up to n·p operations; a tree passes over the rows that together add
/// under 1e-12 of its density, which in few dimensions is most.
pub type KernelDensity = Estimator<Kernels, NegativeLogDensity, Bandwidth>;

/// The model of [`KernelDensity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernels;

/// The optimizer of [`KernelDensity`]: how the standard deviations of its Gaussians are chosen.
///
/// A fit's objective is the mean −ln p of a sample of the rows, each under the rows that differ from it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bandwidth {
    /// Scott's rule, which is near the best for one Gaussian: each column's standard deviation
    /// times n^(−1/(p + 4)).
    Scott,
    /// That, times the factor that minimises the objective. It suits data with several peaks.
    LeaveOneOut,
    /// This, in every column.
    Fixed(f64),
}

impl KernelDensity {
    /// With [`Bandwidth::Scott`].
    pub fn new() -> Self {
        Self::from_parts(Kernels, NegativeLogDensity, Bandwidth::Scott)
    }

    /// With [`Bandwidth::Fixed`].
    pub fn bandwidth(self, bandwidth: f64) -> Self {
        self.optimizer(Bandwidth::Fixed(bandwidth))
    }
}

impl Default for KernelDensity {
    fn default() -> Self {
        Self::new()
    }
}

/// The parameters of [`Kernels`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Smoothed {
    /// The rows that have weight, with close ones together once the bandwidths are known.
    #[serde(with = "numbers::matrix")]
    rows: Array2<f64>,
    #[serde(with = "numbers")]
    weights: Vec<f64>,
    #[serde(with = "numbers")]
    bandwidths: Vec<f64>,
    #[serde(skip)]
    cloud: OnceLock<Cloud>,
}

impl Smoothed {
    /// Rows in bandwidths from the first, by the same arithmetic for a query as for a point.
    fn place(&self, rows: &mut [f64]) {
        for row in rows.chunks_exact_mut(self.bandwidths.len()) {
            (row.iter_mut().zip(self.rows.row(0)).zip(&self.bandwidths))
                .for_each(|((x, first), width)| *x = (*x - first) / width);
        }
    }

    fn placed(&self) -> Array2<f64> {
        let mut points = self.rows.clone();
        self.place(points.as_slice_mut().expect("the rows are row-major"));
        points
    }

    fn set_bandwidths(&mut self, bandwidths: Vec<f64>) {
        (self.bandwidths, self.cloud) = (bandwidths, OnceLock::new());
    }

    fn sort(&mut self) {
        let mut order = Vec::from_iter(0..self.weights.len());
        cloud::sort(&self.placed(), &mut order);
        self.rows = Matrix::dense(self.rows.view()).dense_rows(None, &order);
        self.weights = order.iter().map(|&row| self.weights[row]).collect();
    }

    /// ln p of each row of `x`. Of the weight that lies exactly at a row, up to `left_out` is ignored.
    fn log_densities(&self, x: &Matrix, left_out: f64) -> Result<Array2<f64>> {
        let (p, total) = (self.bandwidths.len(), kernel::sum(&self.weights));
        x.check_width(p)?;
        let cloud = self.cloud.get_or_init(|| Cloud::new(&self.placed(), &self.weights));
        let log_volume = aview1(&self.bandwidths).ln().sum() + 0.5 * p as f64 * TAU.ln();
        let visit = |finite: &mut bool, block: &Block, out: &mut [f64]| {
            let mut queries = block.to_dense().into_owned();
            self.place(&mut queries);
            for (query, out) in queries.chunks_exact(p).zip(out) {
                let Sum { log_of_others, coincident } = cloud.sum(query);
                let ignored =
                    if log_of_others.is_finite() { coincident.min(left_out) } else { 0.0 };
                let mut logs = [log_of_others, (coincident - ignored).ln()];
                kernel::softmax_with_log_sums(&mut logs, std::slice::from_mut(out));
                *out -= (total - ignored).ln() + log_volume;
                *finite &= out.is_finite() && kernel::all_finite(query);
            }
        };
        let mut logs = Array2::zeros((x.rows(), 1));
        let (pass, out) = (
            Pass::new(x, 1).block_rows(16).work_per_entry(self.weights.len()),
            logs.as_slice_mut().expect("a new array is row-major"),
        );
        x.explain_unless(pass.fold_into(out, || true, visit, |all, other| *all &= other))
            .map(|()| logs)
    }

    /// The objective on up to `most` evenly spread rows.
    fn held_out_loss(&self, most: usize) -> Result<f64> {
        let step = ndarray::s![..;self.weights.len().div_ceil(most), ..];
        let weights = aview1(&self.weights).insert_axis(Axis(1)).slice_move(step);
        Ok(-(self.log_densities(&Matrix::dense(self.rows.slice(step)), f64::INFINITY)? * weights)
            .sum()
            / weights.sum())
    }
}

impl Model for Kernels {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    type Params = Smoothed;
    /// Each row's log density.
    type Output = Array1<f64>;

    fn initialize(&self, data: &Data) -> Result<Smoothed> {
        let (x, weight) =
            (data.input(), |row: usize| data.weights().map_or(1.0, |weights| weights[row]));
        if x.is_sparse() && x.columns() > WIDEST_SPARSE {
            return Err(Error::TooWide {
                what: "a kernel density of sparse rows",
                limit: WIDEST_SPARSE,
                remedy: "reduce them with `TruncatedSvd` first",
            });
        }
        x.check_finite()?;
        let rows = Vec::from_iter((0..x.rows()).filter(|&row| weight(row) > 0.0));
        let weights = rows.iter().map(|&row| weight(row)).collect();
        Ok(Smoothed {
            rows: x.dense_rows(None, &rows),
            weights,
            bandwidths: vec![1.0; x.columns()],
            cloud: OnceLock::new(),
        })
    }

    fn predict(&self, params: &Smoothed, x: &Matrix) -> Result<Array1<f64>> {
        Ok(params.log_densities(x, 0.0)?.remove_axis(Axis(1)))
    }
}

impl<P: NoPrior> Optimizer<f64, Kernels, NegativeLogDensity, P> for Bandwidth {
    fn minimize(
        &self,
        objective: &Objective<f64, Kernels, NegativeLogDensity, P>,
        params: &mut Smoothed,
    ) -> Result<Report> {
        let (data, p) = (objective.data, params.bandwidths.len());
        let start = match *self {
            Self::Fixed(bandwidth) => require_positive("bandwidth", bandwidth)
                .map(|()| Array1::from_elem(p, bandwidth))?,
            _ => {
                // Weights that are shares of the rows, not counts of them, say nothing of their number.
                let effective =
                    data.total_weight().powi(2) / kernel::dot(&params.weights, &params.weights);
                Array1::from(super::spread(data)?.variances).sqrt()
                    * data.total_weight().max(effective).powf(-1.0 / (p + 4) as f64)
            }
        };
        params.set_bandwidths(start.to_vec());
        params.sort();
        if *self != Self::LeaveOneOut {
            let value = params.held_out_loss(64)?;
            return Ok(Report::new(Stop::Given, value, vec![value]));
        }
        // Steps in the factor's logarithm go on while they gain, and then turn back shorter.
        let mut loss_at = |log_factor: f64| {
            params.set_bandwidths((&start * log_factor.exp()).to_vec());
            params.held_out_loss(2000)
        };
        let (mut best, mut step, mut history, mut stop) =
            ((0.0, loss_at(0.0)?), -0.5_f64, Vec::new(), Stop::Converged);
        while step.abs() > 0.01 && stop == Stop::Converged {
            let tried = (best.0 + step, loss_at(best.0 + step)?);
            if tried.1 < best.1 {
                best = tried
            } else {
                step *= -0.5
            }
            history.push(best.1);
            if objective.progress(Progress::new(history.len(), best.1)).is_break() {
                stop = Stop::Cancelled;
            }
        }
        params.set_bandwidths((&start * best.0.exp()).to_vec());
        Ok(Report::new(stop, best.1, history))
    }
}

impl<L, O, P> Estimator<Kernels, L, O, P> {
    /// Fits to a matrix `x`, a row per sample.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<KernelDensityFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Kernels, L, P>,
        P: NoPrior,
    {
        self.train(&Data::unlabeled(&x)?).map(KernelDensityFit::new)
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<KernelDensityFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Kernels, L, P>,
        P: NoPrior,
    {
        self.train(&Data::unlabeled(&x)?.weighted(&weights)?).map(KernelDensityFit::new)
    }
}

/// A fitted [`KernelDensity`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct KernelDensityFit<F = f64>(Checked<Fit>, #[serde(skip)] PhantomData<F>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Fit {
    kernels: Smoothed,
    report: Report,
}

impl Check for Fit {
    fn check(&self) -> Result<()> {
        let Smoothed { rows, weights, bandwidths, .. } = &self.kernels;
        let are_positive = weights.iter().chain(bandwidths).all(|&x| x > 0.0);
        consistent(
            !rows.is_empty() && rows.dim() == (weights.len(), bandwidths.len()) && are_positive,
            "a weight for each row and a bandwidth for each column",
        )
    }
}

persist!(KernelDensityFit<F>);

impl<F: Float> KernelDensityFit<F> {
    fn new(Fitted { params, report, .. }: Fitted<Kernels>) -> Self {
        Self(Checked(Fit { kernels: params, report }), PhantomData)
    }

    /// The standard deviation of the Gaussians along each column.
    pub fn bandwidths(&self) -> &[f64] {
        &self.0.kernels.bandwidths
    }

    /// ln p(x) for each row. It fails if `x` has the wrong width or is not finite.
    pub fn log_density(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        Ok(narrowed(self.0.kernels.log_densities(&x.as_matrix(), 0.0)?)?.remove_axis(Axis(1)))
    }

    /// The same as [`log_density`](Self::log_density).
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        self.log_density(x)
    }

    /// The same, except that a training row does not count towards its own density.
    pub fn held_out_log_density(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        Ok(narrowed(self.0.kernels.log_densities(&x.as_matrix(), 1.0)?)?.remove_axis(Axis(1)))
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
