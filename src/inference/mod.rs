//! Standard errors, tests and intervals for fits without a prior.
//!
//! [`LinearRegression`](crate::least_squares::LinearRegression) and
//! [`LogisticRegression`](crate::logistic::LogisticRegression) with `.prior(Flat)` have a `summary`
//! method. Under any other prior it does not compile, since the figures would not be valid.
//!
//! ```
//! use tercet::{ndarray::array, prelude::*};
//!
//! let (x, y) = (array![[1.0], [2.0], [3.0], [4.0], [5.0]], [1.1, 1.9, 3.2, 3.8, 5.0]);
//! let summary = LinearRegression::new().summary(&x, &y)?.names(["dose"])?;
//! println!("{summary}");
//! assert!(summary.terms()[1].p_value < 0.001);
//! let [low, high] = summary.prediction_intervals(&array![[6.0]])?[0];
//! assert!(low < 5.9 && 5.9 < high);
//! # Ok::<(), tercet::Error>(())
//! ```
//!
//! ```compile_fail
//! # use tercet::{ndarray::array, prelude::*};
//! Lasso::new(0.1).summary(&array![[1.0], [2.0]], &[1.0, 2.0]);
//! ```

mod distributions;
mod information;
mod linear;
mod logistic;
mod summary;

pub use linear::{LinearStatistics, LinearSummary};
pub use logistic::{LogisticStatistics, LogisticSummary};
pub(crate) use summary::rounded;
pub use summary::{Summary, Term, Test};
