//! Groups of rows around centres: [`KMeans`].
//!
//! `docs/clustering.md` derives the updates and the bounds.

mod centers;
mod fit;
mod incremental;
mod lloyd;
mod mini_batch;
mod seeding;

pub use self::centers::{Centers, Centroids};
pub use self::fit::KMeansFit;
pub use self::lloyd::Lloyd;
pub use self::mini_batch::MiniBatch;
use crate::estimator::Estimator;
use crate::loss::Squared;
use crate::matrix::AsMatrix;

/// k-means: k centres, with each row belonging to the nearest.
///
/// Minimises the weighted mean of ‖x − its centre‖²/2, by [`Lloyd`]'s rounds from a greedy k-means++
/// start. The minimum is a local one; [`restarts`](Estimator::restarts) find better ones.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[0.0], [2.0], [10.0], [14.0]];
/// let fit = KMeans::new(2).fit(&x)?;
/// assert_eq!(fit.inertia(), 10.0);
/// let clusters = fit.predict(&array![[1.5], [-3.0], [9.0]])?;
/// assert!(clusters[0] == clusters[1] && clusters[1] != clusters[2]);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty or non-finite input; k of zero, or above the number of distinct rows.
///
/// # Cost
/// A pass for each centre to start, and then up to k operations for each stored value a round.
/// Memory is a few numbers a row.
pub type KMeans = Estimator<Centroids, Squared, Lloyd>;

impl KMeans {
    /// With this many `clusters`.
    pub fn new(clusters: usize) -> Self {
        Self::from_parts(Centroids { clusters, initial: None, seed: 1 }, Squared, Lloyd::new())
    }

    /// Ends normally after this many rounds, if it has not settled before. The default is 300.
    pub fn max_iterations(mut self, rounds: usize) -> Self {
        self.optimizer.rounds = rounds;
        self
    }

    /// Has settled when the squared moves of the centres sum to under this share of a column's mean
    /// variance. The default is 1e-4; at 0, it goes on until no row changes its cluster.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.optimizer.tolerance = tolerance;
        self
    }

    /// Keeps the best of this many starts. The default is 1.
    pub fn restarts(mut self, starts: usize) -> Self {
        self.optimizer.starts = starts;
        self
    }
}

impl<L, O, P> Estimator<Centroids, L, O, P> {
    /// Starts from these centres, one to a row.
    pub fn initial_centers(mut self, centers: impl AsMatrix) -> Self {
        self.model.initial = Some(centers.as_matrix().to_dense());
        self
    }

    /// Seeds the choice of the start.
    pub fn seed(mut self, seed: u64) -> Self {
        self.model.seed = seed;
        self
    }
}
