//! Fitting several targets at once.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use crate::error::Result;
use crate::estimator::{Estimator, Fitted};
use crate::kernel::Float;
use crate::loss::{Link, Loss};
use crate::matrix::{AsMatrix, AsVector, Data};
use crate::model::{Coefficients, Linear};
use crate::optimizer::{Optimizer, Report};
use crate::prior::Prior;

impl<L, O, P> Estimator<Linear, L, O, P> {
    /// Fits each column of `y` as `fit` would, reading and factorising `x` once for them all.
    pub fn fit_outputs<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsMatrix<Elem = F>,
    ) -> Result<MultiOutputFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Linear, L, P>,
        P: Prior,
    {
        MultiOutputFit::new(self.train(&Data::with_outputs(&x, &y)?)?, self.loss.link())
    }

    /// The same with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_outputs_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<MultiOutputFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Linear, L, P>,
        P: Prior,
    {
        MultiOutputFit::new(
            self.train(&Data::with_outputs(&x, &y)?.weighted(&weights)?)?,
            self.loss.link(),
        )
    }
}

/// A fitted linear regression of several targets.
#[derive(Clone, Debug)]
pub struct MultiOutputFit<F = f64> {
    coefficients: Array2<F>,
    intercepts: Array1<F>,
    params: Coefficients,
    link: Link,
    report: Report,
}

impl<F: Float> MultiOutputFit<F> {
    fn new(Fitted { params, report, .. }: Fitted<Linear>, link: Link) -> Result<Self> {
        let (coefficients, intercepts) = params.rounded()?;
        Ok(Self { coefficients, intercepts, params, link, report })
    }

    /// A row per target, a column per feature.
    pub fn coefficients(&self) -> ArrayView2<'_, F> {
        self.coefficients.view()
    }

    /// An intercept per target.
    pub fn intercepts(&self) -> ArrayView1<'_, F> {
        self.intercepts.view()
    }

    /// A row of predictions for each row of `x`. It fails if `x` has the wrong width or is not finite.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.params.predict(self.link, &x.as_matrix())
    }

    /// How the fit went. Its objective is the sum of the targets'.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
