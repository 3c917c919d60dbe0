//! Linear regression: [`LinearRegression`], solved by the [`NormalEquation`].
//!
//! Other losses, priors and optimizers can be swapped in; [`bayes`](crate::bayes) names the usual
//! choices, and [`inference`](crate::inference) adds standard errors. `docs/least-squares.md`
//! derives the solution.

mod fit;
mod minimum_norm;
mod normal_equation;
mod outputs;
mod refinement;
mod sparse;
mod tall;
mod wide;

pub use fit::LinearFit;
pub(crate) use fit::noise_variance;
pub use normal_equation::NormalEquation;
pub use outputs::MultiOutputFit;
pub(crate) use wide::Wide;

use self::normal_equation::{System, report};
use crate::estimator::Estimator;
use crate::loss::Squared;
use crate::model::Linear;
use crate::optimizer::Objective;
use crate::prior::Flat;

type Problem<'a> = Objective<'a, f64, Linear, Squared, ()>;

/// Ordinary least squares.
///
/// Minimises the weighted mean of (y − x·w − b)²/2. If several w do, it returns the shortest, and
/// [`LinearFit::rank`] says so.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[1.0, 0.0], [2.0, 1.0], [3.0, 0.0], [4.0, 2.0]];
/// let y = [3.0, 4.0, 7.0, 7.0]; // 1 + 2·x₀ − x₁
/// let fit = LinearRegression::new().fit(&x, &y)?;
/// assert!((fit.coefficients()[0] - 2.0_f64).abs() < 1e-12);
/// assert!((fit.predict(&array![[10.0, 1.0]])?[0] - 20.0).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty, mismatched or non-finite input, and negative weights.
///
/// # Cost
/// One pass of n·p² operations for n rows and p columns; see [`NormalEquation`].
pub type LinearRegression = Estimator<Linear, Squared, NormalEquation, Flat>;

impl LinearRegression {
    /// Least squares with an intercept, by the normal equation.
    pub fn new() -> Self {
        Self::from_parts(Linear::default(), Squared, NormalEquation)
    }
}

impl Default for LinearRegression {
    fn default() -> Self {
        Self::new()
    }
}
