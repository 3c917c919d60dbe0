//! The crate's estimators and fits, as pipelines and validation see them.

use ndarray::{Array1, Array2, ArrayView1};

use super::{Classifier, Learner, Predictor};
use crate::bayes::{BayesianRegression, Posterior};
use crate::density::{
    Density, Detector, GaussianMixture, KernelDensity, KernelDensityFit, MixtureFit,
};
use crate::error::{Error, Result};
use crate::estimator::{Estimator, Fitted};
use crate::kernel::Float;
use crate::kmeans::{Centroids, KMeansFit};
use crate::least_squares::LinearFit;
use crate::logistic::LogisticFit;
use crate::loss::{Class, Loss};
use crate::manifold::{Mds, MdsFit, Tsne, TsneFit};
use crate::matrix::Matrix;
use crate::model::{Linear, Model};
use crate::neural::{
    AutoencoderFit, Classes, Itself, MlpClassifierFit, MlpRegressorFit, Network, Numbers,
};
use crate::nmf::{NmfFit, Parts};
use crate::optimizer::Optimizer;
use crate::path::{AlphaPath, Validated};
use crate::pca::{Subspace, SubspaceFit};
use crate::prior::{NoPrior, Prior};
use crate::table::TableView;

/// Implements [`Learner`] by an estimator's own methods without and with weights, which get `y` as
/// `targets` makes it, if at all.
macro_rules! learners {
    ($(
        [$($generics:tt)*] $estimator:ty: $Y:ty => $fit:ty,
        $plain:ident, $weighted:ident $(, $targets:expr)?;
    )*) => {$(
        impl<$($generics)*> Learner<$Y> for $estimator {
            type Fit = $fit;

            fn learn(&self, x: &TableView, _y: ArrayView1<$Y>, weights: Option<&[f64]>) -> Result<$fit> {
                x.with_matrix(|x| match weights {
                    None => self.$plain(x $(, $targets(_y))?),
                    Some(weights) => self.$weighted(x $(, $targets(_y))?, weights),
                })
            }
        }
    )*};
}

fn numbers<Y: Float>(y: ArrayView1<Y>) -> Array1<f64> {
    y.mapv(Y::as_f64)
}

fn labels<C>(y: ArrayView1<C>) -> ArrayView1<C> {
    y
}

learners! {
    [Y: Float, L: Loss, O: Optimizer<f64, Linear, L, P> + Sync, P: Prior]
    Estimator<Linear, L, O, P>: Y => LinearFit, fit, fit_weighted, numbers;

    [Y: Float, L: Loss, O: Optimizer<f64, Linear, L, P> + Sync, P: Prior]
    Estimator<Linear, L, O, AlphaPath<P>>: Y => Validated<LinearFit>,
    cross_validate, cross_validate_weighted, numbers;

    [Y: Float] BayesianRegression: Y => Posterior, fit, fit_weighted, numbers;

    [C: Ord + Clone, L: Loss<f64, Class>, O: Optimizer<f64, Linear<Class>, L, P> + Sync, P: Prior]
    Estimator<Linear<Class>, L, O, P>: C => LogisticFit<f64, C>, fit, fit_weighted, labels;

    [C: Ord + Clone, L: Loss<f64, Class>, O: Optimizer<f64, Linear<Class>, L, P> + Sync, P: Prior]
    Estimator<Linear<Class>, L, O, AlphaPath<P>>: C => Validated<LogisticFit<f64, C>>,
    cross_validate, cross_validate_weighted, labels;

    [const CENTERED: bool, L: Loss, O: Optimizer<f64, Subspace<CENTERED>, L, P> + Sync, P: NoPrior]
    Estimator<Subspace<CENTERED>, L, O, P>: () => SubspaceFit<f64, CENTERED>, fit, fit_weighted;

    [L: Loss, O: Optimizer<f64, Parts, L, P> + Sync, P: Prior]
    Estimator<Parts, L, O, P>: () => NmfFit, fit, fit_weighted;

    [L: Loss, O: Optimizer<f64, Centroids, L, P> + Sync, P: NoPrior]
    Estimator<Centroids, L, O, P>: () => KMeansFit, fit, fit_weighted;

    [] GaussianMixture: () => MixtureFit, fit, fit_weighted;

    [] KernelDensity: () => KernelDensityFit, fit, fit_weighted;

    [Y: Float, L: Loss, O: Optimizer<f64, Network<Numbers>, L, P> + Sync, P: Prior]
    Estimator<Network<Numbers>, L, O, P>: Y => MlpRegressorFit, fit, fit_weighted, numbers;

    [C: Ord + Clone, L: Loss<f64, Class>, O: Optimizer<f64, Network<Classes>, L, P> + Sync, P: Prior]
    Estimator<Network<Classes>, L, O, P>: C => MlpClassifierFit<f64, C>, fit, fit_weighted, labels;

    [L: Loss, O: Optimizer<f64, Network<Itself>, L, P> + Sync, P: Prior]
    Estimator<Network<Itself>, L, O, P>: () => AutoencoderFit, fit, fit_weighted;
}

