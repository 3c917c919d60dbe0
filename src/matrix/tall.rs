//! Products of tall, thin, row-major arrays, in place and on all threads.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::{Block, Matrix, Pass};
use crate::error::Result;
use crate::kernel;
use crate::linalg::{self, Spectrum};

/// aᵀ·b.
pub(crate) fn cross(a: &Array2<f64>, b: &Array2<f64>) -> Array2<f64> {
    Matrix::dense(a.view()).transposed_times(b.view())
}

/// out += a·factor.
pub(crate) fn add_times(a: &Matrix, factor: ArrayView2<f64>, out: &mut Array2<f64>) {
    let (pass, factor) = (Pass::new(a, factor.ncols()), factor.as_standard_layout());
    let factor = factor.as_slice().expect("the layout is standard");
    let out = out.as_slice_mut().expect("the array is row-major");
    pass.fold_into(
        out,
        || (),
        |(), block: &Block, out| block.add_product(factor, out),
        |(), ()| (),
    );
}

/// a ← a·square.
pub(crate) fn transform(a: &mut Array2<f64>, square: ArrayView2<f64>) {
    let (width, square) = (a.ncols(), Vec::from_iter(square.iter().copied()));
    for_each_run(a, |rows| {
        let old = rows.to_vec();
        rows.fill(0.0);
        kernel::add_product(&old, width, &square, rows);
    });
}

pub(crate) fn column_sums(a: &Array2<f64>) -> Array1<f64> {
    let add = |block: &Block, sums: &mut [f64]| kernel::add_column_sums(block.stored(), sums);
    Pass::new(&Matrix::dense(a.view()), 1).sum(a.ncols(), add).into()
}

pub(crate) fn scale_columns(a: &mut Array2<f64>, scales: &[f64]) {
    for_each_run(a, |rows| {
        for row in rows.chunks_exact_mut(scales.len()) {
            row.iter_mut().zip(scales).for_each(|(x, scale)| *x *= scale);
        }
    });
}

/// Hands `work` runs of whole rows that fit the cache.
fn for_each_run(a: &mut Array2<f64>, work: impl Fn(&mut [f64]) + Sync + Send) {
    let run = a.ncols() * (4096 / a.ncols()).max(16);
    match a.as_slice_mut().expect("the array is row-major") {
        values if values.len() < 1 << 16 => values.chunks_mut(run).for_each(work),
        values => values.par_chunks_mut(run).with_min_len(8).for_each(work),
    }
}

/// Values whose columns of this many `rows` have about unit length.
pub(crate) fn random_directions(rows: usize, seed: u64) -> impl FnMut() -> f64 {
    let (mut rng, scale) = (Xoshiro256PlusPlus::seed_from_u64(seed), (12.0 / rows as f64).sqrt());
    move || scale * (rng.random::<f64>() - 0.5)
}

/// Makes the columns of `w` orthonormal, and returns the R for which the old `w` is the new one
/// times R (Stathopoulos and Wu, 2002). Random directions stand in for any that `w` lacks.
///
/// `purge` is called after each round, with whether that sufficed, until it and the round both say
/// so. It may take the columns' parts in some other space out of them.
pub(crate) fn orthonormalize(
    w: &mut Array2<f64>,
    seed: u64,
    mut purge: impl FnMut(&mut Array2<f64>, bool) -> bool,
) -> Result<Array2<f64>> {
    let (mut factor, mut random) = (Array2::eye(w.ncols()), random_directions(w.nrows(), seed));
    for round in 0..12 {
        let Spectrum { values, vectors } = linalg::symmetric_eigen(cross(w, w).view())?;
        // Lengths under this are lost in the Gram matrix. The next round sees them enlarged.
        let floor = (1e-14 * values[0]).max(1e-290);
        let lengths = aview1(&values).mapv(|value| value.max(floor).sqrt());
        transform(w, (&vectors.t() / &lengths).view());
        factor = (vectors * lengths.insert_axis(Axis(1))).dot(&factor);
        let least = values[values.len() - 1];
        for c in (0..values.len()).filter(|&c| round > 0 && values[c] < 1e-12) {
            w.column_mut(c).mapv_inplace(|_| random());
            factor.row_mut(c).fill(0.0);
        }
        if purge(w, if round == 0 { least > (1e-3 * values[0]).max(floor) } else { least > 0.25 }) {
            break;
        }
    }
    Ok(factor)
}

/// Turns `w` into its left singular vectors, and returns its singular values.
pub(crate) fn left_singular_vectors(w: &mut Array2<f64>) -> Result<Vec<f64>> {
    let factor = orthonormalize(w, 0, |_, is_done| is_done)?;
    let Spectrum { values, vectors } = linalg::svd(factor.t())?;
    // After a single round they are the singular vectors already.
    if (vectors.abs() - Array2::<f64>::eye(values.len())).iter().any(|x| x.abs() > 1e-10) {
        transform(w, vectors.t());
    }
    Ok(values)
}

/// Makes nearly orthonormal columns exactly so, each staying as near as it can to what it was.
pub(crate) fn straighten(w: &mut Array2<f64>) -> Result<()> {
    let Spectrum { values, vectors } = linalg::symmetric_eigen(cross(w, w).view())?;
    transform(w, (&vectors.t() / &aview1(&values).sqrt()).dot(&vectors).view());
    Ok(())
}
