//! The statistics of least squares.

use std::fmt;

use ndarray::Axis;

use super::distributions::t_bound;
use super::information::Information;
use super::summary::{Summary, Table, rounded};
use crate::error::Result;
use crate::estimator::Estimator;
use crate::kernel::{self, Float};
use crate::least_squares::{LinearFit, LinearRegression};
use crate::loss::Squared;
use crate::matrix::{AsMatrix, AsVector, Block, Data, Projection, Target};
use crate::model::{Linear, Model};
use crate::prior::Unpenalized;

/// What [`LinearRegression`]'s `summary` gives.
pub type LinearSummary<F = f64> = Summary<LinearFit<F>, LinearStatistics>;

/// How well least squares fits. k counts the coefficients and any intercept, but not the variance.
#[derive(Clone, Debug)]
pub struct LinearStatistics {
    /// n: the number of rows, or their total weight.
    pub observations: f64,
    /// n − k.
    pub degrees_of_freedom: f64,
    /// √(RSS/(n − k)), the estimate of the noise's standard deviation.
    pub residual_standard_error: f64,
    /// The share of y's sum of squares that is explained: around its mean, or without an
    /// intercept around zero.
    pub r_squared: f64,
    /// The same, charged for the number of coefficients.
    pub adjusted_r_squared: f64,
    /// Under Gaussian noise of variance RSS/n.
    pub log_likelihood: f64,
    /// 2k − 2·log-likelihood.
    pub aic: f64,
    /// k·ln n − 2·log-likelihood.
    pub bic: f64,
    /// The squared length of a row's image is its leverage.
    coordinates: Projection,
}

impl<O, P> Estimator<Linear, Squared, O, P> {
    /// Fits exactly, whatever the optimizer, and works out the [statistics](crate::inference).
    ///
    /// # Errors
    /// Those of `fit`; a column that is constant or a combination of others; no more rows than
    /// coefficients.
    pub fn summary<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
    ) -> Result<LinearSummary<F>>
    where
        P: Unpenalized,
    {
        summarise(&Data::new(&x, &y)?, self.model.fit_intercept)
    }

    /// The same with a weight for each row. A weight of 2 is a repeated row.
    pub fn summary_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<LinearSummary<F>>
    where
        P: Unpenalized,
    {
        summarise(&Data::new(&x, &y)?.weighted(&weights)?, self.model.fit_intercept)
    }
}

fn summarise<F: Float>(data: &Data, center: bool) -> Result<LinearSummary<F>> {
    let (x, weights, n) = (data.input(), data.row_weights(), data.total_weight());
    let k = x.columns() + usize::from(center);
    Information::require_rows(data, k)?;
    let fit: LinearFit<F> = LinearRegression::new().fit_intercept(center).fit_data(data)?;
    let information = Information::new(x, weights, center)?;
    let (freedom, unexplained) = (n - k as f64, n * fit.noise_variance());
    let (noise, total) = (
        unexplained / freedom,
        n * Target::columns(data.targets(), x.rows(), weights, center)?[0].variance,
    );

    let mut slopes =
        Linear::<f64>::default().predict(fit.params(), x)?.remove_axis(Axis(1)).to_vec();
    for (row, (slope, y)) in slopes.iter_mut().zip(data.targets()).enumerate() {
        *slope = (*slope - y) * (weights.share(row) * n * n / freedom).sqrt();
    }
    let spreads = [information.identity() * noise, information.spread_of(x, &slopes)];
    let (_, w, b) = fit.params().parts();
    let covariances =
        [information.covariance(spreads[0].view())?, information.covariance(spreads[1].view())?];
    let tests = spreads.each_ref().map(|spread| information.wald(w, spread.view()));
    let table = Table::new((center.then_some(b[0]), w), covariances, tests, freedom);
    let log_likelihood = fit.log_likelihood();
    let statistics = LinearStatistics {
        observations: n,
        degrees_of_freedom: freedom,
        residual_standard_error: noise.sqrt(),
        r_squared: 1.0 - unexplained / total,
        adjusted_r_squared: 1.0 - noise * (n - f64::from(center)) / total,
        log_likelihood,
        aic: 2.0 * (k as f64 - log_likelihood),
        bic: k as f64 * n.ln() - 2.0 * log_likelihood,
        coordinates: information.coordinates,
    };
    Ok(Summary { fit, statistics, table })
}

impl<F: Float> LinearSummary<F> {
    /// For each row of `x`, the interval that holds a new y there.
    ///
    /// It takes the noise to be Gaussian and of one variance, even in a robust summary.
    pub fn prediction_intervals(&self, x: impl AsMatrix<Elem = F>) -> Result<Vec<[F; 2]>> {
        self.intervals(x, 1.0)
    }

    /// The same for the mean of y at each row: the confidence band of the line.
    pub fn mean_intervals(&self, x: impl AsMatrix<Elem = F>) -> Result<Vec<[F; 2]>> {
        self.intervals(x, 0.0)
    }

    fn intervals(&self, x: impl AsMatrix<Elem = F>, of_noise: f64) -> Result<Vec<[F; 2]>> {
        let LinearStatistics { coordinates, residual_standard_error, .. } = &self.statistics;
        let (centers, unit) = (
            self.fit.predict(&x)?,
            residual_standard_error * t_bound(self.table.level, self.table.freedom),
        );
        let of_block = |block: &Block, reaches: &mut [f64]| {
            for (reach, z) in reaches
                .iter_mut()
                .zip(coordinates.of_block(block).chunks(coordinates.offsets.len()))
            {
                *reach = unit * (of_noise + kernel::dot(z, z)).sqrt();
            }
        };
        let reaches = x.as_matrix().map_blocks(coordinates.origin.as_ref(), 1, of_block)?;
        let interval = |(&center, &reach): (&F, &f64)| {
            [center - F::from_f64(reach), center + F::from_f64(reach)]
        };
        Ok(centers.iter().zip(&reaches).map(interval).collect())
    }
}

impl<F> fmt::Display for LinearSummary<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (s, test) = (&self.statistics, self.overall_test());
        writeln!(f, "Least squares on {} observations", s.observations)?;
        self.write_terms(f, &[], |term| term.interval.to_vec())?;
        let (error, freedom) = (rounded(s.residual_standard_error), s.degrees_of_freedom);
        writeln!(f, "Residual standard error {error} on {freedom} degrees of freedom")?;
        let [plain, adjusted, statistic, p] =
            [s.r_squared, s.adjusted_r_squared, test.statistic, test.p_value].map(rounded);
        writeln!(
            f,
            "R² {plain}, adjusted {adjusted}; F({}, {freedom}) = {statistic}, p = {p}",
            test.degrees_of_freedom
        )?;
        write!(f, "Log-likelihood {:.2}, AIC {:.2}, BIC {:.2}", s.log_likelihood, s.aic, s.bic)
    }
}