macro_rules! maps {
    ($($estimator:ident => $fit:ty),*) => {$(
        impl Learner<()> for $estimator {
            type Fit = $fit;

            fn learn(&self, x: &TableView, _: ArrayView1<()>, weights: Option<&[f64]>) -> Result<$fit> {
                match weights {
                    None => x.with_matrix(|x| self.fit(x)),
                    Some(_) => Err(Error::NoWeights { what: stringify!($estimator) }),
                }
            }
        }
    )*};
}

maps!(Mds => MdsFit, Tsne => TsneFit);

/// Implements [`Predictor`] by a fit's own `method`.
macro_rules! predictors {
    ($([$($generics:tt)*] $fit:ty => $output:ty, $method:ident;)*) => {$(
        impl<$($generics)*> Predictor for $fit {
            type Output = $output;

            fn predict_rows(&self, x: &TableView) -> Result<$output> {
                x.with_matrix(|x| self.$method(x))
            }
        }
    )*};
}

predictors! {
    [] LinearFit => Array1<f64>, predict;
    [] NmfFit => Array2<f64>, predict;
    [] KMeansFit => Array1<usize>, predict;
    [] MixtureFit => Array1<usize>, predict;
    [] KernelDensityFit => Array1<f64>, predict;
    [D: Density<Elem = f64>] Detector<D> => Array1<bool>, predict;
    [] MlpRegressorFit => Array1<f64>, predict;
    [C: Clone] MlpClassifierFit<f64, C> => Array1<C>, predict;
    [] AutoencoderFit => Array2<f64>, encode;
    [] Posterior => Array1<f64>, predict;
    [C: Clone] LogisticFit<f64, C> => Array1<C>, predict;
    [const CENTERED: bool] SubspaceFit<f64, CENTERED> => Array2<f64>, predict;
    [M: for<'a> Model<Input<'a> = Matrix<'a>>] Fitted<M> => M::Output, predict;
}

macro_rules! classifiers {
    ($($fit:ident),*) => {$(
        impl<C: Clone> Classifier for $fit<f64, C> {
            type Label = C;

            fn labels(&self) -> &[C] {
                self.classes()
            }

            fn probabilities(&self, x: &TableView) -> Result<Array2<f64>> {
                x.with_matrix(|x| self.predict_proba(x))
            }
        }
    )*};
}

classifiers!(LogisticFit, MlpClassifierFit);

impl<Fit: Predictor> Predictor for Validated<Fit> {
    type Output = Fit::Output;

    fn predict_rows(&self, x: &TableView) -> Result<Fit::Output> {
        self.fit().predict_rows(x)
    }
}

impl<Fit: Classifier> Classifier for Validated<Fit> {
    type Label = Fit::Label;

    fn labels(&self) -> &[Fit::Label] {
        self.fit().labels()
    }

    fn probabilities(&self, x: &TableView) -> Result<Array2<f64>> {
        self.fit().probabilities(x)
    }
}
