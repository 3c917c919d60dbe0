//! The eigenvalues and eigenvectors of a covariance, by the cheapest direct route that is accurate.

use ndarray::{Array2, Axis, aview1};

use super::{Centered, Covariance, Data, Eigenpairs, Lanczos, Target, Wanted, tall};
use crate::error::{Error, Result};
use crate::kernel;
use crate::linalg::{self, Cholesky};

/// The side of the largest matrix that is factorised whole: 800 MB, and minutes of work.
pub(crate) const LARGEST_SIDE: usize = 10_000;

/// From a Gram matrix, a variance that is r of the largest keeps 16 + log₁₀ r digits.
const SMALLEST_SHARE: f64 = 1e-7;

pub(crate) struct Decomposition<'a> {
    pub x: Centered<'a>,
    /// Variances, with the divisor n, and their axes.
    pub axes: Eigenpairs,
    /// The variance along all other axes.
    pub rest: f64,
    /// Whether a Gram matrix was accurate enough, or the data had to be factorised.
    pub is_by_gram: bool,
}

impl<'a> Decomposition<'a> {
    pub fn leading(data: &'a Data, center: bool, wanted: Wanted) -> Result<Self> {
        Self::with_floor(data, center, wanted, 0.0)
    }

    /// The same for a use that adds at least `floor` to each variance.
    fn with_floor(data: &'a Data, center: bool, wanted: Wanted, floor: f64) -> Result<Self> {
        let (x, weights) = (data.input(), data.row_weights());
        let is_wide = !x.is_sparse() && x.columns() > x.rows();
        let (side, limit) = (if is_wide { x.rows() } else { x.columns() }, 3 * LARGEST_SIDE);
        if side > limit {
            return Err(Error::TooLarge {
                what: "finding so many axes",
                side,
                limit,
                remedy: "ask for fewer",
            });
        }
        let most = x.rows().min(x.columns());
        let (x, gram) = if is_wide {
            let x = Centered::new(x, weights, center)?;
            let gram = x.row_gram();
            (x, gram)
        } else {
            let Covariance { xx, moments, .. } = Covariance::of(x, &[], weights, center)?;
            (Centered { x, weights, moments, center }, xx)
        };
        let total = gram.diag().sum();
        let count = |variances: &[f64]| wanted.among(variances, total).unwrap_or(most);
        let (asked, floor) = (
            if let Wanted::Count(k) = wanted { k } else { side },
            if is_wide { 0.0 } else { floor },
        );
        let is_hopeless = wanted == Wanted::Count(side) && is_surely_too_flat(&gram, floor);
        let axes = (!is_hopeless).then(|| Lanczos::of_matrix(&gram, asked)).transpose()?;
        let is_accurate = |Eigenpairs { values, .. }: &Eigenpairs| {
            values[count(values) - 1] + floor > SMALLEST_SHARE * values[0]
        };
        if let Some(mut axes) = axes.filter(is_accurate) {
            let k = count(&axes.values);
            axes.truncate(k);
            axes.values.iter_mut().for_each(|value| *value = value.max(0.0));
            if is_wide {
                // If u is an eigenvector of AAᵀ with eigenvalue λ, then Aᵀu/√λ is one of AᵀA.
                axes.vectors =
                    x.transposed_times((axes.vectors / aview1(&axes.values).sqrt()).view());
                if axes.values[k - 1] < 1e-3 * axes.values[0] {
                    tall::straighten(&mut axes.vectors)?;
                }
            }
            let rest = if k < side { (total - kernel::sum(&axes.values)).max(0.0) } else { 0.0 };
            return Ok(Self { x, axes, rest, is_by_gram: true });
        }
        let factor =
            if is_wide { x.dense_columns().reversed_axes() } else { x.triangular_factor(&[]) };
        let mut spectrum = linalg::svd(factor.view())?;
        spectrum.values.iter_mut().for_each(|value| *value *= *value);
        let k = count(&spectrum.values);
        let rest = kernel::sum(&spectrum.values[k..]);
        Ok(Self { x, axes: Eigenpairs::first(spectrum, k), rest, is_by_gram: false })
    }

    /// Every axis along which the data can vary, for `what`, with the target and its covariance
    /// with each axis. `what` adds at least `floor` to each variance.
    pub fn for_regression(
        data: &'a Data,
        center: bool,
        (what, floor): (&'static str, f64),
    ) -> Result<(Self, Target, Vec<f64>)> {
        let (n, p) = (data.input().rows(), data.input().columns());
        let side = if data.input().is_sparse() { p } else { p.min(n) };
        if side > LARGEST_SIDE {
            let remedy = "use `Ridge::path().cross_validate(..)`";
            return Err(Error::TooLarge { what, side, limit: LARGEST_SIDE, remedy });
        }
        let k = if side < p { (n - usize::from(center)).max(1) } else { p };
        let whole = Self::with_floor(data, center, Wanted::Count(k), floor)?;
        let y = whole.x.targets(data.targets())?.remove(0);
        let b = whole.x.scaled(&y);
        let xy = whole.x.transposed_times(aview1(&b).insert_axis(Axis(1)));
        let along_axes = xy.column(0).dot(&whole.axes.vectors).to_vec();
        Ok((whole, y, along_axes))
    }
}

/// Whether a factorisation, at a twentieth of the eigenvalues' cost, shows that the least of them
/// plus `floor` is under its [share](SMALLEST_SHARE). Small matrices are not worth the test.
fn is_surely_too_flat(gram: &Array2<f64>, floor: f64) -> bool {
    let least = SMALLEST_SHARE * gram.diag().fold(0.0, |a, &b| b.max(a)) - floor;
    let lowered = |i, j| gram[[i, j]] - if i == j { least } else { 0.0 };
    gram.nrows() >= 256 && least > 0.0 && Cholesky::of_entries(gram.nrows(), lowered).is_none()
}
