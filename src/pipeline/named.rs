//! Coefficients and summaries under the columns' names.

use std::fmt;

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1};

use super::{FittedPipeline, FittedStep, Pipeline};
use crate::bayes::Posterior;
use crate::error::{Result, consistent};
use crate::estimator::Estimator;
use crate::inference::{LinearSummary, LogisticSummary, rounded};
use crate::least_squares::LinearFit;
use crate::logistic::LogisticFit;
use crate::loss::{Class, LogLoss, Squared};
use crate::matrix::AsVector;
use crate::model::Linear;
use crate::path::Validated;
use crate::prior::Unpenalized;
use crate::table::{Features, Schema, TableView};

/// A fit whose scores are x·W + b.
pub trait LinearModel {
    /// A row of coefficients and an intercept for each score.
    fn weights(&self) -> (Array2<f64>, Array1<f64>);

    /// For a classifier, the class that each score speaks for.
    fn score_names(&self) -> Vec<String> {
        Vec::new()
    }
}

impl LinearModel for LinearFit {
    fn weights(&self) -> (Array2<f64>, Array1<f64>) {
        (
            self.coefficients().insert_axis(Axis(0)).to_owned(),
            aview1(&[self.intercept()]).to_owned(),
        )
    }
}

impl LinearModel for Posterior {
    fn weights(&self) -> (Array2<f64>, Array1<f64>) {
        self.mean().weights()
    }
}

impl<C: Clone + fmt::Debug> LinearModel for LogisticFit<f64, C> {
    fn weights(&self) -> (Array2<f64>, Array1<f64>) {
        (self.coefficients().to_owned(), self.intercepts().to_owned())
    }

    fn score_names(&self) -> Vec<String> {
        let scored = &self.classes()[self.classes().len() - self.intercepts().len()..];
        scored.iter().map(|class| format!("{class:?}")).collect()
    }
}

impl<Fit: LinearModel> LinearModel for Validated<Fit> {
    fn weights(&self) -> (Array2<f64>, Array1<f64>) {
        self.fit().weights()
    }

    fn score_names(&self) -> Vec<String> {
        self.fit().score_names()
    }
}

/// A pipeline's coefficients by name. Print it for a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamedCoefficients {
    /// The name of each column that the estimator sees.
    pub names: Vec<String>,
    /// A row per score, and a column per name.
    pub coefficients: Array2<f64>,
    /// One per score.
    pub intercepts: Array1<f64>,
    /// For a classifier, the class that each score speaks for.
    pub score_names: Vec<String>,
}

impl NamedCoefficients {
    /// A column's coefficient in each score.
    pub fn of(&self, name: &str) -> Result<ArrayView1<'_, f64>> {
        let j = Schema::of_numbers(self.names.iter().cloned()).find([name])?[0];
        Ok(self.coefficients.column(j))
    }
}

impl fmt::Display for NamedCoefficients {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = || self.names.iter().map(String::as_str).chain(["intercept"]);
        let width = names().map(|name| name.chars().count()).max().unwrap_or(0).min(60);
        let values = self.coefficients.columns().into_iter().chain([self.intercepts.view()]);
        let room = self.score_names.iter().map(|name| name.chars().count()).fold(11, usize::max);
        if !self.score_names.is_empty() {
            write!(f, "{:width$}", "")?;
            self.score_names.iter().try_for_each(|name| write!(f, " {name:>room$}"))?;
            writeln!(f)?;
        }
        for (line, (name, values)) in names().zip(values).enumerate() {
            write!(f, "{}{name:width$}", if line > 0 { "\n" } else { "" })?;
            values.iter().try_for_each(|&value| write!(f, " {:>room$}", rounded(value)))?;
        }
        Ok(())
    }
}

impl<Fit: LinearModel> FittedPipeline<Fit> {
    /// The coefficients by name, in the units of the input: the work of the scalers is undone.
    ///
    /// A product or a component that was made from scaled columns stays one of scaled columns.
    pub fn coefficients(&self) -> Result<NamedCoefficients> {
        let (mut coefficients, mut intercepts) = self.model().weights();
        consistent(
            coefficients.ncols() == self.outputs().width(),
            "a coefficient for each column",
        )?;
        // Going back through the steps: each column, and the one of the estimator's that it becomes.
        let mut becomes: Vec<Option<usize>> = (0..coefficients.ncols()).map(Some).collect();
        for step in self.steps().iter().rev() {
            match step {
                FittedStep::Imputer(_) => {}
                FittedStep::Scaler(scaler) => {
                    for (j, &last) in becomes.iter().enumerate() {
                        let Some(last) = last else { continue };
                        let mut column = coefficients.column_mut(last);
                        column /= scaler.scales()[j];
                        intercepts.scaled_add(-scaler.shifts()[j], &column);
                    }
                }
                FittedStep::OneHot(encoder) => {
                    let later = std::mem::replace(&mut becomes, vec![None; step.width()]);
                    encoder.kept().for_each(|(j, place)| becomes[j] = later[place]);
                }
                _ => break,
            }
        }
        Ok(NamedCoefficients {
            names: self.names(),
            coefficients,
            intercepts,
            score_names: self.model().score_names(),
        })
    }
}

impl<O, P: Unpenalized> Pipeline<Estimator<Linear, Squared, O, P>> {
    /// The estimator's [summary](crate::inference) of the prepared columns, under their names.
    ///
    /// It is in their units, so leave scalers out: they change no test. Encode with
    /// [`drop_first`](crate::preprocess::OneHot::drop_first).
    pub fn summary(&self, x: impl Features, y: impl AsVector<Elem = f64>) -> Result<LinearSummary> {
        let summarise =
            |x: &TableView| x.with_matrix(|m| self.estimator.summary(m, y))?.names(x.names());
        Ok(self.prepare(&x.table_view(), None, summarise)?.1)
    }
}

impl<O, P: Unpenalized> Pipeline<Estimator<Linear<Class>, LogLoss, O, P>> {
    /// The same for two classes.
    pub fn summary<C: Ord + Clone>(
        &self,
        x: impl Features,
        labels: impl AsVector<Elem = C>,
    ) -> Result<LogisticSummary<f64, C>> {
        let summarise =
            |x: &TableView| x.with_matrix(|m| self.estimator.summary(m, labels))?.names(x.names());
        Ok(self.prepare(&x.table_view(), None, summarise)?.1)
    }
}
