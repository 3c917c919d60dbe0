//! Fits along a range of strengths of the prior, and the choice of one by validation.

mod grid;
mod leave_one_out;
mod supervised;
mod validation;

use serde::{Deserialize, Serialize};

pub use supervised::Supervised;
pub use validation::Validated;

use crate::bayes::{ElasticNet, Lasso, Ridge};
use crate::error::{Error, Result, consistent};
use crate::estimator::Estimator;
use crate::file::Persist;
use crate::kernel::Float;
use crate::least_squares::NormalEquation;
use crate::loss::{Loss, Squared};
use crate::matrix::{AsMatrix, AsVector, Data};
use crate::model::{Coefficients, Linear, LinearTarget, Model};
use crate::optimizer::{CoordinateDescent, Objective, Optimizer, Report};
use crate::prior::{L1, L1L2, L2, Prior};

/// Priors of type `P`, from strong to weak. It takes the prior's place in any linear estimator,
/// which then has `fit_path` and `cross_validate` instead of `fit`.
///
/// Each fit starts from the one before, and shares with it what the optimizer can.
///
/// ```
/// use tercet::{ndarray::Array2, prelude::*};
///
/// let x = Array2::from_shape_fn((40, 3), |(i, j)| ((i * i + 7 * i * j) % 11) as f64);
/// let y = x.column(0).mapv(|x| 2.0 * x);
/// let path = Lasso::path().fit_path(&x, &y)?;
/// assert_eq!(path.fits()[0].coefficients().sum(), 0.0);
///
/// let labels = y.mapv(|y| y > 8.0);
/// let sparse = LogisticRegression::new().optimizer(CoordinateDescent::new());
/// let best = sparse.prior(AlphaPath::l1().steps(20).folds(4)).cross_validate(&x, &labels)?;
/// assert_eq!(best.fit().predict(&x)?, labels);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AlphaPath<P> {
    /// Makes a prior from its strength and `l1_ratio`.
    prior: fn(f64, f64) -> P,
    l1_ratio: f64,
    alphas: Option<Vec<f64>>,
    steps: usize,
    range: Option<f64>,
    folds: Folds,
    seed: u64,
}

#[derive(Clone, Debug)]
enum Folds {
    Random(usize),
    Given(Vec<usize>),
}

impl AlphaPath<L1> {
    /// [`L1`] priors, down from the weakest that sets every coefficient to zero.
    pub fn l1() -> Self {
        Self::new(|alpha, _| L1(alpha), 1.0)
    }
}

impl AlphaPath<L2> {
    /// [`L2`] priors, down from the sum of the columns' variances.
    pub fn l2() -> Self {
        Self::new(|alpha, _| L2(alpha), 0.0)
    }
}

impl AlphaPath<L1L2> {
    /// [`L1L2`] priors, down from the weakest that sets every coefficient to zero.
    pub fn l1_l2(l1_ratio: f64) -> Self {
        Self::new(|alpha, l1_ratio| L1L2 { alpha, l1_ratio }, l1_ratio)
    }
}

impl<P> AlphaPath<P> {
    fn new(prior: fn(f64, f64) -> P, l1_ratio: f64) -> Self {
        Self {
            prior,
            l1_ratio,
            alphas: None,
            steps: 100,
            range: None,
            folds: Folds::Random(5),
            seed: 1,
        }
    }

    /// How many strengths, evenly spaced in their logarithm. The default is 100.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// The weakest strength as a share of the strongest. The default is 1e-3, or 1e-2 with more
    /// columns than rows, or 1e-7 with no L1 part.
    pub fn range(self, range: f64) -> Self {
        Self { range: Some(range), ..self }
    }

    /// These strengths instead. They are taken from the largest down.
    pub fn alphas(self, alphas: impl IntoIterator<Item = f64>) -> Self {
        Self { alphas: Some(alphas.into_iter().collect()), ..self }
    }

    /// How many random folds to validate on, each with its share of every class. The default is 5.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds: Folds::Random(folds), ..self }
    }

    /// Each row's fold instead, as when rows come in groups that must stay together.
    pub fn given_folds(self, fold_of_row: impl IntoIterator<Item = usize>) -> Self {
        Self { folds: Folds::Given(fold_of_row.into_iter().collect()), ..self }
    }

    /// Seeds the random folds.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Lasso {
    /// The lasso along [`AlphaPath::l1`].
    pub fn path() -> Estimator<Linear, Squared, CoordinateDescent, AlphaPath<L1>> {
        Self::new(1.0).prior(AlphaPath::l1())
    }
}

