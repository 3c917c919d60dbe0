//! Fitting a linear model to labels, and what that returns.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::{labels, separation};
use crate::error::Result;
use crate::estimator::{Estimator, Fitted};
use crate::kernel::{self, Float};
use crate::loss::{Class, Loss};
use crate::matrix::{AsMatrix, AsVector, Data};
use crate::model::{Coefficients, Linear};
use crate::optimizer::{Optimizer, Report, Stop};
use crate::prior::Prior;

impl<L, O, P> Estimator<Linear<Class>, L, O, P> {
    /// Fits to a matrix `x`, a row per sample, and a label for each row.
    pub fn fit<F: Float, C: Ord + Clone>(
        &self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
    ) -> Result<LogisticFit<F, C>>
    where
        L: Loss<f64, Class>,
        O: Optimizer<f64, Linear<Class>, L, P>,
        P: Prior,
    {
        self.fit_labels(Data::unlabeled(&x)?, labels.as_vector())
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float, C: Ord + Clone>(
        &self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<LogisticFit<F, C>>
    where
        L: Loss<f64, Class>,
        O: Optimizer<f64, Linear<Class>, L, P>,
        P: Prior,
    {
        self.fit_labels(Data::unlabeled(&x)?.weighted(&weights)?, labels.as_vector())
    }

    fn fit_labels<F: Float, C: Ord + Clone>(
        &self,
        data: Data,
        labels: ArrayView1<C>,
    ) -> Result<LogisticFit<F, C>>
    where
        L: Loss<f64, Class>,
        O: Optimizer<f64, Linear<Class>, L, P>,
        P: Prior,
    {
        data.check_length("y", labels.len())?;
        let (classes, indices) = labels::encode(labels, data.weights())?;
        let data = data.with_targets(indices)?;
        let Fitted { params, report, .. } = self.train(&data)?;
        let unpenalized = self.prior.penalty(data.total_weight())?.is_zero();
        if unpenalized && !self.loss.attains_minimum() && report.stop == Stop::Converged {
            separation::check(&self.model, &data, &params)?;
        }
        let (coefficients, intercepts) = params.rounded()?;
        Ok(LogisticFit { classes, coefficients, intercepts, params, report })
    }
}

/// A fitted logistic or softmax regression, for labels of type `C`.
#[derive(Clone, Debug)]
pub struct LogisticFit<F, C> {
    classes: Vec<C>,
    coefficients: Array2<F>,
    intercepts: Array1<F>,
    /// Kept in f64, since in f32 the intercept of offset columns would cancel badly.
    params: Coefficients,
    report: Report,
}

impl<F: Float, C: Clone> LogisticFit<F, C> {
    /// The labels, sorted. Probability columns and score rows are in this order.
    pub fn classes(&self) -> &[C] {
        &self.classes
    }

    /// A row per score: one for the log-odds of the second of two classes, or else one per class.
    pub fn coefficients(&self) -> ArrayView2<'_, F> {
        self.coefficients.view()
    }

    /// An intercept per score.
    pub fn intercepts(&self) -> ArrayView1<'_, F> {
        self.intercepts.view()
    }

    /// The most probable label of each row; of equals, the first. It fails if `x` has the wrong
    /// width or is not finite.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<C>> {
        let x = x.as_matrix();
        let mut best = vec![0; x.rows()];
        x.map_affine(self.params.parts(), &mut best, best_classes)?;
        let label = |&class: &Class| self.classes[class as usize].clone();
        Ok(best.iter().map(label).collect())
    }

    /// The probability of each class, a row per row of `x`.
    pub fn predict_proba(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        let (x, classes) = (x.as_matrix(), self.classes.len());
        let mut probabilities = Array2::zeros((x.rows(), classes));
        let out = probabilities.as_slice_mut().expect("a new array is row-major");
        x.map_affine(self.params.parts(), out, |scores, out| {
            kernel::convert(&probabilities_of(scores, classes), None, out)
        })?;
        Ok(probabilities)
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

fn best_classes(scores: &mut [f64], best: &mut [Class]) {
    let width = scores.len() / best.len();
    for (row, best) in scores.chunks(width).zip(best) {
        *best = match row {
            &[log_odds] => Class::from(log_odds > 0.0),
            _ => (1..width).fold(0, |best, c| if row[c] > row[best] { c } else { best }) as Class,
        };
    }
}

fn probabilities_of(scores: &[f64], classes: usize) -> Vec<f64> {
    let mut rows = match classes {
        2 => scores.iter().flat_map(|&log_odds| [0.0, log_odds]).collect(),
        _ => scores.to_vec(),
    };
    kernel::softmax(&mut rows, classes);
    rows
}
