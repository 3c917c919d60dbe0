//! Fitting several targets at once.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::estimator::{Estimator, Fitted};
use crate::file::persist;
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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", bound = "F: Float")]
pub struct MultiOutputFit<F = f64> {
    #[serde(skip)]
    coefficients: Array2<F>,
    #[serde(skip)]
    intercepts: Array1<F>,
    params: Coefficients,
    link: Link,
    report: Report,
}

#[derive(Deserialize)]
struct Stored {
    params: Coefficients,
    link: Link,
    report: Report,
}

impl<F: Float> TryFrom<Stored> for MultiOutputFit<F> {
    type Error = Error;

    fn try_from(Stored { params, link, report }: Stored) -> Result<Self> {
        let (coefficients, intercepts) = params.rounded()?;
        Ok(Self { coefficients, intercepts, params, link, report })
    }
}

persist!(MultiOutputFit<F>);

impl<F: Float> MultiOutputFit<F> {
    fn new(Fitted { params, report, .. }: Fitted<Linear>, link: Link) -> Result<Self> {
        Stored { params, link, report }.try_into()
    }

    /// The model with a row of `coefficients` and an intercept for each target, as fitted elsewhere.
    pub fn from_coefficients(
        coefficients: &ndarray::ArrayRef2<F>,
        intercepts: impl AsVector<Elem = F>,
    ) -> Result<Self> {
        let params = Coefficients::known(coefficients.view(), intercepts.as_vector())?;
        Stored { params, link: Link::Identity, report: Report::of_given_parameters() }.try_into()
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
