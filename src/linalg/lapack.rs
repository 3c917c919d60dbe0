//! The `lapack` back end: ndarray-linalg on the system's OpenBLAS.

use ndarray::{Array2, ArrayView2, ShapeBuilder, s};
use ndarray_linalg::{CholeskyInto, EighInto, JobSvd, QRInto, SVDDCInto, UPLO};

use super::Spectrum;

/// LAPACK's own layout; ndarray-linalg's `eigh` reads the wrong triangle of the other.
fn column_major(a: ArrayView2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(a.dim().f(), |at| a[at])
}

fn row_major(a: ArrayView2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(a.dim(), |at| a[at])
}

/// The upper triangular U with UᵀU = a, row-major, from the `upper` triangle of a. `None` unless
/// that is positive definite.
pub(super) fn cholesky(upper: Array2<f64>) -> Option<Array2<f64>> {
    let lower = upper.reversed_axes().cholesky_into(UPLO::Lower).ok()?;
    Some(row_major(lower.t()))
}

/// The R of a = QR, row-major, with as many rows as the shorter side of `a`.
pub(crate) fn triangular_factor(a: ArrayView2<f64>) -> Array2<f64> {
    let factors = column_major(a).qr_into();
    let (_, factor) = factors.expect("QR fails only on a malformed layout");
    row_major(factor.view())
}

pub(super) fn symmetric_eigen(a: Array2<f64>) -> Option<Spectrum> {
    let (values, vectors) = column_major(a.view()).eigh_into(UPLO::Lower).ok()?;
    Some(Spectrum {
        values: values.iter().rev().copied().collect(),
        vectors: row_major(vectors.t().slice(s![..;-1, ..])),
    })
}

pub(super) fn svd(a: Array2<f64>) -> Option<Spectrum> {
    let (_, values, vectors) = column_major(a.view()).svddc_into(JobSvd::Some).ok()?;
    Some(Spectrum { values: values.to_vec(), vectors: row_major(vectors?.view()) })
}
