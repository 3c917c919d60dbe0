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

use ndarray::{Array2, ArrayRef2, ArrayView2};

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

/// Row `i` of a matrix whose rows are contiguous.
#[inline]
pub(crate) fn row(matrix: &ArrayRef2<f64>, i: usize) -> &[f64] {
    matrix.row(i).to_slice().expect("the matrix is row-major")
}

#[cfg(test)]
mod tests;
