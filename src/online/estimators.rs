//! `online()` for each kind of estimator.

use std::marker::PhantomData;

use super::running::{Outcome, Running};
use super::{OnlineClassifier, OnlineRegressor, OnlineUnsupervised};
use crate::error::{Error, Result};
use crate::estimator::{Estimator, Fitted};
use crate::kernel::Float;
use crate::kmeans::{Centroids, KMeansFit};
use crate::least_squares::{LinearFit, noise_variance};
use crate::logistic::{LogisticFit, distinct};
use crate::loss::{Class, ClassWeights, Loss};
use crate::matrix::{AsVector, Matrix};
use crate::model::{Linear, Model};
use crate::neural::{
    AutoencoderFit, Classes, Itself, MlpClassifierFit, MlpRegressorFit, Network, Numbers,
};
use crate::optimizer::Incremental;
use crate::prior::Prior;

/// A part that a learner can own, and take to another thread.
pub trait Owned: Send + Sync + 'static {}

impl<T: Send + Sync + 'static> Owned for T {}

impl<L: Loss + Owned, O: Owned, P: Prior + Owned> Estimator<Linear, L, O, P> {
    /// A learner that takes the rows [batch by batch](crate::online).
    pub fn online<F: Float>(self) -> OnlineRegressor<F>
    where
        O: Incremental<Linear, L, P>,
    {
        let link = self.loss.link();
        let mut running =
            Running::new(self, move |Outcome::<Linear> { fitted, weight, probed }| {
                LinearFit::assemble(
                    (fitted.params.without_origin(), link),
                    probed,
                    weight,
                    fitted.report,
                )
            });
        running.probe = |own, params, value| {
            noise_variance((own.loss, own.penalty), own.data, &params(), value)
        };
        OnlineRegressor(Box::new(running), PhantomData)
    }
}

impl<L: Loss + Owned, O: Owned, P: Prior + Owned> Estimator<Network<Numbers>, L, O, P> {
    /// A learner that takes the rows [batch by batch](crate::online).
    pub fn online<F: Float>(mut self) -> OnlineRegressor<F, MlpRegressorFit<F>>
    where
        O: Incremental<Network<Numbers>, L, P>,
    {
        self.model = self.linked_model();
        let finish = |outcome: Outcome<_>| Ok(MlpRegressorFit::new(outcome.fitted));
        OnlineRegressor(Box::new(Running::new(self, finish)), PhantomData)
    }
}

impl<L: Loss<f64, Class> + Owned, O: Owned, P: Prior + Owned> Estimator<Linear<Class>, L, O, P> {
    /// A learner that takes the rows [batch by batch](crate::online), with labels among `classes`.
    ///
    /// # Errors
    /// Fewer than two classes, or over 10,000; [`ClassWeights::Balanced`], which needs all the rows.
    pub fn online<F: Float, C: Ord + Clone + Owned>(
        self,
        classes: impl AsVector<Elem = C>,
    ) -> Result<OnlineClassifier<F, C>>
    where
        O: Incremental<Linear<Class>, L, P>,
    {
        let class_weights = self.model.class_weights.clone();
        classifier(self, (classes, class_weights), |classes, Fitted { params, report, .. }| {
            LogisticFit::assemble(classes, params.without_origin(), report)
        })
    }
}

impl<L: Loss<f64, Class> + Owned, O: Owned, P: Prior + Owned> Estimator<Network<Classes>, L, O, P> {
    /// A learner that takes the rows [batch by batch](crate::online), with labels among `classes`.
    ///
    /// # Errors
    /// Fewer than two classes, or over 10,000.
    pub fn online<F: Float, C: Ord + Clone + Owned>(
        self,
        classes: impl AsVector<Elem = C>,
    ) -> Result<OnlineClassifier<F, C, MlpClassifierFit<F, C>>>
    where
        O: Incremental<Network<Classes>, L, P>,
    {
        classifier(self, (classes, ClassWeights::Equal), |classes, fitted| {
            Ok(MlpClassifierFit::new(classes, fitted))
        })
    }
}

impl<L: Loss + Owned, O: Owned, P: Prior + Owned> Estimator<Network<Itself>, L, O, P> {
    /// A learner that takes the rows [batch by batch](crate::online).
    pub fn online<F: Float>(self) -> OnlineUnsupervised<F, AutoencoderFit<F>>
    where
        O: Incremental<Network<Itself>, L, P>,
    {
        let finish = |outcome: Outcome<_>| Ok(AutoencoderFit::new(outcome.fitted));
        OnlineUnsupervised(Box::new(Running::new(self, finish)), PhantomData)
    }
}

impl<L: Loss + Owned, O: Owned, P: Prior + Owned> Estimator<Centroids, L, O, P> {
    /// A learner that takes the rows [batch by batch](crate::online). The first 3,000, or 100 for
    /// each cluster, get a few rounds; each later row then draws its nearest centre.
    pub fn online<F: Float>(self) -> OnlineUnsupervised<F>
    where
        O: Incremental<Centroids, L, P>,
    {
        let finish = |outcome: Outcome<_>| Ok(KMeansFit::new(outcome.weight, outcome.fitted));
        OnlineUnsupervised(Box::new(Running::new(self, finish)), PhantomData)
    }
}

fn classifier<M, L, O, P, F, C: Ord + Clone + Owned, Fit: 'static>(
    estimator: Estimator<M, L, O, P>,
    (classes, class_weights): (impl AsVector<Elem = C>, ClassWeights),
    finish: fn(Vec<C>, Fitted<M>) -> Result<Fit>,
) -> Result<OnlineClassifier<F, C, Fit>>
where
    M: for<'a> Model<Input<'a> = Matrix<'a>, Target = Class> + Owned,
    L: Loss<f64, Class> + Owned,
    O: Incremental<M, L, P> + Owned,
    P: Prior + Owned,
{
    let classes = distinct(classes.as_vector(), None)?.0;
    if classes.len() < 2 {
        return Err(Error::OneClass);
    }
    if class_weights == ClassWeights::Balanced {
        let when = "the rows come by `partial_fit`; give `ClassWeights::Each`";
        return Err(Error::Undefined { what: "`ClassWeights::Balanced`", when });
    }
    let (factors, labels) = (class_weights.factors(&vec![1.0; classes.len()])?, classes.clone());
    let mut running =
        Running::new(estimator, move |outcome: Outcome<M>| finish(labels.clone(), outcome.fitted));
    running.classes = classes.len();
    Ok(OnlineClassifier { running: Box::new(running), classes, factors, precision: PhantomData })
}
