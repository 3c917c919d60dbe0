//! Fitting a linear model to numbers, and what that returns.

use std::f64::consts::TAU;
use std::iter::once;

use ndarray::{Array1, ArrayView1, Axis, aview1};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, consistent};
use crate::estimator::{Estimator, Fitted};
use crate::file::persist;
use crate::kernel::Float;
use crate::loss::{Link, Loss, Squared};
use crate::matrix::{AsMatrix, AsVector, Data, Digest};
use crate::model::{Coefficients, Linear, Model};
use crate::optimizer::{Optimizer, Report};
use crate::prior::{Penalty, Prior};

impl<L, O, P> Estimator<Linear, L, O, P> {
    /// Fits to a matrix `x`, a row per sample, and a number `y` for each row.
    pub fn fit<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
    ) -> Result<LinearFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Linear, L, P>,
        P: Prior,
    {
        self.fit_data(&Data::new(&x, &y)?)
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<LinearFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Linear, L, P>,
        P: Prior,
    {
        self.fit_data(&Data::new(&x, &y)?.weighted(&weights)?)
    }

    pub(crate) fn fit_data<F: Float>(&self, data: &Data) -> Result<LinearFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Linear, L, P>,
        P: Prior,
    {
        let Fitted { params, report, .. } = self.train(data)?;
        LinearFit::new((&self.loss, self.prior.penalty(data.total_weight())?), data, params, report)
    }
}

impl<O, P> Estimator<Linear, Squared, O, P> {
    /// Fits to the rows that a [`Digest`] has seen, which must have had a target.
    pub fn fit_digest<F: Float>(&self, digest: &Digest<F>) -> Result<LinearFit<F>>
    where
        O: Optimizer<f64, Linear, Squared, P>,
        P: Prior,
    {
        let (totals, center) = (digest.totals()?, self.model.fit_intercept);
        let mean = totals.target_mean()?;
        totals.with_stand_ins(center, |data| {
            let Fitted { mut params, report, .. } = self.train(data)?;
            if center {
                params =
                    Coefficients::through_means(once((params.parts().1, mean)), &totals.moments());
                self.model.finish(data, &mut params)?;
            }
            LinearFit::new(
                (&self.loss, self.prior.penalty(data.total_weight())?),
                data,
                params,
                report,
            )
        })
    }
}

/// A fitted linear regression: ŷ = x·w + b, or its exponential under [`Poisson`](crate::loss::Poisson).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", bound = "F: Float")]
pub struct LinearFit<F = f64> {
    #[serde(skip)]
    coefficients: Array1<F>,
    #[serde(skip)]
    intercept: F,
    /// Kept in f64, since in f32 the intercept of offset columns would cancel badly.
    params: Coefficients,
    link: Link,
    noise_variance: f64,
    total_weight: f64,
    report: Report,
}

#[derive(Deserialize)]
struct Stored {
    params: Coefficients,
    link: Link,
    noise_variance: f64,
    total_weight: f64,
    report: Report,
}

impl<F: Float> TryFrom<Stored> for LinearFit<F> {
    type Error = Error;

    fn try_from(
        Stored { params, link, noise_variance, total_weight, report }: Stored,
    ) -> Result<Self> {
        let (coefficients, intercepts) = params.rounded()?;
        consistent(intercepts.len() == 1, "one intercept")?;
        let (coefficients, intercept) = (coefficients.remove_axis(Axis(0)), intercepts[0]);
        Ok(Self { coefficients, intercept, params, link, noise_variance, total_weight, report })
    }
}

persist!(LinearFit<F>);

impl<F: Float> LinearFit<F> {
    /// The model ŷ = x·`coefficients` + `intercept`, as fitted elsewhere. It has seen no data, so
    /// its noise variance is 0. It fails unless there are coefficients, and all are finite.
    pub fn from_coefficients(coefficients: impl AsVector<Elem = F>, intercept: F) -> Result<Self> {
        let weights = coefficients.as_vector().insert_axis(Axis(0));
        let params = Coefficients::known(weights, aview1(&[intercept]))?;
        Self::assemble((params, Link::Identity), 0.0, 0.0, Report::of_given_parameters())
    }

    pub(crate) fn new(
        (loss, penalty): (&impl Loss, Penalty),
        data: &Data,
        params: Coefficients,
        report: Report,
    ) -> Result<Self> {
        let variance = noise_variance((loss, penalty), data, &params, report.objective)?;
        Self::assemble((params, loss.link()), variance, data.total_weight(), report)
    }

    pub(crate) fn assemble(
        (params, link): (Coefficients, Link),
        noise_variance: f64,
        total_weight: f64,
        report: Report,
    ) -> Result<Self> {
        Stored { params, link, noise_variance, total_weight, report }.try_into()
    }

    pub(crate) fn params(&self) -> &Coefficients {
        &self.params
    }

    /// w, one per column.
    pub fn coefficients(&self) -> ArrayView1<'_, F> {
        self.coefficients.view()
    }

    /// b, which is zero if it was not fitted.
    pub fn intercept(&self) -> F {
        self.intercept
    }

    /// ŷ for each row of `x`. It fails if `x` has the wrong width or is not finite.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        Ok(self.params.predict(self.link, &x.as_matrix())?.remove_axis(Axis(1)))
    }

    /// The number of independent columns of x, after centring if there is an intercept.
    ///
    /// Below the number of columns, other coefficients fit as well and these are the shortest. It
    /// is known after a factorisation without a prior.
    pub fn rank(&self) -> Option<usize> {
        self.report.rank
    }

    /// The mean squared residual, RSS/n: the maximum-likelihood variance of Gaussian noise.
    pub fn noise_variance(&self) -> f64 {
        self.noise_variance
    }

    /// The log-likelihood of the training data under Gaussian noise of that variance.
    pub fn log_likelihood(&self) -> f64 {
        -0.5 * self.total_weight * ((TAU * self.noise_variance).ln() + 1.0)
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// The mean squared residual of `params`, at which the objective is `value`.
pub(crate) fn noise_variance(
    (loss, penalty): (&impl Loss, Penalty),
    data: &Data,
    params: &Coefficients,
    value: f64,
) -> Result<f64> {
    if let Some(curvature) = loss.constant_curvature() {
        return Ok(2.0 * (value - penalty.value(params.parts().1)).max(0.0) / curvature);
    }
    let (predictions, weights) =
        (params.predict::<f64>(loss.link(), data.input())?, data.row_weights());
    let square =
        |(row, (y, found)): (usize, (&f64, &f64))| weights.share(row) * (y - found).powi(2);
    Ok(data.targets().iter().zip(&predictions).enumerate().map(square).sum())
}
