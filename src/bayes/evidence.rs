//! Chooses the prior and the noise by the marginal likelihood (MacKay, 1992).

use std::f64::consts::TAU;

use ndarray::{Array1, Axis};

use super::posterior::{Belief, GaussianLinear};
use crate::error::{Error, Result, require_positive};
use crate::loss::Squared;
use crate::matrix::Decomposition;
use crate::model::Coefficients;
use crate::optimizer::{Objective, Optimizer, Report, Tolerance};
use crate::prior::NoPrior;

const LIMITS: Tolerance = Tolerance {
    solver: "the search for the evidence's peak",
    tolerance: 1e-7,
    max_iterations: 100,
    remedy: "give `tau` and `sigma`",
};

/// The optimizer of [`BayesianRegression`](super::BayesianRegression), which finds the τ and σ
/// under which y is most probable.
///
/// Along the axes of the covariance, the evidence is a cheap function of the one ratio σ²/τ². It
/// can have several peaks, so its whole range is scanned before the best is narrowed down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    pub(super) tau: Option<f64>,
    pub(super) sigma: Option<f64>,
}

/// All that the evidence needs to know of the data. Sums of squares are sums, not means.
struct Squares {
    /// Along each axis: that of x, and that of y which x explains.
    axes: Vec<(f64, f64)>,
    unexplained: f64,
    /// The rows, less one for an intercept.
    freedom: f64,
}

impl Evidence {
    /// Minus twice the log evidence, and σ², when σ²/τ² is `ratio`.
    fn at(&self, squares: &Squares, ratio: f64) -> (f64, f64) {
        let shrunk: f64 = squares.axes.iter().map(|(x, y)| y * ratio / (x + ratio)).sum();
        let misfit = squares.unexplained + shrunk;
        let noise = match (self.sigma, self.tau) {
            (Some(sigma), _) => sigma * sigma,
            (None, Some(tau)) => ratio * tau * tau,
            (None, None) => (misfit / squares.freedom).max(f64::MIN_POSITIVE),
        };
        let volume: f64 = squares.axes.iter().map(|(x, _)| (x / ratio).ln_1p()).sum();
        (squares.freedom * (TAU * noise).ln() + volume + misfit / noise, noise)
    }
}

impl<P: NoPrior> Optimizer<f64, GaussianLinear, Squared, P> for Evidence {
    fn minimize(
        &self,
        objective: &Objective<f64, GaussianLinear, Squared, P>,
        belief: &mut Belief,
    ) -> Result<Report> {
        const WHAT: &str = "Bayesian regression";
        require_positive("tau", self.tau.unwrap_or(1.0))?;
        require_positive("sigma", self.sigma.unwrap_or(1.0))?;
        let (data, center) = (objective.data, objective.model.fit_intercept);
        let (total, given) = (data.total_weight(), self.sigma.zip(self.tau));
        if total <= 2.0 && given.is_none() {
            return Err(Error::NotEnoughRows { what: WHAT, needed: 2, total });
        }
        let (Decomposition { x, axes: spectrum, .. }, y, xy) =
            Decomposition::for_regression(data, center, (WHAT, 0.0))?;
        let noise = Array1::from(x.moments.noise(x.x));
        let floors = noise.pow2().dot(&spectrum.vectors.pow2()) + 1e-28 * spectrum.values[0];
        // An axis that varies only by rounding explains nothing.
        let real =
            |(&variance, &floor): (&f64, &f64)| if variance > floor { variance } else { 0.0 };
        let variances: Vec<f64> = spectrum.values.iter().zip(&floors).map(real).collect();
        let coefficients = |alpha: f64| {
            let along = variances
                .iter()
                .zip(&xy)
                .map(|(&v, xy)| if v > 0.0 { xy / (v + alpha) } else { 0.0 });
            spectrum.vectors.dot(&Array1::from_iter(along))
        };
        let mean_square =
            |w: &Array1<f64>| x.normal_product(w.view().insert_axis(Axis(1)), Some(&y.centered)).1;
        let along_axis =
            |(&v, xy): (&f64, &f64)| (total * v, if v > 0.0 { total * xy * (xy / v) } else { 0.0 });
        let squares = Squares {
            axes: variances.iter().zip(&xy).map(along_axis).collect(),
            unexplained: total * mean_square(&coefficients(0.0)),
            freedom: total - f64::from(center),
        };

        // Integrating out the intercept adds ln n.
        let of_intercept = if center { total.ln() } else { 0.0 };
        let value =
            |log_ratio: f64| 0.5 * (self.at(&squares, log_ratio.exp()).0 + of_intercept) / total;
        let (mut best, mut spacing, mut steps) = match given {
            Some((sigma, tau)) => (2.0 * (sigma / tau).ln(), 0.0, 0),
            None => (squares.axes[0].0.max(1e-100).ln() - 35.0, 0.5, 130),
        };
        let mut monitor = objective.monitor(LIMITS);
        let stop = loop {
            let grid = (-steps..=steps).map(|step| best + f64::from(step) * spacing);
            best = grid
                .map(|at| (value(at), at))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .map_or(best, |least| least.1);
            if let Some(stop) = monitor.after_iteration(value(best), spacing)? {
                break stop;
            }
            (spacing, steps) = (spacing / 4.0, 3);
        };

        let (ratio, (_, noise)) = (best.exp(), self.at(&squares, best.exp()));
        let w = coefficients(ratio / total);
        let axes = x.moments.projection(spectrum.vectors.view());
        *belief = Belief {
            mean: Coefficients::through_means([(&w.to_vec()[..], y.mean)].into_iter(), &x.moments),
            tau: (noise / ratio).sqrt(),
            sigma: noise.sqrt(),
            variances: squares.axes.iter().map(|(x, _)| noise / (x + ratio)).collect(),
            offsets: x.moments.means_from(axes.origin.as_ref()),
            axes,
            variance_at_mean: f64::from(center) * noise / total,
            log_evidence: -total * value(best),
            mean_loss: 0.5 * mean_square(&w),
        };
        Ok(monitor.report(stop, value(best)))
    }
}
