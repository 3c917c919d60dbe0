//! Fitting a subspace, and what that returns.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, aview1};
use serde::{Deserialize, Serialize};

use super::basis::Basis;
use super::model::Subspace;
use crate::error::{Error, Result, consistent};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Check, Checked, Persist, kind_in, numbers};
use crate::kernel::{self, Float};
use crate::loss::{Loss, Squared};
use crate::matrix::{AsMatrix, AsVector, Data, Digest};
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

impl<const CENTERED: bool, O, P> Estimator<Subspace<CENTERED>, Squared, O, P> {
    /// Fits to the rows that a [`Digest`] has seen. Any target is left out.
    pub fn fit_digest<F: Float>(&self, digest: &Digest<F>) -> Result<SubspaceFit<F, CENTERED>>
    where
        O: Optimizer<f64, Subspace<CENTERED>, Squared, P>,
        P: NoPrior,
    {
        let totals = digest.totals()?;
        self.model.count_within(totals.rows.try_into().unwrap_or(usize::MAX), totals.columns())?;
        let mut fitted = totals.with_stand_ins(CENTERED, |data| self.train(data))?;
        if let Some(spread) = fitted.params.spread.as_mut().filter(|_| CENTERED) {
            spread.moments = totals.moments();
        }
        SubspaceFit::new(fitted)
    }
}

/// A fitted [`Pca`](super::Pca).
pub type PcaFit<F = f64> = SubspaceFit<F, true>;

/// A fitted [`TruncatedSvd`](super::TruncatedSvd).
pub type TruncatedSvdFit<F = f64> = SubspaceFit<F, false>;

/// Orthonormal axes, from the most important down.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "F: Float")]
pub struct SubspaceFit<F, const CENTERED: bool>(Checked<Parts<F>>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "F: Float")]
struct Parts<F> {
    basis: Basis<F>,
    #[serde(with = "numbers")]
    singular_values: Vec<F>,
    /// Empty unless centred.
    #[serde(with = "numbers")]
    variances: Vec<F>,
    #[serde(with = "numbers")]
    ratios: Vec<F>,
    report: Report,
}

impl<F: Float> Check for Parts<F> {
    fn check(&self) -> Result<()> {
        let k = self.singular_values.len();
        consistent(
            self.ratios.len() == k && [0, k].contains(&self.variances.len()),
            "a variance for each axis",
        )?;
        self.basis.check(k)
    }
}

impl<F: Float, const CENTERED: bool> Persist for SubspaceFit<F, CENTERED> {
    fn kind() -> String {
        kind_in::<F>(if CENTERED { "PcaFit" } else { "TruncatedSvdFit" })
    }
}

impl<F: Float, const CENTERED: bool> SubspaceFit<F, CENTERED> {
    fn new(fitted: Fitted<Subspace<CENTERED>>) -> Result<Self> {
        let spread = fitted.params.spread.as_ref().expect("`finish` settles the axes");
        let along_axes = aview1(&spread.along_axes);
        let total = kernel::sum(&spread.moments.variances).max(f64::MIN_POSITIVE);
        let rounded = |values: Array1<f64>| Vec::from_iter(values.into_iter().map(F::from_f64));
        let parts = Parts {
            basis: Basis::new(&fitted.params, fitted.model.whiten),
            singular_values: rounded(along_axes.sqrt() * spread.total_weight.sqrt()),
            variances: if CENTERED { rounded(spread.sample_variances()) } else { Vec::new() },
            ratios: rounded(&along_axes / total),
            report: fitted.report,
        };
        if !(kernel::all_finite(&parts.variances) && kernel::all_finite(&parts.singular_values)) {
            return Err(Error::Overflow { quantity: "a variance" });
        }
        Ok(Self(Checked(parts)))
    }

    /// The axes, one to a row.
    pub fn components(&self) -> ArrayView2<'_, F> {
        self.0.basis.directions().reversed_axes()
    }

    /// The singular values of the (centred) training data.
    pub fn singular_values(&self) -> ArrayView1<'_, F> {
        aview1(&self.0.singular_values)
    }

    /// The coordinates of each row of `x` along the axes. It fails if `x` has the wrong width or
    /// is not finite.
    pub fn transform(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.0.basis.encode(&x.as_matrix())
    }

    /// The same as [`transform`](Self::transform).
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.transform(x)
    }

    /// The points that have the coordinates `z`, in the original space.
    pub fn inverse_transform(&self, z: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.0.basis.decode(&z.as_matrix())
    }

    /// ‖x − x̂‖² for each row of `x`: its squared distance from the subspace.
    pub fn reconstruction_errors(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        self.0.basis.squared_distances(&x.as_matrix())
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}

impl<F: Float> PcaFit<F> {
    /// The mean of each column.
    pub fn mean(&self) -> ArrayView1<'_, F> {
        aview1(self.0.basis.means())
    }

    /// The variance along each axis, with the divisor n − 1.
    pub fn explained_variance(&self) -> ArrayView1<'_, F> {
        aview1(&self.0.variances)
    }

    /// Each axis's share of the total variance; zero if there is none.
    pub fn explained_variance_ratio(&self) -> ArrayView1<'_, F> {
        aview1(&self.0.ratios)
    }
}
