//! The default back end.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::{Mat, MatMut, MatRef, Par, Par::Seq};
use ndarray::{Array2, ArrayView2, s};

use super::Spectrum;
use crate::kernel;

fn to_faer(a: ArrayView2<f64>) -> Mat<f64> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[[i, j]])
}

/// Runs `work` on a matrix with this `side`. faer's sums depend on the number of parts that it is
/// told and not on the threads that take them, so that number follows from the side alone.
fn in_parts<T: Send>(side: usize, work: impl FnOnce(Par) -> T + Send) -> T {
    match side / 128 {
        0 | 1 => work(Seq),
        // From inside the pool, its many short parallel steps wake no sleeping thread.
        parts => rayon::scope(|_| work(Par::rayon(parts.min(8)))),
    }
}

/// The upper triangular U with UᵀU = a, row-major, from the `upper` triangle of a. `None` unless
/// that is positive definite.
pub(super) fn cholesky(mut upper: Array2<f64>) -> Option<Array2<f64>> {
    // Read by columns, the rows of the result are the lower factor.
    let side = upper.nrows();
    let lower = MatMut::from_column_major_slice_mut(upper.as_slice_mut()?, side, side);
    in_parts(side, |par| {
        let needs = llt::cholesky_in_place_scratch::<f64>(side, par, Default::default());
        let mut buffer = MemBuffer::new(needs);
        let (stack, unregularised) = (MemStack::new(&mut buffer), Default::default());
        llt::cholesky_in_place(lower, unregularised, par, stack, Default::default()).ok()
    })?;
    (0..side).for_each(|i| upper.slice_mut(s![i, ..i]).fill(0.0));
    Some(upper)
}

/// The R of a = QR, row-major, with as many rows as the shorter side of `a`.
///
/// faer leaves out what remains of a column if that is under 16·rows·ε of its norm, so callers
/// factorise a tall matrix a block at a time.
pub(crate) fn triangular_factor(a: ArrayView2<f64>) -> Array2<f64> {
    let (rows, columns) = a.dim();
    let mut factors = to_faer(a);
    let block = qr::recommended_block_size::<f64>(rows, columns);
    let mut reflections = Mat::zeros(block, rows.min(columns));
    let needs = qr::qr_in_place_scratch::<f64>(rows, columns, block, Seq, Default::default());
    let mut buffer = MemBuffer::new(needs);
    let stack = MemStack::new(&mut buffer);
    qr::qr_in_place(factors.as_mut(), reflections.as_mut(), Seq, stack, Default::default());
    let entry = |(i, j)| if j >= i { factors[(i, j)] } else { 0.0 };
    Array2::from_shape_fn((rows.min(columns), columns), entry)
}

pub(super) fn symmetric_eigen(a: Array2<f64>) -> Option<Spectrum> {
    let size = a.nrows();
    let (mut values, mut vectors) = (Diag::zeros(size), kernel::zeros((size, size)));
    // It is symmetric, so either order of its entries serves.
    let a = MatRef::from_column_major_slice(a.as_slice_memory_order()?, size, size);
    let as_columns = MatMut::from_column_major_slice_mut(vectors.as_slice_mut()?, size, size);
    in_parts(size, |par| {
        let wanted = ComputeEigenvectors::Yes;
        let needs = evd::self_adjoint_evd_scratch::<f64>(size, wanted, par, Default::default());
        evd::self_adjoint_evd(
            a,
            values.as_mut(),
            Some(as_columns),
            par,
            MemStack::new(&mut MemBuffer::new(needs)),
            Default::default(),
        )
        .ok()
    })?;
    let (first, second) = vectors.as_slice_mut()?.split_at_mut(size * (size / 2));
    (first.chunks_mut(size.max(1)).zip(second.rchunks_mut(size.max(1))))
        .for_each(|(a, b)| a.swap_with_slice(b));
    Some(Spectrum { values: values.column_vector().iter().rev().copied().collect(), vectors })
}

pub(super) fn svd(a: Array2<f64>) -> Option<Spectrum> {
    let (rows, columns) = a.dim();
    let size = rows.min(columns);
    let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(columns, size));
    let (left, right) = (ComputeSvdVectors::No, ComputeSvdVectors::Thin);
    in_parts(size, |par| {
        let needs = svd::svd_scratch::<f64>(rows, columns, left, right, par, Default::default());
        svd::svd(
            to_faer(a.view()).as_ref(),
            values.as_mut(),
            None,
            Some(vectors.as_mut()),
            par,
            MemStack::new(&mut MemBuffer::new(needs)),
            Default::default(),
        )
        .ok()
    })?;
    Some(Spectrum {
        values: values.column_vector().iter().copied().collect(),
        vectors: Array2::from_shape_fn((size, columns), |(i, j)| vectors[(j, i)]),
    })
}
