//! Ridge regression's leave-one-out error, exactly, from one decomposition (Allen, 1974).
//!
//! Leaving a row out turns its residual e into e/(1 − h), where h is its leverage. Along the axes
//! of the covariance, both are sums whose terms depend on α only through 1/(variance + α).

use ndarray::Array2;

use super::{AlphaPath, Validated};
use crate::error::{Error, Result, require_positive};
use crate::estimator::Estimator;
use crate::kernel::{self, Float};
use crate::least_squares::{LinearFit, NormalEquation};
use crate::loss::Squared;
use crate::matrix::{AsMatrix, AsVector, Block, Data, Decomposition, Pass};
use crate::model::Linear;
use crate::prior::L2;

impl Estimator<Linear, Squared, NormalEquation, AlphaPath<L2>> {
    /// Chooses the strength by the exact loss of each row under a fit to all the others.
    ///
    /// It costs a few fits, however many rows and strengths there are.
    ///
    /// # Errors
    /// Those of a fit; a strength of zero; under three rows; and over 10,000 columns, unless x is
    /// dense and has fewer rows than that.
    pub fn leave_one_out<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
    ) -> Result<Validated<LinearFit<F>>> {
        self.leave_out(Data::new(&x, &y)?)
    }

    /// The same with a weight for each row. As a weight of 2 is two rows, only one is left out.
    pub fn leave_one_out_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<Validated<LinearFit<F>>> {
        self.leave_out(Data::new(&x, &y)?.weighted(&weights)?)
    }

    fn leave_out<F: Float>(&self, data: Data) -> Result<Validated<LinearFit<F>>> {
        let alphas = self.strengths(&data)?;
        let losses = losses(&data, self.model.fit_intercept, &alphas)?;
        self.refit::<F, F>((data, ()), alphas, losses)
    }
}

fn losses(data: &Data, center: bool, alphas: &[f64]) -> Result<Vec<f64>> {
    const WHAT: &str = "leave-one-out";
    require_positive("alpha", alphas[alphas.len() - 1])?;
    let (total, weights) = (data.total_weight(), data.row_weights());
    if total <= 2.0 {
        return Err(Error::NotEnoughRows { what: WHAT, needed: 2, total });
    }
    let (Decomposition { x, axes: spectrum, .. }, y, xy) =
        Decomposition::for_regression(data, center, WHAT)?;
    let (axes, rank) = (x.moments.projection(spectrum.vectors.view()), spectrum.values.len());
    // The objective is a mean, so with one row fewer the same α is a smaller penalty on the sum.
    let shrink =
        |(k, a): (usize, usize)| (spectrum.values[k] + alphas[a] * (total - 1.0) / total).recip();
    let to_leverages = Array2::from_shape_fn((rank, alphas.len()), shrink);
    let to_fitted: Vec<f64> = to_leverages.indexed_iter().map(|((k, _), s)| s * xy[k]).collect();
    let (to_leverages, _) = to_leverages.into_raw_vec_and_offset();

    let add = |block: &Block, losses: &mut [f64]| {
        let mut z = axes.of_block(block);
        let (mut fitted, mut leverages) = (
            vec![0.0; block.rows() * alphas.len()],
            vec![f64::from(center); block.rows() * alphas.len()],
        );
        kernel::add_product(&z, rank, &to_fitted, &mut fitted);
        z.iter_mut().for_each(|z| *z *= *z);
        kernel::add_product(&z, rank, &to_leverages, &mut leverages);
        let rows = fitted.chunks(alphas.len()).zip(leverages.chunks(alphas.len()));
        for (row, (fitted, leverages)) in
            block.range().zip(rows).filter(|(row, _)| weights.share(*row) > 0.0)
        {
            let (share, y) = (weights.share(row), y.centered[row]);
            let left_out = share.min(total.recip());
            for ((loss, fitted), leverage) in losses.iter_mut().zip(fitted).zip(leverages) {
                *loss += 0.5 * share * ((y - fitted) / (1.0 - left_out * leverage)).powi(2);
            }
        }
    };
    Ok(Pass::new(x.x, rank + 2 * alphas.len()).from(axes.origin.as_ref()).sum(alphas.len(), add))
}
