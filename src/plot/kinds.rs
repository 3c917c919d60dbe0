//! The usual pictures.

use std::collections::BTreeMap;
use std::fmt::Display;

use ndarray::{ArrayRef2, Axis};

use super::{Plot, Style};
use crate::error::{Error, Result};
use crate::kernel::Float;
use crate::matrix::AsVector;
use crate::metrics::{Roc, check_pairs};
use crate::optimizer::Report;
use crate::path::PathFit;
use crate::pca::{Pca, PcaFit};
use crate::pipeline::LinearModel;
use crate::select::CurvePoint;
use crate::word2vec::WordVectors;

/// The first two columns, checked to have a row for each of `labels` things.
fn pairs<F: Float>(points: &ArrayRef2<F>, labels: usize) -> Result<Vec<[f64; 2]>> {
    if points.ncols() < 2 {
        return Err(Error::WrongCount { input: "columns", expected: 2, found: points.ncols() });
    }
    if points.nrows() != labels {
        return Err(Error::LengthMismatch {
            input: "labels",
            rows: points.nrows(),
            length: labels,
        });
    }
    Ok(points.rows().into_iter().map(|row| [row[0].as_f64(), row[1].as_f64()]).collect())
}

fn numbered(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = [f64; 2]> {
    (1..).zip(values).map(|(number, value)| [f64::from(number), value])
}

impl Plot {
    /// The first two columns of `points`, with a colour for each distinct label.
    pub fn scatter<F: Float, C: Ord + Display>(
        points: &ArrayRef2<F>,
        labels: impl AsVector<Elem = C>,
    ) -> Result<Self> {
        let (labels, mut groups) = (labels.as_vector(), BTreeMap::<&C, Vec<_>>::new());
        for (label, point) in labels.iter().zip(pairs(points, labels.len())?) {
            groups.entry(label).or_default().push(point);
        }
        Ok(groups.into_iter().fold(Self::new(), |plot, (label, points)| plot.dots(label, points)))
    }

    /// The first two columns of `points`, each with its name beside it.
    pub fn map<F: Float>(
        points: &ArrayRef2<F>,
        names: impl IntoIterator<Item: ToString>,
    ) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
        Ok(Self {
            names: names.clone(),
            ..Self::new().dots("", pairs(points, names.len())?).keep_shape()
        })
    }

    /// A [map](Self::map) of `words`, on the two principal axes of their unit vectors.
    pub fn word_map(vectors: &WordVectors, words: &[impl AsRef<str>]) -> Result<Self> {
        let units = vectors.unit_vectors(words)?;
        let points = Pca::new(2).fit(&units)?.transform(&units)?;
        Ok(Self::map(&points, words.iter().map(AsRef::as_ref))?.title("Word map"))
    }

    /// The objective after each iteration of a fit.
    pub fn loss_curve(report: &Report) -> Self {
        let points = || numbered(report.history.iter().copied());
        let plot = if report.history.len() > 1 {
            Self::new().line("", points())
        } else {
            Self::new().dots("", points())
        };
        plot.title("Loss").axes("iteration", "objective")
    }

    /// Each coefficient against the strength of the prior, with a name for each column. Of several
    /// scores it shows the first.
    pub fn regularization_path<Fit: LinearModel>(
        path: &PathFit<Fit>,
        names: impl IntoIterator<Item: ToString>,
    ) -> Result<Self> {
        let weights: Vec<_> =
            path.fits().iter().map(|fit| fit.weights().0.index_axis_move(Axis(0), 0)).collect();
        let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
        if let Some(other) = weights.iter().find(|weights| weights.len() != names.len()) {
            return Err(Error::WrongCount {
                input: "names",
                expected: other.len(),
                found: names.len(),
            });
        }
        // The legend may run out of room, so the largest come first.
        let size = |j: usize| weights.iter().map(|weights| weights[j].abs()).fold(0.0, f64::max);
        let mut used: Vec<_> =
            (0..names.len()).map(|j| (size(j), j)).filter(|&(size, _)| size > 0.0).collect();
        used.sort_by(|a, b| b.0.total_cmp(&a.0));
        let line = |plot: Self, (_, j): (f64, usize)| {
            plot.line(
                &names[j],
                path.alphas().iter().zip(&weights).map(|(&alpha, weights)| [alpha, weights[j]]),
            )
        };
        let plot = used.into_iter().fold(Self::new(), line).logarithmic(true, false);
        Ok(plot.title("Regularisation path").axes("strength of the prior", "coefficient"))
    }

    /// Each principal axis's share of the variance, and their running total.
    pub fn scree<F: Float>(fit: &PcaFit<F>) -> Self {
        let shares =
            || fit.explained_variance_ratio().into_iter().map(|share| 100.0 * share.as_f64());
        let totals = shares().scan(0.0, |total, share| {
            *total += share;
            Some(*total)
        });
        let plot = Self::new().dots("each", numbered(shares())).line("together", numbered(totals));
        plot.title("Variance explained").axes("component", "per cent")
    }

    /// A ROC curve, over the diagonal of chance.
    pub fn roc(roc: &Roc) -> Self {
        let points =
            roc.points().iter().map(|point| [point.false_positive_rate, point.true_positive_rate]);
        let plot = Self::new().line("", points).with("", [[0.0; 2], [1.0; 2]], Style::Guide);
        plot.title(format!("ROC, area {:.3}", roc.auc()))
            .axes("false positive rate", "true positive rate")
    }

    /// What each prediction missed by, against the prediction. A good fit leaves a level band.
    pub fn residuals(
        truth: impl AsVector<Elem: Float>,
        predicted: impl AsVector<Elem: Float>,
    ) -> Result<Self> {
        let (truth, predicted) = (truth.as_vector(), predicted.as_vector().mapv(Float::as_f64));
        check_pairs(truth.len(), predicted.len())?;
        let ends =
            [f64::min, f64::max].map(|end| [predicted.fold(predicted[0], |a, &b| end(a, b)), 0.0]);
        let points = predicted.iter().zip(truth).map(|(&found, y)| [found, y.as_f64() - found]);
        let plot = Self::new().dots("", points).with("", ends, Style::Guide);
        Ok(plot.title("Residuals").axes("predicted", "actual − predicted"))
    }

    /// The mean scores on training and on held-out rows, against the number of training rows.
    pub fn learning_curve(curve: &[CurvePoint]) -> Self {
        let training = curve.iter().map(|point| [point.rows as f64, point.training.mean()]);
        let held_out = curve.iter().map(|point| [point.rows as f64, point.held_out.mean()]);
        Self::new()
            .line("training", training)
            .line("held out", held_out)
            .title("Learning curve")
            .axes("training rows", "score")
    }
}
