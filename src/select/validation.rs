//! Fits with each fold held out.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::{Array1, ArrayView1};
use rayon::prelude::*;

use super::splits::check_rows;
use super::{Folds, Score, Scores};
use crate::error::{Error, Result, require, require_count};
use crate::matrix::AsVector;
use crate::metrics::check_pairs;
use crate::pipeline::{Learner, Predictor};
use crate::table::{Features, Table, TableView};

/// Rows, their targets and their folds: k-fold cross-validation of any [`Learner`].
///
/// Folds are fitted in parallel, each on a copy of its training rows. A
/// [`Pipeline`](crate::pipeline::Pipeline)'s steps are fitted inside each fold, so nothing leaks from
/// the rows that are held out.
///
/// ```
/// use tercet::{ndarray::Array2, prelude::*};
///
/// let x = Array2::from_shape_fn((40, 2), |(i, j)| ((i * i + 7 * i * j) % 11) as f64);
/// let y = x.column(0).mapv(|x| x * x);
/// let validation = Validation::new(&x, &y, Folds::random(40, 5, 1)?)?;
/// assert!(validation.score(&LinearRegression::new(), RSquared)?.mean() < 0.99);
///
/// let curved = |&(degree, alpha): &(usize, f64)| {
///     Pipeline::new().step(Polynomial::new(degree)).estimator(Ridge::new(alpha))
/// };
/// let grid = [1, 2].into_iter().flat_map(|degree| [1e-6, 10.0].map(|alpha| (degree, alpha)));
/// let search = validation.search(grid, curved, MeanSquaredError)?;
/// assert_eq!(*search.best(), (2, 1e-6));
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Validation<'a, Y> {
    x: TableView<'a>,
    y: ArrayView1<'a, Y>,
    folds: Folds,
}

/// Some rows, copied.
struct Sample<Y> {
    x: Table,
    y: Array1<Y>,
}

impl<'a, Y: Clone + Send + Sync> Validation<'a, Y> {
    /// It fails unless `x`, `y` and `folds` are of as many rows.
    pub fn new(
        x: &'a (impl Features + ?Sized),
        y: &'a (impl AsVector<Elem = Y> + ?Sized),
        folds: Folds,
    ) -> Result<Self> {
        let (x, y) = (x.table_view(), y.as_vector());
        check_rows(x.rows(), y.len(), folds.rows())?;
        x.schema.require_settled()?;
        Ok(Self { x, y, folds })
    }

    /// The `score` of each fold under a fit to the others.
    pub fn score<E: Learner<Y>>(
        &self,
        learner: &E,
        score: impl Score<E::Fit, Y>,
    ) -> Result<Scores> {
        Ok(self.score_each(std::slice::from_ref(learner), &score)?.remove(0))
    }

    /// Each row's prediction by the fit that did not see it.
    pub fn predict<E: Learner<Y>, T: Send>(&self, learner: &E) -> Result<Array1<T>>
    where
        E::Fit: Predictor<Output = Array1<T>>,
    {
        self.apply(learner, |fit, x| fit.predict_rows(x))
    }

    /// The same for anything else that `apply` gives for each row, such as a probability.
    pub fn apply<E: Learner<Y>, Each: IntoIterator<Item = T>, T: Send>(
        &self,
        learner: &E,
        apply: impl Fn(&E::Fit, &TableView) -> Result<Each> + Sync,
    ) -> Result<Array1<T>> {
        let of_folds = self.for_each_fold(|fold| {
            let fit = self.on(&self.folds.training(fold, 1.0), |train| train.fit(learner))?;
            let rows = self.folds.held_out(fold);
            let each = Vec::from_iter(self.on(rows, |test| apply(&fit, &test.x.table_view()))?);
            check_pairs(rows.len(), each.len()).map(|()| each)
        })?;
        let rows = (0..self.folds.count()).flat_map(|fold| self.folds.held_out(fold));
        let mut placed: Vec<(&usize, T)> = rows.zip(of_folds.into_iter().flatten()).collect();
        placed.sort_by_key(|(row, _)| *row);
        Ok(placed.into_iter().map(|(_, prediction)| prediction).collect())
    }

    /// Grid search: scores the learner that `make` gives for each of `settings`, and fits the best
    /// to all rows. Of equals, the first wins.
    pub fn search<S, E: Learner<Y>, M: Score<E::Fit, Y>>(
        &self,
        settings: impl IntoIterator<Item = S>,
        make: impl Fn(&S) -> E,
        score: M,
    ) -> Result<Search<S, E::Fit>> {
        let settings: Vec<S> = settings.into_iter().collect();
        require_count("the number of settings", settings.len())?;
        let learners: Vec<E> = settings.iter().map(make).collect();
        let scores = self.score_each(&learners, &score)?;
        let cost =
            |at: usize| if M::LOWER_IS_BETTER { scores[at].mean() } else { -scores[at].mean() };
        let best =
            (1..scores.len()).fold(0, |best, at| if cost(at) < cost(best) { at } else { best });
        let fit = learners[best].learn(&self.x, self.y, None)?;
        Ok(Search { trials: settings.into_iter().zip(scores).collect(), best, fit })
    }

