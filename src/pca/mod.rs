//! The axes along which data varies most: [`Pca`], and [`TruncatedSvd`] without centring.
//!
//! `docs/pca.md` derives the objective and its solution.

mod basis;
mod fit;
mod model;
mod svd;

pub use fit::{PcaFit, SubspaceFit, TruncatedSvdFit};
pub use model::{Axes, Subspace};
pub use svd::Svd;

use crate::estimator::Estimator;
use crate::loss::Squared;
use crate::matrix::Wanted;

/// Principal component analysis: the k axes along which the centred data varies most.
///
/// Minimises the mean of ‖x − x̂‖²/2, where x̂ is the projection of x on a k-dimensional subspace
/// through the mean. Variances have the divisor n − 1, and each axis's largest entry is positive.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[3.0, 0.0], [-3.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
/// let fit = Pca::new(1).fit(&x)?;
/// assert!((fit.explained_variance_ratio()[0] - 0.9_f64).abs() < 1e-12);
/// let flattened = fit.inverse_transform(&fit.transform(&x)?)?;
/// assert!(flattened[[2, 1]].abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty or non-finite input; a single row; k of zero, or above the number of rows or columns;
/// whitening a component that has no variance.
///
/// # Cost
/// One pass of n·p² operations for n rows and p columns; see [`Svd`].
pub type Pca = Estimator<Subspace<true>, Squared, Svd>;

/// The k largest singular values and their right singular vectors: [`Pca`] without centring.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let fit = TruncatedSvd::new(1).fit(&array![[5.0, 0.0], [0.0, 2.0]])?;
/// assert!((fit.singular_values()[0] - 5.0_f64).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// Errors and cost are those of [`Pca`], except that one row is enough.
pub type TruncatedSvd = Estimator<Subspace<false>, Squared, Svd>;

impl<const CENTERED: bool> Estimator<Subspace<CENTERED>, Squared, Svd> {
    /// Keeps the leading `components` axes.
    pub fn new(components: usize) -> Self {
        Self::from_parts(Subspace::new(Wanted::Count(components)), Squared, Svd)
    }

    /// Keeps the fewest axes that hold this `share` of the variance, above 0 and up to 1.
    pub fn keeping(share: f64) -> Self {
        Self::from_parts(Subspace::new(Wanted::Share(share)), Squared, Svd)
    }
}

impl<L, O, P> Estimator<Subspace<true>, L, O, P> {
    /// Whether `transform` scales each component to unit variance. By default it does not.
    pub fn whiten(mut self, whiten: bool) -> Self {
        self.model.whiten = whiten;
        self
    }
}
