//! A fitted pipeline.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{Classifier, FittedStep, Predictor};
use crate::error::{Result, consistent};
use crate::file::{Check, Checked, Persist};
use crate::table::{Column, Features, Mapping, Schema, Table, TableView, Unchanged};

/// A fitted [`Pipeline`](super::Pipeline), whose estimator gave a `Fit`.
///
/// Its type says nothing of the steps, so `FittedPipeline::<LinearFit>::load(path)` opens any
/// pipeline that ends in a linear regression.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FittedPipeline<Fit>(Checked<Parts<Fit>>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts<Fit> {
    inputs: Schema,
    steps: Vec<FittedStep>,
    model: Fit,
}

impl<Fit> Check for Parts<Fit> {
    fn check(&self) -> Result<()> {
        self.inputs.require_settled()?;
        let mut width = self.inputs.width();
        let follows = |step: &FittedStep| {
            std::mem::replace(&mut width, step.outputs().width()) == step.width()
        };
        consistent(self.steps.iter().all(follows), "steps that take what the one before makes")
    }
}

impl<Fit: Persist> Persist for FittedPipeline<Fit> {
    fn kind() -> String {
        format!("FittedPipeline<{}>", Fit::kind())
    }
}

impl<Fit> FittedPipeline<Fit> {
    pub(super) fn new(inputs: Schema, steps: Vec<FittedStep>, model: Fit) -> Self {
        Self(Checked(Parts { inputs, steps, model }))
    }

    /// A pipeline of no steps, which finds a table's columns for `model` by these `names`. It fails
    /// if a name comes twice.
    pub fn with_names(names: impl IntoIterator<Item: ToString>, model: Fit) -> Result<Self> {
        let columns = names.into_iter().map(|name| Column::numbers(name.to_string()));
        Ok(Self::new(Schema::named(columns.collect())?, Vec::new(), model))
    }

    /// The columns that it was fitted on, for [`Csv::like`](crate::io::Csv::like); none if they
    /// were a matrix's.
    pub fn inputs(&self) -> &[Column] {
        self.0.inputs.columns()
    }

    /// The fitted steps.
    pub fn steps(&self) -> &[FittedStep] {
        &self.0.steps
    }

    /// The fitted estimator.
    pub fn model(&self) -> &Fit {
        &self.0.model
    }

    /// The names of the columns that the estimator sees.
    pub fn names(&self) -> Vec<String> {
        self.outputs().names()
    }

    pub(super) fn outputs(&self) -> Schema {
        self.steps().last().map_or_else(|| self.0.inputs.clone(), FittedStep::outputs)
    }

    /// The rows as the estimator sees them.
    pub fn prepare(&self, x: impl Features) -> Result<Table> {
        self.with_prepared(&x.table_view(), |x| {
            Mapping::new(x, &Unchanged, x.schema.clone()).table()
        })
    }

    /// The estimator's prediction for each row.
    ///
    /// A table's columns are found by name, in any order and letter case, and others are passed
    /// over. A matrix's are taken in the order of training.
    pub fn predict(&self, x: impl Features) -> Result<Fit::Output>
    where
        Fit: Predictor,
    {
        self.predict_rows(&x.table_view())
    }

    /// The probability of each class, in the order of the [model](Self::model)'s `classes`.
    pub fn predict_proba(&self, x: impl Features) -> Result<Array2<f64>>
    where
        Fit: Classifier,
    {
        self.probabilities(&x.table_view())
    }

    fn with_prepared<T>(
        &self,
        x: &TableView,
        finish: impl FnOnce(&TableView) -> Result<T>,
    ) -> Result<T> {
        x.matched(&self.0.inputs, |x| {
            let Some((first, later)) = self.steps().split_first() else { return finish(x) };
            let made = later
                .iter()
                .try_fold(first.transform(x)?, |x, step| step.transform(&x.table_view()))?;
            finish(&made.table_view())
        })
    }
}

impl<Fit: Predictor> Predictor for FittedPipeline<Fit> {
    type Output = Fit::Output;

    fn predict_rows(&self, x: &TableView) -> Result<Fit::Output> {
        self.with_prepared(x, |x| self.model().predict_rows(x))
    }
}

impl<Fit: Classifier> Classifier for FittedPipeline<Fit> {
    type Label = Fit::Label;

    fn labels(&self) -> &[Fit::Label] {
        self.model().labels()
    }

    fn probabilities(&self, x: &TableView) -> Result<Array2<f64>> {
        self.with_prepared(x, |x| self.model().probabilities(x))
    }
}
