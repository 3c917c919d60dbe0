//! What validation measures.

use std::fmt::{self, Debug};

use ndarray::{Array1, ArrayView1};

use crate::error::Result;
use crate::inference::rounded;
use crate::kernel::{self, Float};
use crate::matrix::AsVector;
use crate::metrics::{self, ConfusionMatrix};
use crate::pipeline::{Classifier, Predictor};
use crate::preprocess::unknown;
use crate::table::TableView;

/// A measure of a `Fit` on some rows with targets of type `Y`.
///
/// A closure of the same arguments as [`score`](Self::score) is one too, for which higher is better.
pub trait Score<Fit, Y>: Sync {
    /// Whether a search looks for the least, as for an error.
    const LOWER_IS_BETTER: bool = false;

    /// The measure.
    fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<Y>) -> Result<f64>;
}

impl<Fit, Y, M: Fn(&Fit, &TableView, ArrayView1<Y>) -> Result<f64> + Sync> Score<Fit, Y> for M {
    fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<Y>) -> Result<f64> {
        self(fit, x, y)
    }
}

macro_rules! of_numbers {
    ($($name:ident: $metric:ident, $is_error:literal;)*) => {$(
        #[doc = concat!("Scores by [`metrics::", stringify!($metric), "`].")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name;

        impl<Fit: Predictor<Output: AsVector<Elem: Float>>, Y: Float> Score<Fit, Y> for $name {
            const LOWER_IS_BETTER: bool = $is_error;

            fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<Y>) -> Result<f64> {
                metrics::$metric(y, fit.predict_rows(x)?)
            }
        }
    )*};
}

of_numbers! {
    RSquared: r_squared, false;
    MeanSquaredError: mean_squared_error, true;
    MeanAbsoluteError: mean_absolute_error, true;
}

/// Scores by [`metrics::accuracy`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accuracy;

impl<C: PartialEq, Fit: Predictor<Output = Array1<C>>> Score<Fit, C> for Accuracy {
    fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<C>) -> Result<f64> {
        metrics::accuracy(y, fit.predict_rows(x)?)
    }
}

/// Scores by [`metrics::f1`] of this class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct F1<C>(pub C);

impl<C: Ord + Clone + Debug + Sync, Fit: Predictor<Output = Array1<C>>> Score<Fit, C> for F1<C> {
    fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<C>) -> Result<f64> {
        metrics::f1(y, fit.predict_rows(x)?, &self.0)
    }
}

/// Scores by the mean F1 of the classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MacroF1;

impl<C: Ord + Clone + Debug, Fit: Predictor<Output = Array1<C>>> Score<Fit, C> for MacroF1 {
    fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<C>) -> Result<f64> {
        Ok(ConfusionMatrix::new(y, fit.predict_rows(x)?)?.macro_average()[2])
    }
}

/// Scores by [`metrics::roc_auc`] of this class's probability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Auc<C>(pub C);

impl<C: PartialEq + Debug + Sync, Fit: Classifier<Label = C>> Score<Fit, C> for Auc<C> {
    fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<C>) -> Result<f64> {
        let column = fit
            .labels()
            .iter()
            .position(|label| *label == self.0)
            .ok_or_else(|| unknown(&self.0))?;
        metrics::roc_auc(y, fit.probabilities(x)?.column(column), &self.0)
    }
}

/// Scores by [`metrics::log_loss`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CrossEntropy;

impl<C: Ord + Debug, Fit: Classifier<Label = C>> Score<Fit, C> for CrossEntropy {
    const LOWER_IS_BETTER: bool = true;

    fn score(&self, fit: &Fit, x: &TableView, y: ArrayView1<C>) -> Result<f64> {
        metrics::log_loss(y, &fit.probabilities(x)?, fit.labels())
    }
}

/// A score for each fold. It prints as their mean ± their standard deviation.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores(pub(super) Vec<f64>);

impl Scores {
    /// Each fold's.
    pub fn each(&self) -> &[f64] {
        &self.0
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        kernel::sum(&self.0) / self.0.len() as f64
    }

    /// Their standard deviation, with the number of folds as the divisor.
    pub fn deviation(&self) -> f64 {
        ndarray::aview1(&self.0).std(0.0)
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ± {}", rounded(self.mean()), rounded(self.deviation()))
    }
}
