//! Fitting centres, and what that returns.

use std::marker::PhantomData;

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::{Centers, Centroids};
use crate::error::{Result, consistent};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Check, Checked, persist};
use crate::kernel::Float;
use crate::loss::Loss;
use crate::matrix::{AsMatrix, AsVector, Block, Data, Origin, narrowed};
use crate::optimizer::{Optimizer, Report};
use crate::prior::NoPrior;

impl<L, O, P> Estimator<Centroids, L, O, P> {
    /// Fits to a matrix `x`, a row per sample.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<KMeansFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Centroids, L, P>,
        P: NoPrior,
    {
        let data = Data::unlabeled(&x)?;
        Ok(KMeansFit::new(data.total_weight(), self.train(&data)?))
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<KMeansFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Centroids, L, P>,
        P: NoPrior,
    {
        let data = Data::unlabeled(&x)?.weighted(&weights)?;
        Ok(KMeansFit::new(data.total_weight(), self.train(&data)?))
    }
}

/// A fitted [`KMeans`](super::KMeans).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct KMeansFit<F = f64>(Checked<Fit>, #[serde(skip)] PhantomData<F>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Fit {
    centers: Centers,
    total_weight: f64,
    report: Report,
}

impl Check for Fit {
    fn check(&self) -> Result<()> {
        let (k, columns) = self.centers.offsets.dim();
        consistent(
            k > 0 && Origin::fits(self.centers.origin.as_ref(), columns),
            "centres as wide as their origin",
        )
    }
}

persist!(KMeansFit<F>);

impl<F: Float> KMeansFit<F> {
    pub(crate) fn new(total_weight: f64, Fitted { params, report, .. }: Fitted<Centroids>) -> Self {
        Self(Checked(Fit { centers: params, total_weight, report }), PhantomData)
    }

    /// The centres, one to a row.
    pub fn centers(&self) -> Array2<F> {
        self.0.centers.to_array().mapv(F::from_f64)
    }

    /// The weighted sum of the training rows' squared distances to their centres.
    pub fn inertia(&self) -> f64 {
        2.0 * self.0.total_weight * self.0.report.objective
    }

    /// The nearest centre to each row; of equals, the first. It fails if `x` has the wrong width or
    /// is not finite.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<usize>> {
        self.0.centers.clusters(&x.as_matrix())
    }

    /// Each row's distance to each centre.
    pub fn transform(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        let (x, centers) = (x.as_matrix(), &self.0.centers);
        x.check_width(centers.offsets.ncols())?;
        let (points, squares) =
            (crate::matrix::Points::new(centers.offsets.view()), centers.squares());
        let measure = |block: &Block, out: &mut [f64]| {
            let (mut excesses, mut own) = (Vec::new(), Vec::new());
            points.excesses(block, &mut excesses);
            block.squared_lengths(&mut own);
            for (i, (out, excesses)) in out
                .chunks_exact_mut(squares.len())
                .zip(excesses.chunks_exact(squares.len()))
                .enumerate()
            {
                for (c, (out, excess)) in out.iter_mut().zip(excesses).enumerate() {
                    // A short distance is lost in that sum.
                    let is_short = excess + own[i] < 1e-4 * own[i];
                    *out = if is_short {
                        centers.squared_distance(block, i, (c, squares[c]))
                    } else {
                        excess + own[i]
                    }
                    .sqrt();
                }
            }
        };
        narrowed(x.map_blocks(centers.origin.as_ref(), squares.len(), measure)?)
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