    /// The `score` on the training rows and on the held-out ones, when only each of `shares` of the
    /// training rows is used. If the two are still far apart at 1, more data would help.
    pub fn learning_curve<E: Learner<Y>>(
        &self,
        learner: &E,
        shares: &[f64],
        score: impl Score<E::Fit, Y>,
    ) -> Result<Vec<CurvePoint>> {
        let point = |&share: &f64| {
            require(share > 0.0 && share <= 1.0, "a share", share, "above 0 and at most 1")?;
            let both = self.for_each_fold(|fold| {
                let (fit, seen) = self.on(&self.folds.training(fold, share), |train| {
                    let fit = train.fit(learner)?;
                    train.score(&fit, &score).map(|seen| (fit, seen))
                })?;
                Ok((seen, self.on(self.folds.held_out(fold), |test| test.score(&fit, &score))?))
            })?;
            let (training, held_out) = both.into_iter().unzip();
            Ok(CurvePoint {
                rows: self.folds.training(0, share).len(),
                training: Scores(training),
                held_out: Scores(held_out),
            })
        };
        shares.iter().map(point).collect()
    }

    fn score_each<E: Learner<Y>>(
        &self,
        learners: &[E],
        score: &impl Score<E::Fit, Y>,
    ) -> Result<Vec<Scores>> {
        let of_folds = self.for_each_fold(|fold| {
            let (train_rows, test_rows) =
                (self.folds.training(fold, 1.0), self.folds.held_out(fold));
            let (train, test) = (self.sample(&train_rows)?, self.sample(test_rows)?);
            let of_learner = |learner: &E| {
                let fit = train.fit(learner).map_err(|error| among(&train_rows, error))?;
                test.score(&fit, score).map_err(|error| among(test_rows, error))
            };
            learners.iter().map(of_learner).collect::<Result<Vec<f64>>>()
        })?;
        Ok((0..learners.len())
            .map(|at| Scores(of_folds.iter().map(|scores| scores[at]).collect()))
            .collect())
    }

    /// There is a worker for each thread rather than a task for each fold, so that a thread that
    /// waits inside one fit cannot start, and copy the rows of, ever more folds.
    fn for_each_fold<T: Send>(&self, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        let (next, count) = (AtomicUsize::new(0), self.folds.count());
        let worker = |_| {
            let folds = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&fold| fold < count);
            let run = |fold| (fold, work(fold).inspect_err(|_| next.store(count, Relaxed)));
            folds.map(run).collect::<Vec<_>>()
        };
        let mut results: Vec<_> = (0..rayon::current_num_threads().min(count))
            .into_par_iter()
            .flat_map_iter(worker)
            .collect();
        results.sort_by_key(|&(fold, _)| fold);
        let named = |(fold, result): (usize, Result<T>)| {
            result.map_err(|cause| Error::InFold { fold, cause: Box::new(cause) })
        };
        results.into_iter().map(named).collect()
    }

    fn sample(&self, rows: &[usize]) -> Result<Sample<Y>> {
        Ok(Sample {
            x: self.x.select_rows(rows)?,
            y: rows.iter().map(|&row| self.y[row].clone()).collect(),
        })
    }

    fn on<T>(&self, rows: &[usize], work: impl FnOnce(&Sample<Y>) -> Result<T>) -> Result<T> {
        work(&self.sample(rows)?).map_err(|error| among(rows, error))
    }
}

impl<Y> Sample<Y> {
    fn fit<E: Learner<Y>>(&self, learner: &E) -> Result<E::Fit> {
        learner.learn(&self.x.table_view(), self.y.view(), None)
    }

    fn score<Fit>(&self, fit: &Fit, score: &impl Score<Fit, Y>) -> Result<f64> {
        let value = score.score(fit, &self.x.table_view(), self.y.view())?;
        require(!value.is_nan(), "the score", value, "a number").map(|()| value)
    }
}

/// Makes an error that counts within a sample name the user's own row.
fn among(rows: &[usize], mut error: Error) -> Error {
    if let Error::NonFiniteMatrix { row, .. }
    | Error::NonFiniteVector { row, .. }
    | Error::MissingValue { row, .. }
    | Error::UnseenCategory { row, .. }
    | Error::NegativeCount { position: row, .. }
    | Error::Separation { row } = &mut error
    {
        *row = rows.get(*row).copied().unwrap_or(*row);
    }
    error
}

/// What [`Validation::search`] found among settings of type `S`.
#[derive(Clone, Debug)]
pub struct Search<S, Fit> {
    trials: Vec<(S, Scores)>,
    best: usize,
    fit: Fit,
}

impl<S, Fit> Search<S, Fit> {
    /// The setting with the best mean score.
    pub fn best(&self) -> &S {
        &self.trials[self.best].0
    }

    /// Its scores. Having been chosen, they flatter it a little.
    pub fn scores(&self) -> &Scores {
        &self.trials[self.best].1
    }

    /// Every setting, with its scores.
    pub fn trials(&self) -> &[(S, Scores)] {
        &self.trials
    }

    /// The fit to all rows under the best setting.
    pub fn fit(&self) -> &Fit {
        &self.fit
    }

    /// The same, by value.
    pub fn into_fit(self) -> Fit {
        self.fit
    }
}

/// A point of a [learning curve](Validation::learning_curve).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The number of training rows, in the first fold.
    pub rows: usize,
    /// The scores on those rows.
    pub training: Scores,
    /// The scores on the rows that were held out.
    pub held_out: Scores,
}
