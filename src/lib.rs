//! Classical machine learning on one triad: a [model], a [loss] and an [optimizer].
//!
//! ```
//! use tercet::{ndarray::array, prelude::*};
//!
//! let (x, y) = (array![[1.0], [2.0], [3.0]], [3.0, 5.0, 7.0]);
//! let fit = LinearRegression::new().fit(&x, &y)?;
//! assert!((fit.predict(&array![[4.0]])?[0] - 9.0_f64).abs() < 1e-12);
//!
//! let robust = LinearRegression::new().loss(Huber(1.35)).optimizer(GradientDescent::new());
//! assert!(robust.prior(L1(0.1)).fit(&x, &y)?.coefficients()[0] < 2.0);
//! # Ok::<(), tercet::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | go from a CSV file to a saved model | [`Table`](table::Table), [`Pipeline`](pipeline::Pipeline), [`Validation`](select::Validation), [`Persist`] |
//! | predict a number | [`LinearRegression`](least_squares::LinearRegression), or one with a [prior](bayes) |
//! | predict a label | [`LogisticRegression`](logistic::LogisticRegression) |
//! | choose a prior's strength | [`AlphaPath`](path::AlphaPath) |
//! | get standard errors and p-values | [`summary`](inference) |
//! | reduce dimensions | [`Pca`](pca::Pca), [`TruncatedSvd`](pca::TruncatedSvd), [`Nmf`](nmf::Nmf), [`Autoencoder`](neural::Autoencoder) |
//! | draw a map of the rows | [`Mds`](manifold::Mds), [`Tsne`](manifold::Tsne) |
//! | find groups or outliers | [`KMeans`](kmeans::KMeans), a [density] |
//! | fit a curved function | [`MlpClassifier`](neural::MlpClassifier), [`MlpRegressor`](neural::MlpRegressor) |
//! | fit more rows than memory holds | [`Digest`](matrix::Digest), [`Sweep`](logistic::Sweep), [`partial_fit`](online) |
//! | learn or query word vectors | [`Word2Vec`](word2vec::Word2Vec), [`Glove`](glove::Glove), [`WordVectors`](word2vec::WordVectors) |
//!
//! Each method is an alias of [`Estimator`], where its `fit` and its setters are listed. Every fit
//! minimises a weighted mean loss plus a penalty, and gives the right answer or an [`Error`].
//! Parts that cannot work together do not compile:
//!
//! ```compile_fail
//! # use tercet::{ndarray::array, prelude::*};
//! // The normal equation cannot apply an L1 prior.
//! LinearRegression::new().prior(L1(0.1)).fit(&array![[1.0]], &[1.0]);
//! ```

// Base
mod error;
mod file;
mod kernel;
mod linalg;
pub mod matrix;

// Triad
mod estimator;
pub mod loss;
pub mod model;
pub mod optimizer;
pub mod prior;

// Algorithms
pub mod bayes;
pub mod density;
pub mod glove;
pub mod inference;
pub mod kmeans;
pub mod least_squares;
pub mod logistic;
pub mod manifold;
pub mod neural;
pub mod nmf;
pub mod path;
pub mod pca;
pub mod word2vec;

// Workflow
pub mod io;
pub mod metrics;
pub mod online;
pub mod pipeline;
#[cfg(feature = "plot")]
pub mod plot;
pub mod preprocess;
#[cfg(feature = "progress")]
mod progress;
pub mod select;
pub mod table;

pub use {ndarray, sprs};

pub use error::{Error, Result};
pub use estimator::{Estimator, Fitted};
pub use file::Persist;
pub use kernel::Float;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/architecture.md")]
#[doc = include_str!("../docs/word2vec.md")]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/streams.md")]
struct Manual;

/// Everything that a program needs: `use tercet::prelude::*`.
pub mod prelude {
    pub use crate::bayes::{
        BayesianRegression, ElasticNet, GaussianMap, LaplaceMap, Lasso, Mle, Ridge,
    };
    pub use crate::density::{
        Covariances, Detector, GaussianMixture, KernelDensity, KernelDensityFit, MixtureFit,
    };
    pub use crate::glove::Glove;
    pub use crate::io::{Csv, Libsvm};
    pub use crate::kmeans::{KMeans, KMeansFit};
    pub use crate::least_squares::{LinearFit, LinearRegression, NormalEquation};
    pub use crate::logistic::{LogisticFit, LogisticRegression};
    pub use crate::loss::{
        Class, ClassWeights, Curvature, Huber, KullbackLeibler, LogLoss, Loss, Poisson, Squared,
    };
    pub use crate::manifold::{Mds, MdsFit, Tsne, TsneFit};
    pub use crate::matrix::{AsMatrix, AsVector, Block, Data, Digest, Matrix};
    pub use crate::metrics::{self, ConfusionMatrix, Roc};
    pub use crate::model::{Differentiable, Model};
    pub use crate::neural::{
        Activation, Autoencoder, AutoencoderFit, MlpClassifier, MlpClassifierFit, MlpRegressor,
        MlpRegressorFit,
    };
    pub use crate::nmf::{Nmf, NmfFit};
    pub use crate::optimizer::{
        Adam, CoordinateDescent, GradientDescent, Lbfgs, Newton, Objective, Optimizer, Progress,
        Report, Schedule, Sgd, Stop,
    };
    pub use crate::path::AlphaPath;
    pub use crate::pca::{Pca, PcaFit, Svd, TruncatedSvd, TruncatedSvdFit};
    pub use crate::pipeline::{Classifier, FittedPipeline, Learner, Pipeline, Predictor};
    #[cfg(feature = "plot")]
    pub use crate::plot::Plot;
    pub use crate::preprocess::{
        Imputer, LabelEncoder, MinMaxScaler, OneHot, Polynomial, StandardScaler,
    };
    pub use crate::prior::{Flat, Gaussian, L1, L1L2, L2, Laplace, Prior};
    pub use crate::select::{
        Accuracy, Auc, CrossEntropy, F1, Folds, MacroF1, MeanAbsoluteError, MeanSquaredError,
        RSquared, Score, Split, Validation,
    };
    pub use crate::table::{Features, Table, TableView};
    pub use crate::word2vec::{
        Corpus, HierarchicalSoftmax, NegativeSampling, Phrases, SampledLoss, Word2Vec, WordVectors,
    };
    pub use crate::{Estimator, Fitted, Float, Persist};
}
