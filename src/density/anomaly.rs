//! Finds the rows that a density makes unlikely.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::{KernelDensityFit, MixtureFit};
use crate::error::{Error, Result, require};
use crate::file::Persist;
use crate::kernel::Float;
use crate::matrix::AsMatrix;

/// A fit that says how surprising a row is.
pub trait Density {
    /// The element type of its input.
    type Elem: Float;

    /// −ln p(x) for each row, with a training row judged as a new one would be.
    fn anomaly_scores(&self, x: impl AsMatrix<Elem = Self::Elem>) -> Result<Array1<f64>>;
}

impl<F: Float> Density for MixtureFit<F> {
    type Elem = F;

    fn anomaly_scores(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<f64>> {
        Ok(self.log_density(x)?.mapv(|log| -log.as_f64()))
    }
}

impl<F: Float> Density for KernelDensityFit<F> {
    type Elem = F;

    fn anomaly_scores(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<f64>> {
        Ok(self.held_out_log_density(x)?.mapv(|log| -log.as_f64()))
    }
}

/// A [`Density`] with a threshold on its scores, above which a row is an outlier.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[1.0], [1.2], [0.9], [1.1], [9.0]];
/// let detector = Detector::new(KernelDensity::new().fit(&x)?, &x, 0.2)?;
/// assert_eq!(detector.predict(&x)?.to_vec(), [false, false, false, false, true]);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detector<D> {
    density: D,
    threshold: f64,
}

impl<D: Persist> Persist for Detector<D> {
    fn kind() -> String {
        format!("Detector<{}>", D::kind())
    }
}

impl<D: Density> Detector<D> {
    /// Sets the threshold so that this `share` of the rows of `x` are outliers, rounded down.
    ///
    /// # Errors
    /// If `share` is not from 0 up to 1, or `x` has no rows or is refused by the density.
    pub fn new(density: D, x: impl AsMatrix<Elem = D::Elem>, share: f64) -> Result<Self> {
        require((0.0..1.0).contains(&share), "share", share, "at least 0 and below 1")?;
        let mut scores = density.anomaly_scores(x)?.to_vec();
        let last = scores
            .len()
            .checked_sub(1)
            .ok_or(Error::Undefined { what: "a threshold", when: "there are no rows" })?;
        let outliers = ((share * scores.len() as f64 + 1e-9) as usize).min(last);
        let threshold = *scores.select_nth_unstable_by(outliers, |a, b| b.total_cmp(a)).1;
        Ok(Self { density, threshold })
    }

    /// The density.
    pub fn density(&self) -> &D {
        &self.density
    }

    /// The highest score of a row that is not an outlier.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// Each row's [anomaly score](Density::anomaly_scores).
    pub fn scores(&self, x: impl AsMatrix<Elem = D::Elem>) -> Result<Array1<f64>> {
        self.density.anomaly_scores(x)
    }

    /// Whether each row is an outlier.
    pub fn predict(&self, x: impl AsMatrix<Elem = D::Elem>) -> Result<Array1<bool>> {
        Ok(self.scores(x)?.mapv(|score| score > self.threshold))
    }
}
