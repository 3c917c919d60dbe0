//! Fitting a factorisation, and what that returns.

use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::hals::mean_squared_residual;
use super::model::{Dictionary, Parts};
use crate::error::{Result, consistent};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Check, Checked, persist};
use crate::kernel::Float;
use crate::loss::Loss;
use crate::matrix::{AsMatrix, AsVector, Data, narrowed};
use crate::optimizer::{Optimizer, Report};
use crate::prior::Prior;

impl<L, O, P> Estimator<Parts, L, O, P> {
    /// Fits to a non-negative matrix `x`, a row per sample.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<NmfFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Parts, L, P>,
        P: Prior,
    {
        let data = Data::unlabeled(&x)?;
        Ok(NmfFit::new(&data, self.train(&data)?))
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<NmfFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Parts, L, P>,
        P: Prior,
    {
        let data = Data::unlabeled(&x)?.weighted(&weights)?;
        Ok(NmfFit::new(&data, self.train(&data)?))
    }
}

/// A fitted [`Nmf`](super::Nmf).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "F: Float")]
pub struct NmfFit<F = f64>(Checked<Fit<F>>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "F: Float")]
struct Fit<F> {
    dictionary: Dictionary,
    reconstruction_error: f64,
    report: Report,
    #[serde(skip)]
    components: OnceLock<Array2<F>>,
}

impl<F> Check for Fit<F> {
    fn check(&self) -> Result<()> {
        let (columns, k) = self.dictionary.columns.dim();
        consistent(
            k <= columns && self.dictionary.columns.iter().all(|&h| h >= 0.0),
            "no more components than columns, and none negative",
        )
    }
}

persist!(NmfFit<F>);

impl<F: Float> NmfFit<F> {
    fn new(data: &Data, Fitted { params, report, .. }: Fitted<Parts>) -> Self {
        let reconstruction_error =
            (data.total_weight() * mean_squared_residual(data, &params)).sqrt();
        Self(Checked(Fit {
            dictionary: params.dictionary,
            reconstruction_error,
            report,
            components: OnceLock::new(),
        }))
    }

    /// H, a component to a row.
    pub fn components(&self) -> ArrayView2<'_, F> {
        let columns = self.0.dictionary.columns.t();
        self.0
            .components
            .get_or_init(|| Array2::from_shape_fn(columns.dim(), |at| F::from_f64(columns[at])))
            .view()
    }

    /// ‖X − W·H‖ on the training data: the Frobenius norm of the residual, whatever the loss.
    pub fn reconstruction_error(&self) -> f64 {
        self.0.reconstruction_error
    }

    /// The best mix of the components for each row of `x`, under the fit's loss and prior. It fails
    /// if `x` has the wrong width, or is negative or not finite.
    pub fn transform(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        narrowed(self.0.dictionary.mixes(&x.as_matrix())?)
    }

    /// The same as [`transform`](Self::transform).
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.transform(x)
    }

    /// W·H, for a mix in each row of `w`.
    pub fn inverse_transform(&self, w: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        let components = self.components();
        w.as_matrix().affine(
            None,
            components.as_slice().expect("a new array is row-major"),
            &vec![F::zero(); components.ncols()],
        )
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
