//! The eigenvalues and eigenvectors of a covariance, by the cheapest direct route that is accurate.

use ndarray::{Axis, aview1, s};

use super::{Centered, Covariance, Data, Target};
use crate::error::{Error, Result};
use crate::linalg::{self, Spectrum};

/// The side of the largest matrix that is factorised whole: 800 MB, and minutes of work.
const LARGEST_SIDE: usize = 10_000;

pub(crate) struct Decomposition<'a> {
    pub x: Centered<'a>,
    /// Variances, with the divisor n, and at least as many axes as were wanted.
    pub spectrum: Spectrum,
    /// Whether a Gram matrix was accurate enough, or the data had to be factorised.
    pub is_by_gram: bool,
}

impl<'a> Decomposition<'a> {
    /// The leading `k` axes are accurate.
    pub fn leading(data: &'a Data, center: bool, k: usize) -> Result<Self> {
        let (x, weights) = (data.input(), data.row_weights());
        let is_wide = !x.is_sparse() && x.columns() > x.rows();
        let (x, gram) = if is_wide {
            let x = Centered::new(x, weights, center)?;
            let gram = x.row_gram();
            (x, gram)
        } else {
            let Covariance { xx, moments, .. } = Covariance::of(x, &[], weights, center)?;
            (Centered { x, weights, moments, center }, xx)
        };
        let mut spectrum = linalg::symmetric_eigen(gram.view())?;
        // A variance that is r of the largest keeps 16 + log₁₀ r digits.
        let is_by_gram = spectrum.values[k - 1] > 1e-7 * spectrum.values[0];
        if !is_by_gram {
            let factor =
                if is_wide { x.dense_columns().reversed_axes() } else { x.triangular_factor(&[]) };
            spectrum = linalg::svd(factor.view())?;
            spectrum.values.iter_mut().for_each(|value| *value *= *value);
        } else if is_wide {
            // If u is an eigenvector of AAᵀ with eigenvalue λ, then Aᵀu/√λ is one of AᵀA.
            let (lengths, u) =
                (aview1(&spectrum.values[..k]).sqrt(), spectrum.vectors.slice(s![..k, ..]));
            spectrum.vectors = (x.transposed_times(u.t()) / lengths).reversed_axes();
        }
        Ok(Self { x, spectrum, is_by_gram })
    }

    /// Every axis along which the data can vary, for `what`, with the target and its covariance
    /// with each axis.
    pub fn for_regression(
        data: &'a Data,
        center: bool,
        what: &'static str,
    ) -> Result<(Self, Target, Vec<f64>)> {
        let (n, p) = (data.input().rows(), data.input().columns());
        let side = if data.input().is_sparse() { p } else { p.min(n) };
        if side > LARGEST_SIDE {
            let remedy = "use `Ridge::path().cross_validate(..)`";
            return Err(Error::TooLarge { what, side, limit: LARGEST_SIDE, remedy });
        }
        let k = if side < p { (n - usize::from(center)).max(1) } else { p };
        let mut whole = Self::leading(data, center, k)?;
        whole.spectrum.values.truncate(k);
        whole.spectrum.vectors = whole.spectrum.vectors.slice(s![..k, ..]).to_owned();
        let y = whole.x.targets(data.targets())?.remove(0);
        let b = whole.x.scaled(&y);
        let xy = whole.x.transposed_times(aview1(&b).insert_axis(Axis(1)));
        let along_axes = whole.spectrum.vectors.dot(&xy.column(0)).to_vec();
        Ok((whole, y, along_axes))
    }
}
