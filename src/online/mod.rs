//! Learning from rows that are seen once: `partial_fit`.
//!
//! `online()` turns an estimator into a learner that takes batches of any size. It is there for
//! k-means, and for linear models and networks under [`Sgd`](crate::optimizer::Sgd) or
//! [`Adam`](crate::optimizer::Adam).
//!
//! ```
//! use tercet::{ndarray::Array2, prelude::*};
//!
//! let mut learner = LinearRegression::new().optimizer(Sgd::new()).online();
//! for batch in 0..100 {
//!     let x = Array2::from_shape_fn((50, 1), |(i, _)| f64::from(batch % 7) + i as f64);
//!     learner.partial_fit(&x, &(&x.column(0) * 2.0 + 1.0))?;
//! }
//! assert!((learner.fitted()?.coefficients()[0] - 2.0).abs() < 1e-3);
//! # Ok::<(), tercet::Error>(())
//! ```
//!
//! The first thousand rows or so set the scales, the rate and the start, so they are held until that
//! many have come. After that a call is one pass over its batch, whatever `epochs` says. Each batch
//! should be a fair sample: the result leans to the latest rows.
//!
//! A report's objective is a running mean over the batches, and it has no history. A batch that is
//! refused changes nothing.

mod estimators;
mod running;

use std::fmt;
use std::marker::PhantomData;

use ndarray::ArrayView1;

use self::running::Learns;
use crate::error::{Error, Result};
use crate::kernel::Float;
use crate::kmeans::KMeansFit;
use crate::least_squares::LinearFit;
use crate::logistic::LogisticFit;
use crate::loss::Class;
use crate::matrix::{AsMatrix, AsVector, Data};

/// Learns to predict numbers, batch by batch.
pub struct OnlineRegressor<F = f64, Fit = LinearFit<F>>(Box<dyn Learns<f64, Fit>>, PhantomData<F>);

impl<F: Float, Fit> OnlineRegressor<F, Fit> {
    /// Learns from the rows of `x`, with a number `y` for each.
    pub fn partial_fit(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
    ) -> Result<()> {
        self.learn(Data::batch(&x, y.as_vector().len())?, y.as_vector())
    }

    /// The same with a weight for each row, which counts against the mean weight so far.
    pub fn partial_fit_weighted(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<()> {
        self.learn(Data::weighted_batch(&x, y.as_vector().len(), &weights)?, y.as_vector())
    }

    fn learn<'a>(&mut self, data: Option<Data<'a>>, y: ArrayView1<'a, F>) -> Result<()> {
        data.map_or(Ok(()), |data| self.0.learn(&data.with_numbers(y)?))
    }

    /// The model so far. Learning can go on.
    pub fn fitted(&self) -> Result<Fit> {
        self.0.fitted()
    }
}

/// Learns to predict labels, batch by batch.
pub struct OnlineClassifier<F, C, Fit = LogisticFit<F, C>> {
    running: Box<dyn Learns<Class, Fit>>,
    classes: Vec<C>,
    factors: Vec<f64>,
    precision: PhantomData<F>,
}

impl<F: Float, C: Ord + fmt::Debug, Fit> OnlineClassifier<F, C, Fit> {
    /// Learns from the rows of `x`, with one of the classes for each.
    pub fn partial_fit(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
    ) -> Result<()> {
        self.learn(Data::batch(&x, labels.as_vector().len())?, labels.as_vector())
    }

    /// The same with a weight for each row, which counts against the mean weight so far.
    pub fn partial_fit_weighted(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<()> {
        self.learn(
            Data::weighted_batch(&x, labels.as_vector().len(), &weights)?,
            labels.as_vector(),
        )
    }

    fn learn(&mut self, data: Option<Data>, labels: ArrayView1<C>) -> Result<()> {
        let Some(data) = data else { return Ok(()) };
        let place = |label| match self.classes.binary_search(label) {
            Ok(place) => Ok(place as Class),
            Err(_) => Err(Error::UnknownLabel { label: format!("{label:?}") }),
        };
        let targets = labels.iter().map(place).collect::<Result<Vec<_>>>()?;
        self.running.learn(&data.with_targets(targets)?.with_class_factors(&self.factors)?)
    }

    /// The model so far. Learning can go on.
    pub fn fitted(&self) -> Result<Fit> {
        self.running.fitted()
    }
}

/// Learns from rows that have no target, batch by batch.
pub struct OnlineUnsupervised<F = f64, Fit = KMeansFit<F>>(
    Box<dyn Learns<f64, Fit>>,
    PhantomData<F>,
);

impl<F: Float, Fit> OnlineUnsupervised<F, Fit> {
    /// Learns from the rows of `x`.
    pub fn partial_fit(&mut self, x: impl AsMatrix<Elem = F>) -> Result<()> {
        Data::batch(&x, None)?.map_or(Ok(()), |data| self.0.learn(&data))
    }

    /// The same with a weight for each row.
    pub fn partial_fit_weighted(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<()> {
        Data::weighted_batch(&x, None, &weights)?.map_or(Ok(()), |data| self.0.learn(&data))
    }

    /// The model so far. Learning can go on.
    pub fn fitted(&self) -> Result<Fit> {
        self.0.fitted()
    }
}

impl<F, Fit> fmt::Debug for OnlineRegressor<F, Fit> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnlineRegressor").finish_non_exhaustive()
    }
}

impl<F, C: fmt::Debug, Fit> fmt::Debug for OnlineClassifier<F, C, Fit> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnlineClassifier").field("classes", &self.classes).finish_non_exhaustive()
    }
}

impl<F, Fit> fmt::Debug for OnlineUnsupervised<F, Fit> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnlineUnsupervised").finish_non_exhaustive()
    }
}
