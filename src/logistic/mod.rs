//! Classification: [`LogisticRegression`], for two classes or many.
//!
//! `docs/logistic.md` derives the objective and the update.

mod batches;
mod fit;
mod labels;
mod separation;
mod sweep;

pub use fit::LogisticFit;
pub(crate) use fit::{best_classes, check_scores, probabilities_of};
pub(crate) use labels::{MOST_CLASSES, distinct, label};
pub use sweep::Sweep;

use crate::estimator::Estimator;
use crate::loss::{Class, LogLoss};
use crate::model::Linear;
use crate::optimizer::GradientDescent;
use crate::prior::Gaussian;

/// Logistic regression for two classes, and softmax regression for more.
///
/// Minimises the weighted mean log loss plus the prior's penalty. The default prior is N(0, 1) on
/// each coefficient, which is `L2(1/n)` for a total weight n and scikit-learn's `C = 1`; any `C` is
/// `L2(1/(C·n))`. `.prior(Flat)` gives the maximum-likelihood estimate. Labels are of any type that
/// is `Ord + Clone`, and features need no scaling.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let hours = array![[0.5], [1.0], [2.0], [2.5], [3.0], [4.0], [5.0]];
/// let result = ["fail", "fail", "pass", "fail", "pass", "pass", "pass"];
/// let fit = LogisticRegression::new().fit(&hours, &result)?;
/// assert_eq!(fit.classes(), ["fail", "pass"]);
/// assert_eq!(fit.predict(&array![[4.5]])?[0], "pass");
/// assert!(fit.predict_proba(&array![[4.5]])?[[0, 1]] > 0.8);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty, mismatched or non-finite input; one class, or over 10,000; separable classes under
/// `Flat`, where no estimate exists; and a search that reaches its cap.
///
/// # Cost
/// One pass over x for each step of [`GradientDescent`], of which there are usually tens.
pub type LogisticRegression = Estimator<Linear<Class>, LogLoss, GradientDescent, Gaussian>;

impl LogisticRegression {
    /// Logistic regression with an intercept and the default prior, by gradient descent.
    pub fn new() -> Self {
        let prior = Gaussian { tau: 1.0, sigma: 1.0 };
        Estimator::from_parts(Linear::default(), LogLoss, GradientDescent::new()).prior(prior)
    }
}

impl Default for LogisticRegression {
    fn default() -> Self {
        Self::new()
    }
}
