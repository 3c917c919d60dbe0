//! Classical machine learning on one triad: a model, a loss and an optimizer.

// Base
mod error;
mod file;
mod kernel;
pub mod matrix;

// Triad
mod estimator;
pub mod loss;
pub mod model;
pub mod optimizer;
pub mod prior;

// Algorithms
pub mod word2vec;

pub use {ndarray, sprs};

pub use error::{Error, Result};
pub use estimator::{Estimator, Fitted};
pub use kernel::Float;

/// Everything that a program needs: `use tercet::prelude::*`.
pub mod prelude {
    pub use crate::loss::{Class, Huber, LogLoss, Loss, Squared};
    pub use crate::matrix::Data;
    pub use crate::model::Model;
    pub use crate::optimizer::{Objective, Optimizer, Progress, Report, Stop};
    pub use crate::prior::{Flat, Gaussian, L1, L1L2, L2, Laplace, Prior};
    pub use crate::word2vec::{
        Corpus, HierarchicalSoftmax, NegativeSampling, SampledLoss, Word2Vec, WordVectors,
    };
    pub use crate::{Estimator, Fitted, Float};
}
