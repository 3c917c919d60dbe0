//! Measures of probabilities and scores.

use std::collections::BTreeMap;
use std::fmt::Debug;

use ndarray::ArrayRef2;
use rayon::slice::ParallelSliceMut;

use super::check_pairs;
use crate::error::{Error, Result};
use crate::kernel::Float;
use crate::matrix::{AsVector, finite_values};
use crate::preprocess::unknown;

/// The mean of −ln p, where p is the probability that was given to the true class.
///
/// `probabilities` has a column for each of `classes`, and rows that sum to 1. So that one
/// confident miss is not infinite, p is kept within the machine epsilon of 0 and of 1.
pub fn log_loss<C: Ord + Debug, F: Float>(
    truth: impl AsVector<Elem = C>,
    probabilities: &ArrayRef2<F>,
    classes: &[C],
) -> Result<f64> {
    let (truth, epsilon) = (truth.as_vector(), F::epsilon().as_f64());
    check_pairs(truth.len(), probabilities.nrows())?;
    if classes.len() != probabilities.ncols() {
        return Err(Error::WrongCount {
            input: "classes",
            expected: probabilities.ncols(),
            found: classes.len(),
        });
    }
    let (columns, mut total): (BTreeMap<&C, usize>, _) = (classes.iter().zip(0..).collect(), 0.0);
    for (label, row) in truth.iter().zip(probabilities.rows()) {
        let (sum, least) =
            row.fold((0.0, 1.0), |(sum, least), p| (sum + p.as_f64(), p.as_f64().min(least)));
        let is_distribution = (sum - 1.0_f64).abs() < 1e-3 && least >= 0.0;
        if !is_distribution {
            return Err(Error::NotADistribution { input: "a row of probabilities", sum, least });
        }
        let column = *columns.get(label).ok_or_else(|| unknown(label))?;
        total -= row[column].as_f64().clamp(epsilon, 1.0 - epsilon).ln();
    }
    Ok(total / truth.len() as f64)
}

/// The area under the [`Roc`] curve.
pub fn roc_auc<C: PartialEq>(
    truth: impl AsVector<Elem = C>,
    scores: impl AsVector<Elem: Float>,
    positive: &C,
) -> Result<f64> {
    Ok(Roc::new(truth, scores, positive)?.auc())
}

/// The trade between finding one class and raising false alarms, as the threshold on a score falls.
///
/// ```
/// use tercet::prelude::*;
///
/// let roc = Roc::new([false, false, true, true], [0.1, 0.4, 0.4, 0.8], &true)?;
/// assert_eq!(roc.auc(), 0.875);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Roc {
    points: Vec<RocPoint>,
    auc: f64,
}

/// What comes of calling every row positive whose score is at least `threshold`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RocPoint {
    /// A score; infinite at the first point.
    pub threshold: f64,
    /// The share of the other rows that are called positive.
    pub false_positive_rate: f64,
    /// The share of the positive rows that are called so.
    pub true_positive_rate: f64,
}

impl Roc {
    /// From scores that are higher for the `positive` class. It fails unless there are rows of
    /// that class and of another.
    pub fn new<C: PartialEq>(
        truth: impl AsVector<Elem = C>,
        scores: impl AsVector<Elem: Float>,
        positive: &C,
    ) -> Result<Self> {
        let (truth, scores) = (truth.as_vector(), finite_values("the score", scores.as_vector())?);
        check_pairs(truth.len(), scores.len())?;
        let mut by_class = [Vec::new(), Vec::new()];
        truth
            .iter()
            .zip(&*scores)
            .for_each(|(label, score)| by_class[usize::from(label == positive)].push(score + 0.0));
        Self::of(by_class)
    }

    /// From the scores of the negative rows and of the positive ones.
    fn of(mut scores: [Vec<f64>; 2]) -> Result<Self> {
        if scores.iter().any(Vec::is_empty) {
            return Err(Error::Undefined {
                what: "the ROC curve",
                when: "no row, or every row, is positive",
            });
        }
        scores.iter_mut().for_each(|scores| scores.par_sort_unstable_by(|a, b| b.total_cmp(a)));
        let [negatives, positives] = scores.each_ref().map(|scores| scores.len() as f64);
        let point = |threshold, above: [usize; 2]| RocPoint {
            threshold,
            false_positive_rate: above[0] as f64 / negatives,
            true_positive_rate: above[1] as f64 / positives,
        };
        let (mut points, mut above, mut twice_area) =
            (vec![point(f64::INFINITY, [0; 2])], [0; 2], 0_u128);
        while let Some(threshold) =
            [0, 1].iter().filter_map(|&c| scores[c].get(above[c]).copied()).reduce(f64::max)
        {
            // Rows that tie are passed together, along a diagonal.
            let ties = [0, 1].map(|c| {
                scores[c][above[c]..].iter().take_while(|&&score| score == threshold).count()
            });
            twice_area += ties[0] as u128 * (2 * above[1] + ties[1]) as u128;
            above = [above[0] + ties[0], above[1] + ties[1]];
            points.push(point(threshold, above));
        }
        Ok(Self { points, auc: twice_area as f64 / (2.0 * negatives * positives) })
    }

    /// The origin, and then a point for each distinct score.
    pub fn points(&self) -> &[RocPoint] {
        &self.points
    }

    /// The area under the curve: the chance that a positive row outscores another, a tie counting
    /// as half.
    pub fn auc(&self) -> f64 {
        self.auc
    }
}
