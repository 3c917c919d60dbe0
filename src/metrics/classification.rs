//! Counts of predicted labels against true ones.

use std::fmt::{self, Debug, Display};

use ndarray::{Array2, ArrayView2};

use super::check_pairs;
use crate::error::{Error, Result};
use crate::logistic::MOST_CLASSES;
use crate::matrix::AsVector;
use crate::preprocess::LabelEncoder;

/// The share of labels that were predicted.
pub fn accuracy<C: PartialEq>(
    truth: impl AsVector<Elem = C>,
    predicted: impl AsVector<Elem = C>,
) -> Result<f64> {
    let (truth, predicted) = (truth.as_vector(), predicted.as_vector());
    check_pairs(truth.len(), predicted.len())?;
    Ok(truth.iter().zip(predicted).filter(|(a, b)| a == b).count() as f64 / truth.len() as f64)
}

/// [`ConfusionMatrix::precision`] of the `positive` class.
pub fn precision<C: Ord + Clone + Debug>(
    truth: impl AsVector<Elem = C>,
    predicted: impl AsVector<Elem = C>,
    positive: &C,
) -> Result<f64> {
    ConfusionMatrix::new(truth, predicted)?.precision(positive)
}

/// [`ConfusionMatrix::recall`] of the `positive` class.
pub fn recall<C: Ord + Clone + Debug>(
    truth: impl AsVector<Elem = C>,
    predicted: impl AsVector<Elem = C>,
    positive: &C,
) -> Result<f64> {
    ConfusionMatrix::new(truth, predicted)?.recall(positive)
}

/// [`ConfusionMatrix::f1`] of the `positive` class.
pub fn f1<C: Ord + Clone + Debug>(
    truth: impl AsVector<Elem = C>,
    predicted: impl AsVector<Elem = C>,
    positive: &C,
) -> Result<f64> {
    ConfusionMatrix::new(truth, predicted)?.f1(positive)
}

/// How often each true class was given each label. Print it for a table, with each class's
/// precision, recall and F1.
///
/// A share of no rows is 0. Asking about a label that is neither true nor predicted is an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfusionMatrix<C> {
    classes: LabelEncoder<C>,
    counts: Array2<usize>,
}

impl<C: Ord + Clone + Debug> ConfusionMatrix<C> {
    /// Counts the pairs, for up to 10,000 classes.
    pub fn new(truth: impl AsVector<Elem = C>, predicted: impl AsVector<Elem = C>) -> Result<Self> {
        let (truth, predicted) = (truth.as_vector(), predicted.as_vector());
        check_pairs(truth.len(), predicted.len())?;
        let classes = LabelEncoder::of(truth.into_iter().chain(predicted));
        let k = classes.classes().len();
        if k > MOST_CLASSES {
            return Err(Error::TooManyClasses { limit: MOST_CLASSES });
        }
        let mut counts = Array2::zeros((k, k));
        for (truth, predicted) in truth.iter().zip(predicted) {
            counts[[classes.number(truth)?, classes.number(predicted)?]] += 1;
        }
        Ok(Self { classes, counts })
    }

    /// The labels that are true or predicted anywhere, sorted.
    pub fn classes(&self) -> &[C] {
        self.classes.classes()
    }

    /// A row for each true class and a column for each predicted one.
    pub fn counts(&self) -> ArrayView2<'_, usize> {
        self.counts.view()
    }

    /// The share of all rows that were given their own label.
    pub fn accuracy(&self) -> f64 {
        share(self.counts.diag().sum(), self.counts.sum())
    }

    /// The share of the rows that were given this label which truly have it.
    pub fn precision(&self, class: &C) -> Result<f64> {
        Ok(self.measures(self.classes.number(class)?)[0])
    }

    /// The share of the rows that truly have this label which were given it.
    pub fn recall(&self, class: &C) -> Result<f64> {
        Ok(self.measures(self.classes.number(class)?)[1])
    }

    /// The harmonic mean of this label's precision and recall.
    pub fn f1(&self, class: &C) -> Result<f64> {
        Ok(self.measures(self.classes.number(class)?)[2])
    }

    /// The mean precision, recall and F1 of the classes.
    pub fn macro_average(&self) -> [f64; 3] {
        self.average(|_| 1.0 / self.counts.nrows() as f64)
    }

    /// The same, with each class weighted by its true rows.
    pub fn weighted_average(&self) -> [f64; 3] {
        let all = self.counts.sum();
        self.average(|class| share(self.counts.row(class).sum(), all))
    }

    fn average(&self, weight: impl Fn(usize) -> f64) -> [f64; 3] {
        (0..self.counts.nrows()).fold([0.0; 3], |sums, class| {
            let (weight, measures) = (weight(class), self.measures(class));
            [0, 1, 2].map(|at| sums[at] + weight * measures[at])
        })
    }

    fn measures(&self, class: usize) -> [f64; 3] {
        let (right, given, truly) = (
            self.counts[[class, class]],
            self.counts.column(class).sum(),
            self.counts.row(class).sum(),
        );
        [share(right, given), share(right, truly), share(2 * right, given + truly)]
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

impl<C: Ord + Clone + Debug + Display> Display for ConfusionMatrix<C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const CORNER: &str = "true \\ predicted";
        let names: Vec<String> = self.classes().iter().map(C::to_string).collect();
        let length = |name: &String| name.chars().count().min(60);
        let side = names.iter().map(length).fold(CORNER.len(), usize::max);
        let digits = self.counts.iter().max().map_or(1, |most| most.to_string().len());
        write!(f, "{CORNER:side$}")?;
        names.iter().try_for_each(|name| write!(f, "  {name:>digits$}"))?;
        write!(f, "   precision  recall     F1")?;
        for (class, name) in names.iter().enumerate() {
            write!(f, "\n{name:side$}")?;
            for (count, title) in self.counts.row(class).iter().zip(&names) {
                write!(f, "  {count:>0$}", digits.max(length(title)))?;
            }
            let [precision, recall, f1] = self.measures(class);
            write!(f, "{precision:12.3}{recall:8.3}{f1:7.3}")?;
        }
        Ok(())
    }
}
