//! Priors on the coefficients, as the penalties that they add to the objective.

use serde::{Deserialize, Serialize};

use crate::error::{Result, require, require_non_negative, require_positive};
use crate::kernel::dot;

/// A belief about the coefficients before any data. Intercepts have none.
pub trait Prior: Sync {
    /// The penalty that goes with a mean loss over samples of this total weight.
    fn penalty(&self, total_weight: f64) -> Result<Penalty>;
}

/// A prior with no L1 part, which leaves a smooth objective smooth.
#[diagnostic::on_unimplemented(
    message = "this optimizer cannot handle the L1 part of the prior `{Self}`",
    label = "it needs a proximal step",
    note = "add `.optimizer(CoordinateDescent::new())` or `.optimizer(GradientDescent::new())`"
)]
pub trait QuadraticPrior: Prior {}

/// No prior at all, which is what models without coefficients to shrink take.
#[diagnostic::on_unimplemented(
    message = "this model takes no prior, but was given `{Self}`",
    note = "remove the call to `.prior(..)`"
)]
pub trait NoPrior: Prior {}

/// No prior, which standard errors and tests need.
#[diagnostic::on_unimplemented(
    message = "standard errors and p-values are not valid under the prior `{Self}`",
    note = "add `.prior(Flat)`; for a linear model under a Gaussian prior, `BayesianRegression` gives the posterior"
)]
pub trait Unpenalized: Prior {}

/// l1·‖w‖₁ + l2·‖w‖²/2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Penalty {
    /// The strength of the L1 part.
    pub l1: f64,
    /// The strength of the L2 part.
    pub l2: f64,
}

impl Penalty {
    /// The penalty on these coefficients.
    pub fn value(&self, coefficients: &[f64]) -> f64 {
        let of_l1 = if self.l1 > 0.0 {
            self.l1 * coefficients.iter().map(|w| w.abs()).sum::<f64>()
        } else {
            0.0
        };
        let of_l2 =
            if self.l2 > 0.0 { 0.5 * self.l2 * dot(coefficients, coefficients) } else { 0.0 };
        of_l1 + of_l2
    }

    /// The proximal step: the w that minimises (w − `value`)²/2 + `step`·penalty(w).
    #[inline]
    pub fn proximal(&self, value: f64, step: f64) -> f64 {
        let threshold = step * self.l1;
        (value - value.min(threshold).max(-threshold)) / (1.0 + step * self.l2)
    }

    /// Whether there is no penalty at all.
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }

    fn mixed(alpha: f64, l1_ratio: f64) -> Result<Self> {
        require_non_negative("alpha", alpha)?;
        let valid = (0.0..=1.0).contains(&l1_ratio);
        require(valid, "l1_ratio", l1_ratio, "between 0 and 1")?;
        Ok(Self { l1: alpha * l1_ratio, l2: alpha * (1.0 - l1_ratio) })
    }
}

/// No prior: the fit is the maximum-likelihood estimate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flat;

/// `L2(alpha)` is alpha·‖w‖²/2, which shrinks every coefficient.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct L2(pub f64);

/// `L1(alpha)` is alpha·‖w‖₁, which sets weak coefficients to exactly zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct L1(pub f64);

/// The elastic net: `L1(alpha·l1_ratio)` plus `L2(alpha·(1 − l1_ratio))`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct L1L2 {
    /// The strength of both parts together.
    pub alpha: f64,
    /// The L1 part's share, from 0 to 1.
    pub l1_ratio: f64,
}

/// Each coefficient is drawn from N(0, τ²): `L2(σ²/(n·τ²))`, where n is the total weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaussian {
    /// The prior's standard deviation.
    pub tau: f64,
    /// The noise's standard deviation under squared loss; 1 under log loss.
    pub sigma: f64,
}

/// Each coefficient has density exp(−|w|/b)/2b: `L1(σ²/(n·b))`, where n is the total weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Laplace {
    /// The prior's scale.
    pub b: f64,
    /// The noise's standard deviation under squared loss; 1 under log loss.
    pub sigma: f64,
}

impl Prior for Flat {
    fn penalty(&self, _: f64) -> Result<Penalty> {
        Ok(Penalty::default())
    }
}

impl Prior for L2 {
    fn penalty(&self, _: f64) -> Result<Penalty> {
        Penalty::mixed(self.0, 0.0)
    }
}

impl Prior for L1 {
    fn penalty(&self, _: f64) -> Result<Penalty> {
        Penalty::mixed(self.0, 1.0)
    }
}

impl Prior for L1L2 {
    fn penalty(&self, _: f64) -> Result<Penalty> {
        Penalty::mixed(self.alpha, self.l1_ratio)
    }
}

impl Prior for Gaussian {
    fn penalty(&self, total_weight: f64) -> Result<Penalty> {
        require_positive("tau", self.tau)?;
        require_positive("sigma", self.sigma)?;
        Penalty::mixed((self.sigma / self.tau).powi(2) / total_weight, 0.0)
    }
}

impl Prior for Laplace {
    fn penalty(&self, total_weight: f64) -> Result<Penalty> {
        require_positive("b", self.b)?;
        require_positive("sigma", self.sigma)?;
        Penalty::mixed(self.sigma.powi(2) / (total_weight * self.b), 1.0)
    }
}

impl NoPrior for Flat {}
impl Unpenalized for Flat {}
impl QuadraticPrior for Flat {}
impl QuadraticPrior for L2 {}
impl QuadraticPrior for Gaussian {}
