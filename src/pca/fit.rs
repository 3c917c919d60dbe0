//! Fitting a subspace, and what that returns.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, aview1};

use super::model::{Axes, Subspace};
use crate::error::{Error, Result};
use crate::estimator::{Estimator, Fitted};
use crate::kernel::{self, Float};
use crate::loss::Loss;
use crate::matrix::{AsMatrix, AsVector, Data, Projection};
use crate::optimizer::{Optimizer, Report};
use crate::prior::NoPrior;

impl<const CENTERED: bool, L, O, P> Estimator<Subspace<CENTERED>, L, O, P> {
    /// Fits to a matrix `x`, a row per sample.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<SubspaceFit<F, CENTERED>>
    where
        L: Loss,
        O: Optimizer<f64, Subspace<CENTERED>, L, P>,
        P: NoPrior,
    {
        SubspaceFit::new(self.train(&Data::unlabeled(&x)?)?)
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<SubspaceFit<F, CENTERED>>
    where
        L: Loss,
        O: Optimizer<f64, Subspace<CENTERED>, L, P>,
        P: NoPrior,
    {
        SubspaceFit::new(self.train(&Data::unlabeled(&x)?.weighted(&weights)?)?)
    }
}

/// A fitted [`Pca`](super::Pca).
pub type PcaFit<F = f64> = SubspaceFit<F, true>;

/// A fitted [`TruncatedSvd`](super::TruncatedSvd).
pub type TruncatedSvdFit<F = f64> = SubspaceFit<F, false>;

/// Orthonormal axes, from the most important down.
#[derive(Clone, Debug)]
pub struct SubspaceFit<F, const CENTERED: bool> {
    components: Array2<F>,
    singular_values: Array1<F>,
    /// Empty unless centred.
    variances: Array1<F>,
    ratios: Array1<F>,
    encoding: Projection<F>,
    decoding: Projection<F>,
    report: Report,
}

impl<F: Float, const CENTERED: bool> SubspaceFit<F, CENTERED> {
    fn new(fitted: Fitted<Subspace<CENTERED>>) -> Result<Self> {
        let (params, whiten) = (&fitted.params, fitted.model.whiten);
        let spread = params.spread.as_ref().expect("`finish` settles the axes");
        let along_axes = aview1(&spread.along_axes);
        let total = kernel::sum(&spread.moments.variances).max(f64::MIN_POSITIVE);
        let variances = if CENTERED { spread.sample_variances() } else { Array1::zeros(0) };
        let axes = params.directions().reversed_axes();
        let fit = Self {
            components: Array2::from_shape_fn(axes.dim(), |at| F::from_f64(axes[at])),
            singular_values: along_axes
                .mapv(|v| F::from_f64(v.sqrt() * spread.total_weight.sqrt())),
            variances: variances.mapv(F::from_f64),
            ratios: along_axes.mapv(|variance| F::from_f64(variance / total)),
            encoding: encoding(params, whiten),
            decoding: decoding(params, whiten),
            report: fitted.report,
        };
        if !(fit.variances.iter().chain(&fit.singular_values)).all(|x| x.is_finite()) {
            return Err(Error::Overflow { quantity: "a variance" });
        }
        Ok(fit)
    }

    /// The axes, one to a row.
    pub fn components(&self) -> ArrayView2<'_, F> {
        self.components.view()
    }

    /// The singular values of the (centred) training data.
    pub fn singular_values(&self) -> ArrayView1<'_, F> {
        self.singular_values.view()
    }

    /// The coordinates of each row of `x` along the axes. It fails if `x` has the wrong width or
    /// is not finite.
    pub fn transform(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.encoding.apply(&x.as_matrix())
    }

    /// The same as [`transform`](Self::transform).
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.transform(x)
    }

    /// The points that have the coordinates `z`, in the original space.
    pub fn inverse_transform(&self, z: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.decoding.apply(&z.as_matrix())
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl<F: Float> PcaFit<F> {
    /// The mean of each column.
    pub fn mean(&self) -> ArrayView1<'_, F> {
        aview1(&self.decoding.offsets)
    }

    /// The variance along each axis, with the divisor n − 1.
    pub fn explained_variance(&self) -> ArrayView1<'_, F> {
        self.variances.view()
    }

    /// Each axis's share of the total variance; zero if there is none.
    pub fn explained_variance_ratio(&self) -> ArrayView1<'_, F> {
        self.ratios.view()
    }
}

pub(super) fn encoding<F: Float>(axes: &Axes, whiten: bool) -> Projection<F> {
    let weights = &axes.directions() / &deviations(axes, whiten);
    match &axes.spread {
        Some(spread) => spread.moments.projection(weights.view()),
        None => Projection::new(None, weights.view(), &vec![0.0; weights.ncols()]),
    }
}

fn decoding<F: Float>(axes: &Axes, whiten: bool) -> Projection<F> {
    let weights = &axes.directions() * &deviations(axes, whiten);
    let means = axes.spread.as_ref().map(|spread| spread.moments.means());
    Projection::new(None, weights.t(), &means.unwrap_or_default())
}

/// What whitening divides each coordinate by.
fn deviations(axes: &Axes, whiten: bool) -> Array1<f64> {
    match &axes.spread {
        Some(spread) if whiten => spread.sample_variances().sqrt(),
        _ => Array1::ones(axes.directions().ncols()),
    }
}
