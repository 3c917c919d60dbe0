//! Bayesian linear regression: the whole posterior, not just its peak.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::Evidence;
use crate::error::{Error, Result, consistent};
use crate::estimator::{Estimator, Fitted};
use crate::file::{numbers, persist};
use crate::kernel::{self, Float};
use crate::least_squares::LinearFit;
use crate::loss::Squared;
use crate::matrix::{AsMatrix, AsVector, Block, Data, Matrix, Projection};
use crate::model::{Coefficients, Linear, Model};
use crate::optimizer::Report;
use crate::prior::Penalty;

/// Linear regression with a Gaussian posterior over its coefficients, and so with error bars.
///
/// The noise is N(0, σ²), each coefficient is N(0, τ²) beforehand, and the intercept's prior is
/// flat. Unless they are given, τ and σ are those under which y is most probable, so nothing needs
/// tuning. The posterior's mean is [`GaussianMap`](super::GaussianMap)'s estimate.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, y) = (array![[0.0], [1.0], [2.0], [3.0]], [0.1, 0.9, 2.1, 2.9]);
/// let fit = BayesianRegression::new().fit(&x, &y)?;
/// let variances = fit.predictive_variance(&array![[1.5], [30.0]])?;
/// assert!(variances[1] > 50.0 * variances[0]);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Those of [`LinearRegression`](crate::least_squares::LinearRegression); under three rows unless
/// τ and σ are given; and over 10,000 columns, unless x is dense and has fewer rows than that.
///
/// # Cost
/// That of [`Pca`](crate::pca::Pca) with every component, and two more passes.
pub type BayesianRegression = Estimator<GaussianLinear, Squared, Evidence>;

/// A linear model whose parameters are a distribution over coefficients.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GaussianLinear {
    pub(super) fit_intercept: bool,
}

/// The parameters of [`GaussianLinear`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Belief {
    pub(super) mean: Coefficients,
    pub(super) tau: f64,
    pub(super) sigma: f64,
    /// Axes of the covariance of x, and the coefficients' variance along each. Across them all,
    /// it is still the prior's.
    pub(super) axes: Projection,
    #[serde(with = "numbers")]
    pub(super) variances: Vec<f64>,
    /// The means of x as measured from the axes' origin, and the variance of the score there.
    #[serde(with = "numbers")]
    pub(super) offsets: Vec<f64>,
    pub(super) variance_at_mean: f64,
    pub(super) log_evidence: f64,
    pub(super) mean_loss: f64,
}

impl Model for GaussianLinear {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    type Params = Belief;
    type Output = Array2<f64>;

    /// The belief before any data: no axis is known yet.
    fn initialize(&self, data: &Data) -> Result<Belief> {
        let columns = data.input().columns();
        Ok(Belief {
            mean: Linear::default().initialize(data)?,
            tau: 1.0,
            sigma: 1.0,
            axes: Projection::new(None, Array2::zeros((columns, 0)).view(), &[]),
            variances: Vec::new(),
            offsets: vec![0.0; columns],
            variance_at_mean: f64::INFINITY,
            log_evidence: 0.0,
            mean_loss: 0.0,
        })
    }

    fn finish(&self, data: &Data, belief: &mut Belief) -> Result<()> {
        Linear::default().finish(data, &mut belief.mean)
    }

    fn predict(&self, belief: &Belief, x: &Matrix) -> Result<Array2<f64>> {
        Linear::<f64>::default().predict(&belief.mean, x)
    }
}

impl BayesianRegression {
    /// With an intercept, and with τ and σ chosen by the evidence.
    pub fn new() -> Self {
        Self::from_parts(GaussianLinear { fit_intercept: true }, Squared, Evidence::default())
    }

    /// Fixes the prior's standard deviation.
    pub fn tau(mut self, tau: f64) -> Self {
        self.optimizer.tau = Some(tau);
        self
    }

    /// Fixes the noise's standard deviation.
    pub fn sigma(mut self, sigma: f64) -> Self {
        self.optimizer.sigma = Some(sigma);
        self
    }

    /// Whether to fit an intercept (the default) or to hold it at zero.
    pub fn fit_intercept(mut self, fit_intercept: bool) -> Self {
        self.model.fit_intercept = fit_intercept;
        self
    }

