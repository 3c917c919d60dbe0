//! Networks of fully connected layers: [`MlpClassifier`], [`MlpRegressor`] and [`Autoencoder`].
//!
//! A network is only a model. Losses, priors and optimizers are those of linear models, and
//! `docs/neural.md` derives its gradient.

mod autoencoder;
mod layers;
mod network;
mod start;
mod supervised;

pub use self::autoencoder::AutoencoderFit;
pub use self::layers::{Activation, Layers};
pub use self::network::{Classes, Itself, Network, Numbers, Role};
pub use self::supervised::{MlpClassifierFit, MlpRegressorFit};
use crate::estimator::Estimator;
use crate::loss::{LogLoss, Squared};
use crate::optimizer::Adam;

/// A multilayer perceptron that predicts a label.
///
/// Minimises the weighted mean log loss, plus any prior's penalty on the weights, by [`Adam`] on
/// batches of 200 rows. The start and the steps follow each column's scale, so columns need no scaling.
/// With no hidden layer it is [`LogisticRegression`](crate::logistic::LogisticRegression).
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (x, differ) = (array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [false, true, true, false]);
/// let fit = MlpClassifier::new([8]).activation(Activation::Tanh).fit(&x, &differ)?;
/// assert_eq!(fit.predict(&x)?.to_vec(), differ);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty, mismatched or non-finite input; one class; a layer of no units, or over 2³⁰ weights; and
/// divergence.
///
/// # Cost
/// About six operations for each weight, row and epoch.
pub type MlpClassifier = Estimator<Network<Classes>, LogLoss, Adam>;

/// A multilayer perceptron that predicts a number: [`MlpClassifier`] under squared loss.
///
/// ```
/// use tercet::{ndarray::Array2, prelude::*};
///
/// let x = Array2::from_shape_fn((50, 1), |(i, _)| 1000.0 + i as f64);
/// let y = x.column(0).mapv(|x| 1e4 * (x / 8.0).sin());
/// let fit = MlpRegressor::new([32, 32]).fit(&x, &y)?;
/// assert!(metrics::r_squared(&y, fit.predict(&x)?)? > 0.99);
/// # Ok::<(), tercet::Error>(())
/// ```
pub type MlpRegressor = Estimator<Network<Numbers>, Squared, Adam>;

/// A network that squeezes each row through a short code, and learns to rebuild it.
///
/// Minimises the weighted mean of ‖x − x̂‖²/2. The decoder mirrors the encoder, and the code and the
/// output are linear. So with no layer but the code, it finds [`Pca`](crate::pca::Pca)'s subspace.
///
/// ```
/// use tercet::{ndarray::Array2, prelude::*};
///
/// let arc = Array2::from_shape_fn((60, 2), |(i, j)| (i as f64 / 20.0 + 1.5 * j as f64).sin());
/// let fit = Autoencoder::new([16, 1]).activation(Activation::Tanh).fit(&arc)?;
/// assert_eq!(fit.encode(&arc)?.dim(), (60, 1));
/// assert!(fit.reconstruction_errors(&arc)?.iter().all(|&error| error < 0.01));
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// Errors and cost are those of [`MlpClassifier`].
pub type Autoencoder = Estimator<Network<Itself>, Squared, Adam>;

fn adam() -> Adam {
    Adam::new().batch_size(200)
}

impl MlpClassifier {
    /// With a hidden layer of ReLU units for each of `widths`.
    pub fn new(widths: impl Into<Vec<usize>>) -> Self {
        Self::from_parts(Network::new(widths.into()), LogLoss, adam())
    }
}

impl MlpRegressor {
    /// With a hidden layer of ReLU units for each of `widths`.
    pub fn new(widths: impl Into<Vec<usize>>) -> Self {
        Self::from_parts(Network::new(widths.into()), Squared, adam())
    }
}

impl Autoencoder {
    /// With an encoder of these `widths`: layers of ReLU units, and last the code.
    pub fn new(widths: impl Into<Vec<usize>>) -> Self {
        Self::from_parts(Network::new(widths.into()), Squared, adam())
    }
}

impl<R, L, O, P> Estimator<Network<R>, L, O, P> {
    /// What the hidden units do.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.model.activation = activation;
        self
    }

    /// Seeds the first weights. The optimizer has a seed of its own, for the order of the rows.
    pub fn seed(mut self, seed: u64) -> Self {
        self.model.seed = seed;
        self
    }
}

impl<R, L, P> Estimator<Network<R>, L, Adam, P> {
    /// The same as [`Adam::epochs`].
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.optimizer = self.optimizer.epochs(epochs);
        self
    }

    /// The same as [`Adam::early_stopping`].
    pub fn early_stopping(mut self, share: f64, patience: usize) -> Self {
        self.optimizer = self.optimizer.early_stopping(share, patience);
        self
    }
}
