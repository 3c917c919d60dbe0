//! Subspace iteration with Chebyshev filters (Zhou, Saad, Tiago and Chelikowsky, 2006).
//!
//! It needs only products with the covariance C, so a sparse matrix is never centred. A polynomial
//! in C damps the variances below those of a block of vectors and amplifies the rest; the best axes
//! within the block are then read off, until the wanted ones are eigenvectors.

use ndarray::{Array2, ArrayView2, Axis, Zip, s};

use super::model::random_directions;
use crate::error::Result;
use crate::kernel;
use crate::linalg::{self, Spectrum};
use crate::matrix::{Centered, Matrix};
use crate::optimizer::{Monitor, Report, Tolerance};

pub(super) const LIMITS: Tolerance = Tolerance {
    solver: "subspace iteration",
    tolerance: 1e-6,
    max_iterations: 300,
    remedy: "the last variance wanted is nearly equal to many others, so ask for another number of components",
};

pub(super) fn leading_axes(
    x: &Centered,
    k: usize,
    mut monitor: Monitor,
) -> Result<(Spectrum, Report)> {
    let p = x.x.columns();
    // Spare vectors widen the gap between the wanted variances and the damped ones.
    let width = (k + (k / 2).max(8)).min(p);
    let start = random_directions(p).take(p * width).collect();
    let start = Array2::from_shape_vec((p, width), start).expect("sized above");
    let mut block = x.normal_product(start.view(), None).0;
    let total = kernel::sum(&x.moments.variances);
    loop {
        let ritz = Ritz::within(x, orthonormal(block.view())?)?;
        let errors = ritz.errors();
        let value = 0.5 * (total - kernel::sum(&ritz.values[..k])).max(0.0);
        let error = errors[..k].iter().copied().fold(0.0, f64::max);
        if let Some(stop) = monitor.after_iteration(value, error)? {
            return Ok((ritz.into_spectrum(), monitor.report(stop, value)));
        }
        let settled = errors.iter().take_while(|&&error| error <= monitor.tolerance());
        let locked = settled.count();
        block = ritz.filtered(x, locked, k)?;
    }
}

/// Orthonormal columns whose span holds that of `block`.
pub(super) fn orthonormal(block: ArrayView2<f64>) -> Result<Array2<f64>> {
    let lengths = block.map_axis(Axis(0), |column| column.dot(&column).sqrt());
    let units = &block / &lengths.mapv(|length| length.max(f64::MIN_POSITIVE));
    let vectors = linalg::svd(units.t())?.vectors;
    Ok(vectors.t().as_standard_layout().into_owned())
}

/// The best approximations to eigenvectors of C within a subspace, as columns.
pub(super) struct Ritz {
    values: Vec<f64>,
    vectors: Array2<f64>,
    /// C times the vectors.
    images: Array2<f64>,
}

impl Ritz {
    /// Products with C are rounded at this share of the largest variance.
    pub const RESOLUTION: f64 = 1e-14;

    pub fn within(x: &Centered, basis: Array2<f64>) -> Result<Self> {
        let images = x.normal_product(basis.view(), None).0;
        let small = Matrix::dense(basis.view()).transposed_times(images.view());
        let Spectrum { values, vectors } =
            linalg::symmetric_eigen(((&small + &small.t()) / 2.0).view())?;
        Ok(Self {
            values,
            vectors: Matrix::dense(basis.view()).times(vectors.t())?,
            images: Matrix::dense(images.view()).times(vectors.t())?,
        })
    }

    pub fn into_spectrum(self) -> Spectrum {
        Spectrum { values: self.values, vectors: self.vectors.reversed_axes() }
    }

    /// ‖C·v − λ·v‖/λ for each vector, beyond rounding.
    fn errors(&self) -> Vec<f64> {
        let largest = self.values[0].max(f64::MIN_POSITIVE);
        let mut squares = vec![0.0; self.values.len()];
        for (images, vectors) in self.images.rows().into_iter().zip(self.vectors.rows()) {
            for (c, square) in squares.iter_mut().enumerate() {
                *square += ((images[c] - self.values[c] * vectors[c]) / largest).powi(2);
            }
        }
        let error = |(square, value): (f64, &f64)| {
            (square.sqrt() - Self::RESOLUTION).max(0.0) / (value / largest).max(Self::RESOLUTION)
        };
        squares.into_iter().zip(&self.values).map(error).collect()
    }

    /// The vectors, with all but the first `locked` multiplied by a Chebyshev polynomial of C.
    fn filtered(mut self, x: &Centered, locked: usize, k: usize) -> Result<Array2<f64>> {
        // The polynomial stays within ±1 on [0, 2·middle] and grows fastest outside.
        let last = self.values[self.values.len() - 1].min(0.9 * self.values[k - 1]);
        let middle = 0.5 * last.max(Self::RESOLUTION * self.values[0]);
        // The block stays independent only if its top does not outgrow its bottom too far.
        let growth = (self.values[locked] / middle - 1.0).max(1.0).acosh();
        let degree = (20.0 / growth).clamp(1.0, 12.0) as usize;

        let done = self.vectors.slice(s![.., ..locked]).to_owned();
        let deflate = |images: &mut Array2<f64>| -> Result<()> {
            if locked > 0 {
                let done = Matrix::dense(done.view());
                *images -= &done.times(done.transposed_times(images.view()).view())?;
            }
            Ok(())
        };
        let mut before = self.vectors.slice(s![.., locked..]).to_owned();
        let mut current = &self.images.slice(s![.., locked..]) / middle - &before;
        for _ in 1..degree {
            let mut next = x.normal_product(current.view(), None).0;
            deflate(&mut next)?;
            Zip::from(&mut next).and(&current).and(&before).for_each(|next, current, before| {
                *next = 2.0 * (*next / middle - current) - before;
            });
            before = std::mem::replace(&mut current, next);
        }
        self.vectors.slice_mut(s![.., locked..]).assign(&current);
        Ok(self.vectors)
    }
}
