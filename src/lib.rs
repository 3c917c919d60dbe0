//! Classical machine learning on one triad: a model, a loss and an optimizer.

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
pub mod glove;
pub mod inference;
pub mod least_squares;
pub mod logistic;
pub mod path;
pub mod pca;
pub mod word2vec;

pub use {ndarray, sprs};

pub use error::{Error, Result};
pub use estimator::{Estimator, Fitted};
pub use kernel::Float;

/// Everything that a program needs: `use tercet::prelude::*`.
pub mod prelude {
    pub use crate::bayes::{BayesianRegression, ElasticNet, GaussianMap, LaplaceMap, Lasso, Mle, Ridge};
    pub use crate::glove::Glove;
    pub use crate::least_squares::{LinearFit, LinearRegression, NormalEquation};
    pub use crate::logistic::{LogisticFit, LogisticRegression};
    pub use crate::loss::{Class, ClassWeights, Curvature, Huber, LogLoss, Loss, Poisson, Squared};
    pub use crate::matrix::{AsMatrix, AsVector, Block, Data, Matrix};
    pub use crate::model::{Differentiable, Model};
    pub use crate::optimizer::{
        Adam, CoordinateDescent, GradientDescent, Lbfgs, Newton, Objective, Optimizer, Progress, Report, Schedule, Sgd, Stop,
    };
    pub use crate::path::AlphaPath;
    pub use crate::pca::{Pca, PcaFit, Svd, TruncatedSvd, TruncatedSvdFit};
    pub use crate::prior::{Flat, Gaussian, L1, L1L2, L2, Laplace, Prior};
    pub use crate::word2vec::{
        Corpus, HierarchicalSoftmax, NegativeSampling, Phrases, SampledLoss, Word2Vec, WordVectors,
    };
    pub use crate::{Estimator, Fitted, Float};
}
