//! Rows as sums of a few non-negative parts: [`Nmf`].
//!
//! `docs/nmf.md` derives the updates.

mod alternating;
mod fit;
mod hals;
mod model;
mod multiplicative;

pub use self::alternating::Alternating;
pub use self::fit::NmfFit;
pub use self::model::{Factors, Parts};
use crate::estimator::Estimator;
use crate::loss::Squared;

/// Non-negative matrix factorisation: x ≈ w·H for each row x, with w ≥ 0 and k components H ≥ 0.
///
/// Minimises the weighted mean of ‖x − w·H‖²/2 + penalty(w), plus penalty(H). With
/// `.loss(KullbackLeibler)`, which suits counts, the divergence takes the squared error's place.
/// The minimum is a local one, reached from the NNDSVD start, so nothing is random.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[1.0, 2.0, 0.0], [0.0, 0.0, 3.0], [2.0, 4.0, 1.0]];
/// let fit = Nmf::new(2).fit(&x)?;
/// assert!(fit.reconstruction_error() < 1e-3);
/// let rebuilt = fit.inverse_transform(&fit.transform(&array![[3.0, 6.0, 5.0]])?)?;
/// assert!((rebuilt[[0, 2]] - 5.0_f64).abs() < 1e-2);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty, negative or non-finite input; k of zero, or above the number of rows or columns; and a
/// search that reaches its cap.
///
/// # Cost
/// A truncated SVD, and then tens or hundreds of rounds, each a pass of k operations for each
/// stored value. Memory is k numbers for each row and column, and a transposed copy of sparse input.
pub type Nmf = Estimator<Parts, Squared, Alternating>;

impl Nmf {
    /// With this many `components`, under squared loss and with no prior.
    pub fn new(components: usize) -> Self {
        Self::from_parts(Parts { components }, Squared, Alternating::new())
    }
}

impl<L, P> Estimator<Parts, L, Alternating, P> {
    /// The same as [`Alternating::rounds`].
    pub fn rounds(mut self, rounds: usize) -> Self {
        self.optimizer = self.optimizer.rounds(rounds);
        self
    }
}
