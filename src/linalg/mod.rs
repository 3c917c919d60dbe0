//! Factorisations, in f64, on faer or on ndarray-linalg.
//!
//! A back end supplies four functions. Everything else here is written once on top of them.

#[cfg(not(any(feature = "faer", feature = "lapack")))]
compile_error!("tercet needs a linear-algebra back end: turn on the feature `faer` or `lapack`");

#[cfg(all(feature = "faer", not(feature = "lapack")))]
#[path = "faer.rs"]
mod backend;
#[cfg(feature = "lapack")]
#[path = "lapack.rs"]
mod backend;
mod cholesky;
mod conjugate_gradient;
mod inverse;
mod pivoted;

use ndarray::{Array2, ArrayRef2, ArrayView2, Axis, concatenate, s};

pub(crate) use self::backend::triangular_factor;
pub(crate) use self::cholesky::Cholesky;
pub(crate) use self::conjugate_gradient::{ConjugateGradient, by_diagonal};
pub(crate) use self::inverse::GramInverse;
pub(crate) use self::pivoted::PivotedQr;
use crate::error::{Error, Result};

/// Values from the largest down, each with its unit vector as a row.
pub(crate) struct Spectrum {
    pub values: Vec<f64>,
    pub vectors: Array2<f64>,
}

/// The eigenvalues and eigenvectors of a symmetric matrix, given whole.
pub(crate) fn symmetric_eigen(a: ArrayView2<f64>) -> Result<Spectrum> {
    scaled("eigendecomposition", a, backend::symmetric_eigen)
}

/// The singular values and right singular vectors, as many as the shorter side.
pub(crate) fn svd(a: ArrayView2<f64>) -> Result<Spectrum> {
    scaled("singular value decomposition", a, backend::svd)
}

/// Factorises `a` scaled to about 1, since faer's iterations do not scale their input.
fn scaled(
    name: &'static str,
    a: ArrayView2<f64>,
    factorise: fn(Array2<f64>) -> Option<Spectrum>,
) -> Result<Spectrum> {
    let largest = a.fold(f64::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
    let scale = largest.log2().round().exp2();
    let (rows, columns) = a.dim();
    let mut spectrum =
        factorise(a.mapv(|x| x / scale)).ok_or(Error::Factorization { name, rows, columns })?;
    spectrum.values.iter_mut().for_each(|value| *value *= scale);
    Ok(spectrum)
}

/// The triangular factor of two upper triangles and some `rows`, stacked. The triangles join in a few
/// rows at a time, so that little work is spent on their zeros.
pub(crate) fn merged_factor([a, b]: [ArrayView2<f64>; 2], mut rows: Array2<f64>) -> Array2<f64> {
    let (side, mut merged) = (a.nrows(), Array2::zeros(a.dim()));
    let step = (side / 6).max(96);
    for first in (0..side).step_by(step) {
        let (own, count) = (s![first..side.min(first + step), first..], step.min(side - first));
        let factor =
            triangular_factor(concatenate![Axis(0), a.slice(own), b.slice(own), rows].view());
        merged.slice_mut(own).assign(&factor.slice(s![..count, ..]));
        rows = factor.slice_move(s![count.., count..]);
    }
    merged
}

/// Row `i` of a matrix whose rows are contiguous.
#[inline]
pub(crate) fn row(matrix: &ArrayRef2<f64>, i: usize) -> &[f64] {
    matrix.row(i).to_slice().expect("the matrix is row-major")
}

#[cfg(test)]
mod tests;