impl ElasticNet {
    /// The elastic net along [`AlphaPath::l1_l2`].
    pub fn path(l1_ratio: f64) -> Estimator<Linear, Squared, CoordinateDescent, AlphaPath<L1L2>> {
        Self::new(1.0, l1_ratio).prior(AlphaPath::l1_l2(l1_ratio))
    }
}

impl Ridge {
    /// Ridge regression along [`AlphaPath::l2`], which also has an exact `leave_one_out`.
    pub fn path() -> Estimator<Linear, Squared, NormalEquation, AlphaPath<L2>> {
        Self::new(1.0).prior(AlphaPath::l2())
    }
}

/// A fit for each strength of a [`AlphaPath`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored<Fit>")]
pub struct PathFit<Fit> {
    alphas: Vec<f64>,
    fits: Vec<Fit>,
}

#[derive(Deserialize)]
struct Stored<Fit> {
    alphas: Vec<f64>,
    fits: Vec<Fit>,
}

impl<Fit> TryFrom<Stored<Fit>> for PathFit<Fit> {
    type Error = Error;

    fn try_from(Stored { alphas, fits }: Stored<Fit>) -> Result<Self> {
        consistent(alphas.len() == fits.len(), "a fit for each strength")?;
        Ok(Self { alphas, fits })
    }
}

impl<Fit: Persist> Persist for PathFit<Fit> {
    fn kind() -> String {
        format!("PathFit<{}>", Fit::kind())
    }
}

impl<Fit> PathFit<Fit> {
    /// The strengths, from the largest down.
    pub fn alphas(&self) -> &[f64] {
        &self.alphas
    }

    /// The fit at each.
    pub fn fits(&self) -> &[Fit] {
        &self.fits
    }
}

type Stage<'a, T, L, P> = Objective<'a, f64, Linear<T>, L, P>;

impl<T: LinearTarget, L: Loss<f64, T>, O, P: Prior> Estimator<Linear<T>, L, O, AlphaPath<P>> {
    /// Fits at every strength of the path.
    pub fn fit_path<F: Float, Y>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = Y>,
    ) -> Result<PathFit<T::Fit>>
    where
        T: Supervised<F, Y>,
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        self.path_of(T::prepare(&self.model, Data::unlabeled(&x)?, y.as_vector())?)
    }

    /// The same with a weight for each row.
    pub fn fit_path_weighted<F: Float, Y>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = Y>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<PathFit<T::Fit>>
    where
        T: Supervised<F, Y>,
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        self.path_of(T::prepare(
            &self.model,
            Data::unlabeled(&x)?.weighted(&weights)?,
            y.as_vector(),
        )?)
    }

    fn path_of<F: Float, Y>(&self, (data, labels): (Data<T>, T::Labels)) -> Result<PathFit<T::Fit>>
    where
        T: Supervised<F, Y>,
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        let (alphas, mut fits) = (self.strengths(&data)?, Vec::new());
        self.follow(&data, &alphas, |stage, params, report| {
            fits.push(T::wrap(stage, &labels, params, report)?);
            Ok(())
        })?;
        Ok(PathFit { alphas, fits })
    }

    /// Shows `visit` the finished parameters at each of `alphas`.
    fn follow(
        &self,
        data: &Data<T>,
        alphas: &[f64],
        mut visit: impl FnMut(&Stage<T, L, P>, Coefficients, Report) -> Result<()>,
    ) -> Result<()>
    where
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        let priors: Vec<P> =
            alphas.iter().map(|&alpha| (self.prior.prior)(alpha, self.prior.l1_ratio)).collect();
        let callback = self.callback();
        let stage =
            |prior| Objective::new((&self.model, &self.loss, prior), data, callback.clone());
        let stages = priors.iter().map(stage).collect::<Result<Vec<_>>>()?;
        let mut done = stages.iter();
        self.optimizer.minimize_each(
            &stages,
            &mut self.model.initialize(data)?,
            &mut |params, report| {
                let mut params = params.clone();
                self.model.finish(data, &mut params)?;
                visit(done.next().expect("each objective is visited once"), params, report)
            },
        )
    }
}
