//! Fitting a linear model to labels, and what that returns.

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::{label, separation};
use crate::error::{Error, Result, consistent, require};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Persist, kind_in};
use crate::kernel::{self, Float};
use crate::loss::{Class, ClassWeights, Link, Loss};
use crate::matrix::{AsMatrix, AsVector, Data};
use crate::model::{Coefficients, Linear};
use crate::optimizer::{Optimizer, Report, Stop};
use crate::prior::{Penalty, Prior};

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
        let (data, classes) =
            label(Data::unlabeled(&x)?, labels.as_vector(), &self.model.class_weights)?;
        self.fit_classes(&data, classes)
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
        let data = Data::unlabeled(&x)?.weighted(&weights)?;
        let (data, classes) = label(data, labels.as_vector(), &self.model.class_weights)?;
        self.fit_classes(&data, classes)
    }

    /// Weights the classes, as when one is rare. Probabilities are then those of the weighted data.
    pub fn class_weights(mut self, class_weights: ClassWeights) -> Self {
        self.model.class_weights = class_weights;
        self
    }

    pub(crate) fn fit_classes<F: Float, C: Clone>(
        &self,
        data: &Data<Class>,
        classes: Vec<C>,
    ) -> Result<LogisticFit<F, C>>
    where
        L: Loss<f64, Class>,
        O: Optimizer<f64, Linear<Class>, L, P>,
        P: Prior,
    {
        let Fitted { params, report, .. } = self.train(data)?;
        let penalty = self.prior.penalty(data.total_weight())?;
        if report.stop == Stop::BudgetSpent
            && self.optimizer.chooses_its_budget()
            && penalty.is_zero()
        {
            separation::check_by_descent(&self.model, &self.loss, data, params.clone())?;
        }
        LogisticFit::new((&self.model, &self.loss, penalty), data, classes, (params, report))
    }
}

/// A fitted logistic or softmax regression, for labels of type `C`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored<C>")]
#[serde(bound(serialize = "C: Serialize", deserialize = "F: Float, C: Deserialize<'de>"))]
pub struct LogisticFit<F, C> {
    classes: Vec<C>,
    #[serde(skip)]
    coefficients: Array2<F>,
    #[serde(skip)]
    intercepts: Array1<F>,
    /// Kept in f64, since in f32 the intercept of offset columns would cancel badly.
    params: Coefficients,
    /// Of two classes, the second is predicted above this probability.
    threshold: f64,
    report: Report,
}

#[derive(Deserialize)]
struct Stored<C> {
    classes: Vec<C>,
    params: Coefficients,
    threshold: f64,
    report: Report,
}

impl<F: Float, C> TryFrom<Stored<C>> for LogisticFit<F, C> {
    type Error = Error;

    fn try_from(Stored { classes, params, threshold, report }: Stored<C>) -> Result<Self> {
        let (coefficients, intercepts) = params.rounded()?;
        check_scores(classes.len(), intercepts.len())?;
        Ok(Self { classes, coefficients, intercepts, params, threshold, report })
    }
}

impl<F: Float, C> Persist for LogisticFit<F, C> {
    fn kind() -> String {
        kind_in::<F>("LogisticFit")
    }
}

impl<F: Float, C: Clone> LogisticFit<F, C> {
    pub(crate) fn new(
        (model, loss, penalty): (&Linear<Class>, &impl Loss<f64, Class>, Penalty),
        data: &Data<Class>,
        classes: Vec<C>,
        (params, report): (Coefficients, Report),
    ) -> Result<Self> {
        if penalty.is_zero() && !loss.attains_minimum() && report.stop == Stop::Converged {
            separation::check(model, data, &params)?;
        }
        Self::assemble(classes, params, report)
    }

    pub(crate) fn assemble(classes: Vec<C>, params: Coefficients, report: Report) -> Result<Self> {
        Stored { classes, params, threshold: 0.5, report }.try_into()
    }

    /// A classifier that was fitted elsewhere, from what its [`classes`](Self::classes),
    /// [`coefficients`](Self::coefficients) and [`intercepts`](Self::intercepts) are to be.
    ///
    /// # Errors
    /// If the classes are not sorted and distinct, the shapes disagree, or a number is not finite.
    pub fn from_coefficients(
        classes: impl Into<Vec<C>>,
        coefficients: &ArrayRef2<F>,
        intercepts: impl AsVector<Elem = F>,
    ) -> Result<Self>
    where
        C: Ord,
    {
        let (classes, report) = (classes.into(), Report::of_given_parameters());
        consistent(classes.is_sorted_by(|a, b| a < b), "sorted, distinct classes")?;
        let params = Coefficients::known(coefficients.view(), intercepts.as_vector())?;
        Self::assemble(classes, params, report)
    }

    pub(crate) fn params(&self) -> &Coefficients {
        &self.params
    }

    /// Makes [`predict`](Self::predict) give the second of two classes where its probability is
    /// above `threshold`, rather than above a half.
    ///
    /// # Errors
    /// If there are more than two classes, or `threshold` is not between 0 and 1.
    pub fn with_threshold(mut self, threshold: f64) -> Result<Self> {
        if self.classes.len() != 2 {
            return Err(Error::NotBinary { what: "a threshold", classes: self.classes.len() });
        }
        require((0.0..=1.0).contains(&threshold), "threshold", threshold, "between 0 and 1")?;
        self.threshold = threshold;
        Ok(self)
    }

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
        let cutoff = (self.threshold / (1.0 - self.threshold)).ln();
        x.map_affine(self.params.parts(), &mut best, |scores, best| {
            best_classes(scores, cutoff, best)
        })?;
        let label = |&class: &Class| self.classes[class as usize].clone();
        Ok(best.iter().map(label).collect())
    }

    /// x·W + b, a row per row of `x`: the log-odds of the second of two classes, or else a score
    /// per class whose softmax is its probability.
    pub fn decision_scores(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.params.predict(Link::Identity, &x.as_matrix())
    }

    /// The probability of each class, a row per row of `x`.
    pub fn predict_proba(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        let (x, classes) = (x.as_matrix(), self.classes.len());
        let mut probabilities = kernel::zeros((x.rows(), classes));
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

/// Checks a loaded classifier.
pub(crate) fn check_scores(classes: usize, scores: usize) -> Result<()> {
    let fits = classes > 1 && scores == Linear::scores_for(classes);
    consistent(fits, "one score for two classes, or one for each of more")
}

pub(crate) fn best_classes(scores: &[f64], cutoff: f64, best: &mut [Class]) {
    let width = (scores.len() / best.len().max(1)).max(1);
    for (row, best) in scores.chunks(width).zip(best) {
        *best = match row {
            &[log_odds] => Class::from(log_odds > cutoff),
            _ => kernel::place_of_largest(row) as Class,
        };
    }
}

pub(crate) fn probabilities_of(scores: &[f64], classes: usize) -> Vec<f64> {
    let mut rows = match classes {
        2 => scores.iter().flat_map(|&log_odds| [0.0, log_odds]).collect(),
        _ => scores.to_vec(),
    };
    kernel::softmax(&mut rows, classes);
    rows
}
