//! What differs between a path of regressions and one of classifiers.

use ndarray::ArrayView1;

use super::Stage;
use crate::error::Result;
use crate::kernel::Float;
use crate::least_squares::LinearFit;
use crate::logistic::{self, LogisticFit};
use crate::loss::{Class, Loss};
use crate::matrix::Data;
use crate::model::{Coefficients, Linear, LinearTarget};
use crate::optimizer::Report;

/// A kind of target that is learned from a matrix of `F` and a vector of `Y`.
pub trait Supervised<F: Float, Y>: LinearTarget {
    /// What a fit gives.
    type Fit;
    #[doc(hidden)]
    type Labels;

    #[doc(hidden)]
    fn prepare<'a>(
        model: &Linear<Self>,
        data: Data<'a>,
        y: ArrayView1<'a, Y>,
    ) -> Result<(Data<'a, Self>, Self::Labels)>;

    #[doc(hidden)]
    fn wrap<L: Loss<f64, Self>, P>(
        stage: &Stage<Self, L, P>,
        labels: &Self::Labels,
        params: Coefficients,
        report: Report,
    ) -> Result<Self::Fit>;

    /// Rows of one stratum are dealt evenly among the folds.
    #[doc(hidden)]
    fn stratum(self) -> Class;
}

impl<F: Float> Supervised<F, F> for f64 {
    type Fit = LinearFit<F>;
    type Labels = ();

    fn prepare<'a>(_: &Linear, data: Data<'a>, y: ArrayView1<'a, F>) -> Result<(Data<'a>, ())> {
        Ok((data.with_numbers(y)?, ()))
    }

    fn wrap<L: Loss, P>(
        stage: &Stage<f64, L, P>,
        (): &(),
        params: Coefficients,
        report: Report,
    ) -> Result<LinearFit<F>> {
        LinearFit::new((stage.loss, stage.penalty), stage.data, params, report)
    }

    fn stratum(self) -> Class {
        0
    }
}

impl<F: Float, C: Ord + Clone> Supervised<F, C> for Class {
    type Fit = LogisticFit<F, C>;
    type Labels = Vec<C>;

    fn prepare<'a>(
        model: &Linear<Class>,
        data: Data<'a>,
        y: ArrayView1<'a, C>,
    ) -> Result<(Data<'a, Class>, Vec<C>)> {
        logistic::label(data, y, &model.class_weights)
    }

    fn wrap<L: Loss<f64, Class>, P>(
        stage: &Stage<Class, L, P>,
        classes: &Vec<C>,
        params: Coefficients,
        report: Report,
    ) -> Result<Self::Fit> {
        LogisticFit::new(
            (stage.model, stage.loss, stage.penalty),
            stage.data,
            classes.clone(),
            (params, report),
        )
    }

    fn stratum(self) -> Class {
        self
    }
}
