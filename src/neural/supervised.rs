//! Fitting a network to numbers or labels, and what that returns.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use super::{Classes, Layers, Network, Numbers};
use crate::error::{Error, Result, consistent};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Check, Checked, Persist, kind_in, persist};
use crate::kernel::{self, Float};
use crate::logistic::{best_classes, check_scores, label, probabilities_of};
use crate::loss::{Class, ClassWeights, Link, Loss};
use crate::matrix::{AsMatrix, AsVector, Data, narrowed};
use crate::optimizer::{Optimizer, Report};
use crate::prior::Prior;

impl<L, O, P> Estimator<Network<Numbers>, L, O, P> {
    /// Fits to a matrix `x`, a row per sample, and a number `y` for each row.
    pub fn fit<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
    ) -> Result<MlpRegressorFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Network<Numbers>, L, P>,
        P: Prior,
    {
        self.fit_data(&Data::new(&x, &y)?)
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<MlpRegressorFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Network<Numbers>, L, P>,
        P: Prior,
    {
        self.fit_data(&Data::new(&x, &y)?.weighted(&weights)?)
    }

    fn fit_data<F: Float>(&self, data: &Data) -> Result<MlpRegressorFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Network<Numbers>, L, P>,
        P: Prior,
    {
        self.train_model(&self.linked_model(), data).map(MlpRegressorFit::new)
    }

    /// The model, told what its scores stand for.
    pub(crate) fn linked_model(&self) -> Network<Numbers>
    where
        L: Loss,
    {
        let mut model = self.model.clone();
        model.link = self.loss.link();
        model
    }
}

/// A fitted [`MlpRegressor`](super::MlpRegressor).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct MlpRegressorFit<F = f64>(Checked<Regression>, #[serde(skip)] PhantomData<F>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Regression {
    layers: Layers,
    link: Link,
    report: Report,
}

impl Check for Regression {
    fn check(&self) -> Result<()> {
        self.layers.check()?;
        consistent(self.layers.outputs() == 1, "one output")
    }
}

persist!(MlpRegressorFit<F>);

impl<F: Float> MlpRegressorFit<F> {
    pub(crate) fn new(Fitted { model, params: layers, report }: Fitted<Network<Numbers>>) -> Self {
        Self(Checked(Regression { layers, link: model.link, report }), PhantomData)
    }

    /// ŷ for each row of `x`. It fails if `x` has the wrong width or is not finite.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        let mut scores = self.layers().apply(&x.as_matrix(), 0..self.layers().depth())?;
        if self.0.link == Link::Log {
            scores.mapv_inplace(f64::exp);
            if !kernel::all_finite(scores.as_slice().unwrap_or_default()) {
                return Err(Error::Overflow { quantity: "a prediction" });
            }
        }
        Ok(narrowed(scores)?.remove_axis(Axis(1)))
    }

    /// The weights and biases.
    pub fn layers(&self) -> &Layers {
        &self.0.layers
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}

impl<L, O, P> Estimator<Network<Classes>, L, O, P> {
    /// Fits to a matrix `x`, a row per sample, and a label for each row.
    pub fn fit<F: Float, C: Ord + Clone>(
        &self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
    ) -> Result<MlpClassifierFit<F, C>>
    where
        L: Loss<f64, Class>,
        O: Optimizer<f64, Network<Classes>, L, P>,
        P: Prior,
    {
        let (data, classes) =
            label(Data::unlabeled(&x)?, labels.as_vector(), &ClassWeights::Equal)?;
        Ok(MlpClassifierFit::new(classes, self.train(&data)?))
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float, C: Ord + Clone>(
        &self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<MlpClassifierFit<F, C>>
    where
        L: Loss<f64, Class>,
        O: Optimizer<f64, Network<Classes>, L, P>,
        P: Prior,
    {
        let (data, classes) = label(
            Data::unlabeled(&x)?.weighted(&weights)?,
            labels.as_vector(),
            &ClassWeights::Equal,
        )?;
        Ok(MlpClassifierFit::new(classes, self.train(&data)?))
    }
}

/// A fitted [`MlpClassifier`](super::MlpClassifier), for labels of type `C`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MlpClassifierFit<F, C>(Checked<Classification<C>>, #[serde(skip)] PhantomData<F>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Classification<C> {
    classes: Vec<C>,
    layers: Layers,
    report: Report,
}

impl<C> Check for Classification<C> {
    fn check(&self) -> Result<()> {
        self.layers.check()?;
        check_scores(self.classes.len(), self.layers.outputs())
    }
}

impl<F: Float, C> Persist for MlpClassifierFit<F, C> {
    fn kind() -> String {
        kind_in::<F>("MlpClassifierFit")
    }
}

impl<F: Float, C: Clone> MlpClassifierFit<F, C> {
    pub(crate) fn new(
        classes: Vec<C>,
        Fitted { params: layers, report, .. }: Fitted<Network<Classes>>,
    ) -> Self {
        Self(Checked(Classification { classes, layers, report }), PhantomData)
    }

    /// The labels, sorted. Probability columns are in this order.
    pub fn classes(&self) -> &[C] {
        &self.0.classes
    }

    fn scores(&self, x: impl AsMatrix) -> Result<(usize, Vec<f64>)> {
        let scores = self.layers().apply(&x.as_matrix(), 0..self.layers().depth())?;
        Ok((scores.nrows(), scores.into_raw_vec_and_offset().0))
    }

    /// The most probable label of each row; of equals, the first. It fails if `x` has the wrong
    /// width or is not finite.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<C>> {
        let (rows, scores) = self.scores(x)?;
        let mut best = vec![0; rows];
        best_classes(&scores, 0.0, &mut best);
        Ok(best.into_iter().map(|class| self.classes()[class as usize].clone()).collect())
    }

    /// The probability of each class, a row per row of `x`.
    pub fn predict_proba(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        let ((rows, scores), classes) = (self.scores(x)?, self.classes().len());
        narrowed(
            Array2::from_shape_vec((rows, classes), probabilities_of(&scores, classes))
                .expect("a row for each"),
        )
    }

    /// The weights and biases.
    pub fn layers(&self) -> &Layers {
        &self.0.layers
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
