//! What can stand before the estimator.

use std::fmt::Debug;

use ndarray::{Array2, aview1};
use serde::{Deserialize, Serialize};

use super::Learner;
use crate::error::Result;
use crate::estimator::Estimator;
use crate::neural::{AutoencoderFit, Itself, Network};
use crate::nmf::{NmfFit, Parts};
use crate::pca::{PcaFit, Subspace, TruncatedSvdFit};
use crate::preprocess::{
    FittedImputer, FittedOneHot, FittedPolynomial, FittedScaler, Imputer, MinMaxScaler, OneHot,
    Polynomial, StandardScaler, Training,
};
use crate::table::{Schema, Table, TableView};

/// A step of a [`Pipeline`](super::Pipeline): one of [`preprocess`](crate::preprocess), or an
/// estimator that has a `transform`.
///
/// The set is closed, so that a program can load any saved pipeline without knowing its steps. Put
/// a transformation of your own into a [`Learner`].
pub trait Step: Debug + Send + Sync {
    #[doc(hidden)]
    fn fit_step(
        &self,
        x: &TableView,
        weights: Option<&[f64]>,
        categories: &[&String],
    ) -> Result<FittedStep>;

    /// The columns of numbers that it takes as categories, which earlier steps must keep whole.
    #[doc(hidden)]
    fn categories(&self) -> &[String] {
        &[]
    }
}

/// A fitted [`Step`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named for what it holds")]
pub enum FittedStep {
    Imputer(FittedImputer),
    OneHot(FittedOneHot),
    Scaler(FittedScaler),
    Polynomial(FittedPolynomial),
    Pca(Box<PcaFit>),
    TruncatedSvd(Box<TruncatedSvdFit>),
    Nmf(Box<NmfFit>),
    Autoencoder(Box<AutoencoderFit>),
}

impl FittedStep {
    pub(super) fn transform(&self, x: &TableView) -> Result<Table> {
        let named = |values: Result<Array2<f64>>| Ok(Table::dense(self.outputs(), values?));
        match self {
            Self::Imputer(step) => step.transform(x),
            Self::OneHot(step) => step.transform(x),
            Self::Scaler(step) => step.transform(x),
            Self::Polynomial(step) => step.transform(x),
            Self::Pca(step) => named(x.with_matrix(|x| step.transform(x))),
            Self::Autoencoder(step) => named(x.with_matrix(|x| step.encode(x))),
            Self::Nmf(step) => named(x.with_matrix(|x| step.transform(x))),
            Self::TruncatedSvd(step) => named(x.with_matrix(|x| step.transform(x))),
        }
    }

    /// The number of columns that it takes.
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Imputer(step) => step.inputs().width(),
            Self::OneHot(step) => step.inputs().width(),
            Self::Scaler(step) => step.inputs().width(),
            Self::Polynomial(step) => step.inputs().width(),
            Self::Pca(step) => step.components().ncols(),
            Self::Autoencoder(step) => step.widths()[0],
            Self::Nmf(step) => step.components().ncols(),
            Self::TruncatedSvd(step) => step.components().ncols(),
        }
    }

    pub(super) fn outputs(&self) -> Schema {
        let numbered =
            |stem: &str, count| Schema::of_numbers((1..=count).map(|c| format!("{stem}{c}")));
        match self {
            Self::Imputer(step) => step.outputs(),
            Self::OneHot(step) => step.outputs(),
            Self::Scaler(step) => step.outputs(),
            Self::Polynomial(step) => step.outputs(),
            Self::Pca(step) => numbered("pc", step.components().nrows()),
            Self::Autoencoder(step) => numbered("code", step.widths()[1]),
            Self::Nmf(step) => numbered("part", step.components().nrows()),
            Self::TruncatedSvd(step) => numbered("sv", step.components().nrows()),
        }
    }
}

macro_rules! preparations {
    ($($step:ty => $variant:ident $(by $field:ident)?),*) => {$(
        impl Step for $step {
            fn fit_step(&self, x: &TableView, weights: Option<&[f64]>, categories: &[&String]) -> Result<FittedStep> {
                self.learn(&Training::new(x, weights)?.with_categories(categories)).map(FittedStep::$variant)
            }

            $(fn categories(&self) -> &[String] {
                &self.$field
            })?
        }
    )*};
}

preparations!(
    Imputer => Imputer, OneHot => OneHot by also, StandardScaler => Scaler, MinMaxScaler => Scaler,
    Polynomial => Polynomial
);

macro_rules! reductions {
    ($($model:ty => $variant:ident($fit:ty)),*) => {$(
        impl<L, O, P> Step for Estimator<$model, L, O, P>
        where
            Self: Learner<(), Fit = $fit> + Debug + Send,
        {
            fn fit_step(&self, x: &TableView, weights: Option<&[f64]>, _: &[&String]) -> Result<FittedStep> {
                Ok(FittedStep::$variant(Box::new(self.learn(x, aview1(&vec![(); x.rows()]), weights)?)))
            }
        }
    )*};
}

reductions!(Subspace<true> => Pca(PcaFit), Subspace<false> => TruncatedSvd(TruncatedSvdFit), Parts => Nmf(NmfFit),
    Network<Itself> => Autoencoder(AutoencoderFit));