    /// Fits to a matrix `x`, a row per sample, and a number `y` for each row.
    pub fn fit<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
    ) -> Result<Posterior<F>> {
        self.fit_data(&Data::new(&x, &y)?)
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<Posterior<F>> {
        self.fit_data(&Data::new(&x, &y)?.weighted(&weights)?)
    }

    fn fit_data<F: Float>(&self, data: &Data) -> Result<Posterior<F>> {
        let Fitted { params: belief, report, .. } = self.train(data)?;
        let of_mean = Report { objective: belief.mean_loss, ..report.clone() };
        let mean =
            LinearFit::new((&Squared, Penalty::default()), data, belief.mean.clone(), of_mean)?;
        Ok(Posterior { mean, belief, report })
    }
}

impl Default for BayesianRegression {
    fn default() -> Self {
        Self::new()
    }
}

/// A fitted [`BayesianRegression`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored<F>", bound = "F: Float")]
pub struct Posterior<F = f64> {
    mean: LinearFit<F>,
    belief: Belief,
    report: Report,
}

#[derive(Deserialize)]
#[serde(bound = "")]
struct Stored<F: Float> {
    mean: LinearFit<F>,
    belief: Belief,
    report: Report,
}

impl<F: Float> TryFrom<Stored<F>> for Posterior<F> {
    type Error = Error;

    fn try_from(Stored { mean, belief, report }: Stored<F>) -> Result<Self> {
        let columns = mean.coefficients().len();
        consistent(belief.offsets.len() == columns, "a mean for each column")?;
        belief.axes.check(columns, belief.variances.len())?;
        Ok(Self { mean, belief, report })
    }
}

persist!(Posterior<F>);

impl<F: Float> Posterior<F> {
    /// The fit whose coefficients are the posterior's mean.
    pub fn mean(&self) -> &LinearFit<F> {
        &self.mean
    }

    /// The posterior mean of w.
    pub fn coefficients(&self) -> ArrayView1<'_, F> {
        self.mean.coefficients()
    }

    /// The posterior mean of b.
    pub fn intercept(&self) -> F {
        self.mean.intercept()
    }

    /// The posterior covariance of w.
    pub fn covariance(&self) -> Result<Array2<f64>> {
        let Belief { axes, variances, offsets, .. } = &self.belief;
        let axes = ArrayView2::from_shape((offsets.len(), variances.len()), &axes.weights)
            .expect("a row per column");
        let across = self.variance_across_axes();
        let scaled = &axes * &(&aview1(variances) - across).insert_axis(Axis(0));
        let mut covariance = Matrix::dense(scaled.view()).times(axes.t())?;
        covariance.diag_mut().mapv_inplace(|variance| variance + across);
        Ok(covariance)
    }

    /// The prior's standard deviation.
    pub fn tau(&self) -> f64 {
        self.belief.tau
    }

    /// The noise's standard deviation.
    pub fn sigma(&self) -> f64 {
        self.belief.sigma
    }

    /// ln p(y | x, τ, σ), with the coefficients and any intercept integrated out.
    pub fn log_evidence(&self) -> f64 {
        self.belief.log_evidence
    }

    /// The mean of a new y at each row of `x`.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        self.mean.predict(x)
    }

    /// The variance of a new y at each row of `x`: the noise's, plus the doubt about the line.
    pub fn predictive_variance(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        let (x, Belief { axes, variances, offsets, sigma, variance_at_mean, .. }) =
            (x.as_matrix(), &self.belief);
        x.check_width(offsets.len())?;
        let across = self.variance_across_axes();
        let of_block = |block: &Block, out: &mut [f64]| {
            let mut z = axes.of_block(block);
            z.iter_mut().for_each(|z| *z *= *z);
            out.fill(sigma * sigma + variance_at_mean);
            kernel::add_product(&z, variances.len(), variances, out);
            if across > 0.0 {
                let rows = block.to_dense();
                for ((out, row), z) in
                    out.iter_mut().zip(rows.chunks(offsets.len())).zip(z.chunks(variances.len()))
                {
                    let distance: f64 =
                        row.iter().zip(offsets).map(|(x, mean)| (x - mean).powi(2)).sum();
                    *out += across * (distance - kernel::sum(z)).max(0.0);
                }
            }
        };
        Ok(x.map_blocks(axes.origin.as_ref(), 1, of_block)?.column(0).mapv(F::from_f64))
    }

    /// How the fit went. Its objective is minus the log evidence, per unit of weight.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Zero if the axes leave no direction out.
    fn variance_across_axes(&self) -> f64 {
        let Belief { variances, offsets, tau, .. } = &self.belief;
        if variances.len() < offsets.len() { tau * tau } else { 0.0 }
    }
}
