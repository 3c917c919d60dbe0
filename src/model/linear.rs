//! The linear model, which regression and classification share.

use std::marker::PhantomData;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{Coefficients, Differentiable, Model};
use crate::error::Result;
use crate::estimator::Estimator;
use crate::loss::{Class, ClassWeights};
use crate::matrix::{Block, Data, Matrix, Origin};
use crate::optimizer::{Preconditioner, Sampling};

/// Scores x·W + b, for targets of type `T`: one score for each number or for two classes, and one
/// per class for more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear<T = f64> {
    /// Whether b is fitted or held at zero.
    pub fit_intercept: bool,
    pub(crate) class_weights: ClassWeights,
    #[serde(skip)]
    target: PhantomData<T>,
}

impl<T> Default for Linear<T> {
    fn default() -> Self {
        Self { fit_intercept: true, class_weights: ClassWeights::Equal, target: PhantomData }
    }
}

/// How the flat parameters of a [`Linear`] model make its scores.
pub(crate) struct LinearShape {
    pub origin: Option<Origin>,
    pub outputs: usize,
    /// Whether the intercepts are fitted.
    pub center: bool,
}

impl<T> Linear<T> {
    pub(crate) fn shape(&self, params: &Coefficients) -> LinearShape {
        LinearShape {
            origin: params.origin.clone(),
            outputs: params.outputs,
            center: self.fit_intercept,
        }
    }
}

impl<T, L, O, P> Estimator<Linear<T>, L, O, P> {
    /// Whether to fit an intercept (the default) or to hold it at zero.
    pub fn fit_intercept(mut self, fit_intercept: bool) -> Self {
        self.model.fit_intercept = fit_intercept;
        self
    }
}

/// A number or a class: what a linear model can predict.
pub trait LinearTarget: Copy + Send + Sync + 'static {
    /// How many scores a row of `data` needs.
    fn scores_per_row(data: &Data<Self>) -> usize;

    /// The same data, if its targets are numbers.
    fn as_numbers<'a, 'b>(_data: &'a Data<'b, Self>) -> Option<&'a Data<'b>> {
        None
    }
}

impl LinearTarget for f64 {
    fn scores_per_row(data: &Data) -> usize {
        data.targets_per_row()
    }

    fn as_numbers<'a, 'b>(data: &'a Data<'b>) -> Option<&'a Data<'b>> {
        Some(data)
    }
}

impl LinearTarget for Class {
    fn scores_per_row(data: &Data<Class>) -> usize {
        Linear::scores_for(data.classes())
    }
}

impl Linear<Class> {
    pub(crate) fn scores_for(classes: usize) -> usize {
        if classes <= 2 { 1 } else { classes }
    }
}

impl<T: LinearTarget> Model for Linear<T> {
    type Input<'a> = Matrix<'a>;
    type Target = T;
    type Params = Coefficients;
    /// The scores, a row per sample.
    type Output = Array2<f64>;

    fn initialize(&self, data: &Data<T>) -> Result<Coefficients> {
        data.check_length("y", data.targets().len().min(data.input().rows()))?;
        let outputs = T::scores_per_row(data);
        Ok(Coefficients::from_flat(
            vec![0.0; (data.input().columns() + 1) * outputs],
            outputs,
            None,
        ))
    }

    fn finish(&self, _: &Data<T>, params: &mut Coefficients) -> Result<()> {
        params.move_origin(None);
        Ok(())
    }

    fn predict(&self, params: &Coefficients, x: &Matrix) -> Result<Array2<f64>> {
        let (origin, weights, intercepts) = params.parts();
        x.affine(origin, weights, intercepts)
    }
}

impl<T: LinearTarget> Differentiable for Linear<T> {
    fn forward(&self, params: &Coefficients, block: &Block, scores: &mut [f64]) {
        params.forward(block, scores);
    }

    fn backward(&self, params: &Coefficients, block: &Block, slopes: &[f64], gradient: &mut [f64]) {
        params.backward(block, slopes, gradient, self.fit_intercept);
    }

    fn scores_per_row(&self, params: &Coefficients) -> usize {
        params.outputs
    }

    fn penalized(&self, params: &Coefficients) -> usize {
        params.values.len() - params.outputs
    }

    fn origin<'a>(&self, params: &'a Coefficients) -> Option<&'a Origin> {
        params.origin.as_ref()
    }

    fn parameters_per_column(&self, params: &Coefficients) -> Option<usize> {
        Some(params.outputs)
    }

    fn recenter(&self, params: &mut Coefficients, data: &Data<T>, reach: f64) {
        if self.fit_intercept {
            let reach = if data.input().is_sparse() { reach.max(1.0) } else { reach };
            params.move_origin(Origin::guess(data.input(), data.row_weights(), reach));
        }
    }

    fn preconditioner(
        &self,
        params: &Coefficients,
        x: &Matrix,
        curvatures: &[f64],
        l2: f64,
    ) -> Result<Preconditioner> {
        Preconditioner::linear(x, curvatures, l2, &self.shape(params), Sampling::Some)
    }

    fn diagonal_preconditioner(
        &self,
        params: &Coefficients,
        x: &Matrix,
        curvatures: &[f64],
        l2: f64,
    ) -> Result<Preconditioner> {
        Preconditioner::linear(x, curvatures, l2, &self.shape(params), Sampling::None)
    }
}
