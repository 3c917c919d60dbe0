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
pub mod least_squares;
pub mod logistic;
pub mod pca;
pub mod word2vec;

pub use {ndarray, sprs};

pub use error::{Error, Result};
pub use estimator::{Estimator, Fitted};
pub use kernel::Float;

/// Everything that a program needs: `use tercet::prelude::*`.
pub mod prelude {
    pub use crate::bayes::{ElasticNet, GaussianMap, LaplaceMap, Lasso, Mle, Ridge};
    pub use crate::glove::Glove;
    pub use crate::least_squares::{LinearFit, LinearRegression, NormalEquation};
    pub use crate::logistic::{LogisticFit, LogisticRegression};
    pub use crate::loss::{Class, Huber, LogLoss, Loss, Squared};
    pub use crate::matrix::{AsMatrix, AsVector, Block, Data, Matrix};
    pub use crate::model::{Differentiable, Model};
    pub use crate::optimizer::{
        CoordinateDescent, GradientDescent, Objective, Optimizer, Progress, Report, Stop,
    };
    pub use crate::pca::{Pca, PcaFit, Svd, TruncatedSvd, TruncatedSvdFit};
    pub use crate::prior::{Flat, Gaussian, L1, L1L2, L2, Laplace, Prior};
    pub use crate::word2vec::{
        Corpus, HierarchicalSoftmax, NegativeSampling, Phrases, SampledLoss, Word2Vec, WordVectors,
    };
    pub use crate::{Estimator, Fitted, Float};
}
