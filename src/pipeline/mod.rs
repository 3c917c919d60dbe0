//! Steps and an estimator as one thing that fits, predicts and saves: [`Pipeline`].

mod fitted;
mod learners;
mod named;
mod steps;

use std::sync::Arc;

use ndarray::{Array2, ArrayView1};

pub use self::fitted::FittedPipeline;
pub use self::named::{LinearModel, NamedCoefficients};
pub use self::steps::{FittedStep, Step};
use crate::error::Result;
use crate::kernel::Float;
use crate::matrix::{AsVector, finite_values};
use crate::table::{Features, Table, TableView};

/// Anything that can be fitted to rows and targets of type `Y`: every estimator of a matrix, and a
/// [`Pipeline`]. One that needs no targets takes `()`.
///
/// Implement it and [`Predictor`], and pipelines and [validation](crate::select) work for an
/// estimator of your own:
///
/// ```
/// use tercet::{Result, ndarray::{Array1, ArrayView1, array}, prelude::*};
///
/// struct Mean;
/// struct Constant(f64);
///
/// impl Learner<f64> for Mean {
///     type Fit = Constant;
///
///     fn learn(&self, _: &TableView, y: ArrayView1<f64>, weights: Option<&[f64]>) -> Result<Constant> {
///         let weights = weights.map_or(Array1::ones(y.len()), |weights| weights.to_vec().into());
///         Ok(Constant(y.dot(&weights) / weights.sum()))
///     }
/// }
///
/// impl Predictor for Constant {
///     type Output = Array1<f64>;
///
///     fn predict_rows(&self, x: &TableView) -> Result<Array1<f64>> {
///         Ok(Array1::from_elem(x.rows(), self.0))
///     }
/// }
///
/// let (x, y) = (array![[0.0], [1.0], [2.0], [3.0]], [1.0, 1.0, 3.0, 3.0]);
/// let validation = Validation::new(&x, &y, Folds::by_group([0, 0, 1, 1])?)?;
/// assert_eq!(validation.score(&Mean, MeanAbsoluteError)?.mean(), 2.0);
/// # Ok::<(), tercet::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fitted to targets of type `{Y}`",
    note = "regressions take f32 or f64, classifiers any `Ord + Clone` label, and the rest `()`; the estimator's own `fit` must compile too"
)]
pub trait Learner<Y>: Sync {
    /// What fitting gives.
    type Fit;

    /// Fits to the rows of `x`, with a target and perhaps a weight for each.
    fn learn(&self, x: &TableView, y: ArrayView1<Y>, weights: Option<&[f64]>) -> Result<Self::Fit>;
}

/// A fit that gives something for each row.
pub trait Predictor {
    /// A number, a label or a row of coordinates for each row.
    type Output;

    /// What the fit's own `predict` gives.
    fn predict_rows(&self, x: &TableView) -> Result<Self::Output>;
}

/// A fit that gives each class a probability.
pub trait Classifier {
    /// The type of the labels.
    type Label;

    /// The classes, in the order of the probabilities.
    fn labels(&self) -> &[Self::Label];

    /// A row of probabilities for each row of `x`.
    fn probabilities(&self, x: &TableView) -> Result<Array2<f64>>;
}

/// [Steps](crate::preprocess) that prepare the columns, and then an estimator.
///
/// It takes a [`Table`] or a matrix, and computes in f64. Its fit remembers the columns' names, and
/// finds them in any table that it is later given.
///
/// ```
/// use tercet::prelude::*;
///
/// let flats = Table::new()
///     .with_numbers("area", [50.0, 80.0, f64::NAN, 110.0])?
///     .with_text("city", ["Lyon", "Nice", "Lyon", "Nice"])?;
/// let fit = Pipeline::new()
///     .step(Imputer::median())
///     .step(OneHot::new().drop_first())
///     .step(StandardScaler::new())
///     .estimator(LinearRegression::new())
///     .fit(&flats, &[700.0, 1200.0, 1000.0, 1500.0])?;
///
/// let new = Table::new().with_text("City", ["Nice"])?.with_numbers("Area", [100.0])?;
/// assert!((fit.predict(&new)?[0] - 1400.0).abs() < 1e-9);
/// assert!((fit.coefficients()?.of("city=Nice")?[0] - 200.0).abs() < 1e-9);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a pipeline does nothing until it is fitted"]
pub struct Pipeline<E = ()> {
    steps: Vec<Arc<dyn Step>>,
    estimator: E,
}

impl Pipeline {
    /// A pipeline with no steps yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step after the others.
    pub fn step(mut self, step: impl Step + 'static) -> Self {
        self.steps.push(Arc::new(step));
        self
    }

    /// Ends the pipeline with an estimator, of this crate's or [your own](Learner).
    pub fn estimator<E>(self, estimator: E) -> Pipeline<E> {
        Pipeline { steps: self.steps, estimator }
    }
}

impl<E> Pipeline<E> {
    /// Fits each step to what the one before makes of `x`, and the estimator to the result.
    pub fn fit<Y>(
        &self,
        x: impl Features,
        y: impl AsVector<Elem = Y>,
    ) -> Result<FittedPipeline<E::Fit>>
    where
        E: Learner<Y>,
    {
        self.learn(&x.table_view(), y.as_vector(), None)
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row, to every step.
    pub fn fit_weighted<Y>(
        &self,
        x: impl Features,
        y: impl AsVector<Elem = Y>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<FittedPipeline<E::Fit>>
    where
        E: Learner<Y>,
    {
        self.learn(
            &x.table_view(),
            y.as_vector(),
            Some(&finite_values("weights", weights.as_vector())?),
        )
    }

    /// Fits an estimator that takes no targets, such as [`Pca`](crate::pca::Pca).
    pub fn fit_unlabeled(&self, x: impl Features) -> Result<FittedPipeline<E::Fit>>
    where
        E: Learner<()>,
    {
        let x = x.table_view();
        self.fit(&x, vec![(); x.rows()])
    }

    /// Fits the steps, and hands `finish` the rows that they make.
    fn prepare<T>(
        &self,
        x: &TableView,
        weights: Option<&[f64]>,
        finish: impl FnOnce(&TableView) -> Result<T>,
    ) -> Result<(Vec<FittedStep>, T)> {
        x.schema.require_settled()?;
        let (mut steps, mut made) = (Vec::new(), None::<Table>);
        for (at, step) in self.steps.iter().enumerate() {
            let categories =
                Vec::from_iter(self.steps[at + 1..].iter().flat_map(|later| later.categories()));
            let x = made.as_ref().map_or_else(|| x.table_view(), Table::table_view);
            let fitted = step.fit_step(&x, weights, &categories)?;
            made = Some(fitted.transform(&x)?);
            steps.push(fitted);
        }
        Ok((steps, finish(&made.as_ref().map_or_else(|| x.table_view(), Table::table_view))?))
    }
}

impl<Y, E: Learner<Y>> Learner<Y> for Pipeline<E> {
    type Fit = FittedPipeline<E::Fit>;

    fn learn(&self, x: &TableView, y: ArrayView1<Y>, weights: Option<&[f64]>) -> Result<Self::Fit> {
        let (steps, model) = self.prepare(x, weights, |x| self.estimator.learn(x, y, weights))?;
        Ok(FittedPipeline::new(x.schema.clone(), steps, model))
    }
}
