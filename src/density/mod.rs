//! Where rows are likely to lie: [`GaussianMixture`] and [`KernelDensity`], and a [`Detector`] of
//! rows that are not.
//!
//! Densities are logarithms throughout, so none underflows. `docs/density.md` derives them.

mod anomaly;
mod cloud;
mod em;
mod gaussians;
mod kde;
mod mixture;

pub use self::anomaly::{Density, Detector};
pub use self::em::Em;
pub use self::gaussians::{Covariances, Gaussians};
pub use self::kde::{Bandwidth, KernelDensity, KernelDensityFit, Kernels, Smoothed};
pub use self::mixture::{GaussianMixture, Mixture, MixtureFit};
use crate::error::{Error, Result};
use crate::kernel;
use crate::matrix::{Data, Moments};

/// The moments of the columns. A constant one has no scale of its own, and takes the others' mean.
fn spread(data: &Data) -> Result<Moments> {
    let mut moments = Moments::of(data.input(), data.row_weights(), true)?;
    let varying = moments.variances.iter().filter(|&&variance| variance > 0.0).count();
    if varying == 0 {
        return Err(Error::Undefined { what: "a density", when: "all rows are the same" });
    }
    let typical = kernel::sum(&moments.variances) / varying as f64;
    moments
        .variances
        .iter_mut()
        .filter(|variance| **variance == 0.0)
        .for_each(|variance| *variance = typical);
    Ok(moments)
}
