//! Maximum likelihood, priors on the coefficients, and the whole posterior.
//!
//! | estimator | prior | result |
//! |---|---|---|
//! | [`Mle`] | none | least squares, with the noise's variance |
//! | [`Ridge`], [`GaussianMap`] | Gaussian | every coefficient shrunk |
//! | [`Lasso`], [`LaplaceMap`] | Laplace | weak coefficients at exactly zero |
//! | [`ElasticNet`] | both | sparse, and shared among similar columns |
//! | [`BayesianRegression`] | Gaussian, chosen by the data | a distribution, so error bars |
//!
//! [`AlphaPath`](crate::path::AlphaPath) chooses a prior's strength by validation. `docs/bayes.md`
//! derives the objectives and the updates.

mod evidence;
mod posterior;

pub use evidence::Evidence;
pub use posterior::{BayesianRegression, Belief, GaussianLinear, Posterior};

use crate::estimator::Estimator;
use crate::least_squares::{LinearRegression, NormalEquation};
use crate::loss::Squared;
use crate::model::Linear;
use crate::optimizer::CoordinateDescent;
use crate::prior::{Gaussian, L1, L1L2, L2, Laplace};

/// The maximum-likelihood estimate under Gaussian noise, which is least squares.
///
/// The fit also gives the noise's variance, RSS/n, and the log-likelihood.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let fit = Mle::new().fit(&array![[0.0], [0.0], [1.0], [1.0]], &[-1.0, 1.0, 2.0, 4.0])?;
/// assert!((fit.noise_variance() - 1.0).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
pub type Mle = LinearRegression;

/// Least squares with an L2 prior, which shrinks every coefficient.
///
/// Minimises the weighted mean of (y − x·w − b)²/2, plus alpha·‖w‖²/2. scikit-learn's
/// `Ridge(alpha)` sums its loss, so its `alpha` is this one times the total weight.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, y) = (array![[0.0], [0.0], [2.0]], [0.0, 2.0, 5.0]);
/// let fit = Ridge::new(1.0).fit_weighted(&x, &y, &[1.0, 1.0, 2.0])?;
/// assert!((fit.coefficients()[0] - 1.0_f64).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// Errors and cost are those of [`LinearRegression`]; a negative `alpha` is an error too.
pub type Ridge = Estimator<Linear, Squared, NormalEquation, L2>;

impl Ridge {
    /// Ridge regression with the prior `L2(alpha)`.
    pub fn new(alpha: f64) -> Self {
        LinearRegression::new().prior(L2(alpha))
    }
}

/// Least squares with an L1 prior, which sets weak coefficients to exactly zero.
///
/// Minimises the weighted mean of (y − x·w − b)²/2, plus alpha·‖w‖₁, as scikit-learn's `Lasso` does.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, y) = (array![[1.0, 0.0], [0.0, 1.0]], [3.0, 1.0]);
/// let fit = Lasso::new(0.5).fit_intercept(false).fit(&x, &y)?;
/// assert_eq!(fit.coefficients()[1], 0.0);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Those of [`LinearRegression`], a negative `alpha`, and a search that reaches its cap.
///
/// # Cost
/// One pass of n·p² operations if x is tall, and otherwise a few dozen passes and sweeps over the
/// columns in use; see [`CoordinateDescent`].
pub type Lasso = Estimator<Linear, Squared, CoordinateDescent, L1>;

impl Lasso {
    /// The lasso with the prior `L1(alpha)`.
    pub fn new(alpha: f64) -> Self {
        by_coordinate_descent(L1(alpha))
    }
}

/// Least squares with both priors: sparse like the lasso, but sharing weight among similar columns.
///
/// Minimises the weighted mean of (y − x·w − b)²/2, plus alpha·(l1_ratio·‖w‖₁ + (1 −
/// l1_ratio)·‖w‖²/2), as scikit-learn's `ElasticNet` does.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let twins = array![[-1.0, -1.0], [0.0, 0.0], [1.0, 1.0]];
/// let fit = ElasticNet::new(0.1, 0.5).fit(&twins, &[-2.0, 0.0, 2.0_f64])?;
/// assert!((fit.coefficients()[0] - fit.coefficients()[1]).abs() < 1e-8);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// Errors and cost are those of [`Lasso`]; an `l1_ratio` outside 0 to 1 is an error too.
pub type ElasticNet = Estimator<Linear, Squared, CoordinateDescent, L1L2>;

impl ElasticNet {
    /// The elastic net of strength `alpha`, of which the share `l1_ratio` is L1.
    pub fn new(alpha: f64, l1_ratio: f64) -> Self {
        by_coordinate_descent(L1L2 { alpha, l1_ratio })
    }
}

/// The most probable coefficients under a Gaussian prior: [`Ridge`] with alpha = σ²/(n·τ²).
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// // One observation, as trusted as the prior: the estimate meets it halfway.
/// let fit = GaussianMap::new(1.0, 1.0).fit_intercept(false).fit(&array![[1.0]], &[4.0])?;
/// assert!((fit.coefficients()[0] - 2.0_f64).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
pub type GaussianMap = Estimator<Linear, Squared, NormalEquation, Gaussian>;

impl GaussianMap {
    /// Coefficients drawn from N(0, `tau`²), and noise from N(0, `sigma`²).
    pub fn new(tau: f64, sigma: f64) -> Self {
        LinearRegression::new().prior(Gaussian { tau, sigma })
    }
}

/// The most probable coefficients under a Laplace prior: [`Lasso`] with alpha = σ²/(n·b).
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let fit = LaplaceMap::new(1.0, 1.0).fit_intercept(false).fit(&array![[1.0]], &[4.0])?;
/// assert!((fit.coefficients()[0] - 3.0_f64).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
pub type LaplaceMap = Estimator<Linear, Squared, CoordinateDescent, Laplace>;

impl LaplaceMap {
    /// Coefficients drawn from a Laplace distribution of scale `b`, and noise from N(0, `sigma`²).
    pub fn new(b: f64, sigma: f64) -> Self {
        by_coordinate_descent(Laplace { b, sigma })
    }
}

fn by_coordinate_descent<P>(prior: P) -> Estimator<Linear, Squared, CoordinateDescent, P> {
    let least_squares = LinearRegression::new();
    least_squares.prior(prior).optimizer(CoordinateDescent::new())
}
