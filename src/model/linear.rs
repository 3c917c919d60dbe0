//! The linear model, which regression and classification share.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::{Differentiable, Model};
use crate::error::{Error, Result};
use crate::estimator::Estimator;
use crate::kernel::{self, Float};
use crate::loss::{Class, ClassWeights, Link};
use crate::matrix::{Block, Data, Matrix, Moments, Origin};
use crate::optimizer::{Preconditioner, Sampling};

/// Scores x·W + b, for targets of type `T`: one score for each number or for two classes, and one
/// per class for more.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear<T = f64> {
    /// Whether b is fitted or held at zero.
    pub fit_intercept: bool,
    pub(crate) class_weights: ClassWeights,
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

/// The parameters of a [`Linear`] model. As a flat list: W row by row, a row per feature, then b.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients {
    values: Vec<f64>,
    outputs: usize,
    /// During a search, scores are (x − origin)·W + b.
    origin: Option<Origin>,
}

impl Coefficients {
    /// W, with a row per feature and a column per score.
    pub fn weights(&self) -> ArrayView2<'_, f64> {
        let weights = self.parts().1;
        let shape = (weights.len() / self.outputs, self.outputs);
        ArrayView2::from_shape(shape, weights).expect("there is a row per feature")
    }

    /// b, one per score.
    pub fn intercepts(&self) -> ArrayView1<'_, f64> {
        self.parts().2.into()
    }

    /// The origin, W and b.
    pub(crate) fn parts(&self) -> (Option<&Origin>, &[f64], &[f64]) {
        let (weights, intercepts) = self.values.split_at(self.values.len() - self.outputs);
        (self.origin.as_ref(), weights, intercepts)
    }

    /// From each score's weights and intercept, around `origin`.
    pub(crate) fn from_outputs<'a>(
        each: impl ExactSizeIterator<Item = (&'a [f64], f64)>,
        origin: Option<Origin>,
    ) -> Self {
        let (outputs, mut values) = (each.len(), Vec::new());
        for (c, (weights, intercept)) in each.enumerate() {
            values.resize((weights.len() + 1) * outputs, 0.0);
            let column = values[c..].iter_mut().step_by(outputs);
            column.zip(weights.iter().chain([&intercept])).for_each(|(to, from)| *to = *from);
        }
        Self { values, outputs, origin }
    }

    /// From each score's weights and the value that it takes at the means of x.
    pub(crate) fn through_means<'a>(
        each: impl ExactSizeIterator<Item = (&'a [f64], f64)>,
        moments: &Moments,
    ) -> Self {
        let each =
            each.map(|(weights, mean)| (weights, mean - kernel::dot(weights, &moments.offsets)));
        Self::from_outputs(each, moments.origin.clone())
    }

    /// One model with the scores of all of `models`, which have no origin, in turn.
    pub(crate) fn side_by_side(models: &[Self]) -> Self {
        let (k, mut values) = (models[0].outputs, Vec::new());
        for first in (0..models[0].values.len()).step_by(k) {
            values.extend(models.iter().flat_map(|model| &model.values[first..first + k]));
        }
        Self { values, outputs: k * models.len(), origin: None }
    }

    /// What the scores of each row of `x` predict, in the user's precision.
    pub(crate) fn predict<F: Float>(&self, link: Link, x: &Matrix) -> Result<Array2<F>> {
        let mut predictions = kernel::zeros((x.rows(), self.outputs));
        let out = predictions.as_slice_mut().expect("a new array is row-major");
        x.map_affine(self.parts(), out, |scores, out| {
            if link == Link::Log {
                scores.iter_mut().for_each(|score| *score = score.exp());
            }
            kernel::convert(scores, None, out);
        })?;
        if (F::IS_SINGLE || link == Link::Log) && !kernel::all_finite(out) {
            return Err(Error::Overflow { quantity: "a prediction" });
        }
        Ok(predictions)
    }

    /// Wᵀ and b in the user's precision.
    pub(crate) fn rounded<F: Float>(&self) -> Result<(Array2<F>, Array1<F>)> {
        if !self.values.iter().all(|&x| F::from_f64(x).is_finite()) {
            return Err(Error::Overflow { quantity: "a coefficient" });
        }
        let transposed = self.weights().reversed_axes();
        let weights = Array2::from_shape_fn(transposed.dim(), |at| F::from_f64(transposed[at]));
        Ok((weights, self.intercepts().mapv(F::from_f64)))
    }

    /// Moves the origin, and the intercepts so that the scores stay as they are.
    fn move_origin(&mut self, origin: Option<Origin>) {
        let split = self.values.len() - self.outputs;
        let (weights, intercepts) = self.values.split_at_mut(split);
        for (sign, origin) in [(-1.0, &self.origin), (1.0, &origin)] {
            let Some(origin) = origin else { continue };
            for (row, &shift) in weights.chunks(self.outputs).zip(origin.values()) {
                kernel::add_scaled(sign * shift, row, intercepts);
            }
        }
        self.origin = origin;
    }

    // These two are not generic, so their kernels are compiled with this crate.
    fn forward(&self, block: &Block, scores: &mut [f64]) {
        let (_, weights, intercepts) = self.parts();
        block.affine(weights, intercepts, scores);
    }

    fn backward(&self, block: &Block, slopes: &[f64], gradient: &mut [f64], fit_intercept: bool) {
        let (weights, intercepts) = gradient.split_at_mut(gradient.len() - self.outputs);
        block.add_transposed_product(slopes, weights);
        if fit_intercept {
            kernel::add_column_sums(slopes, intercepts);
        }
    }
}

impl AsRef<[f64]> for Coefficients {
    fn as_ref(&self) -> &[f64] {
        &self.values
    }
}

impl AsMut<[f64]> for Coefficients {
    fn as_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

/// A number or a class: what a linear model can predict.
pub trait LinearTarget: Copy + Sync + 'static {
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
        match data.targets().iter().fold(0, |last, &class| class.max(last)) {
            0 | 1 => 1,
            last => last as usize + 1,
        }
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
        Ok(Coefficients {
            values: vec![0.0; (data.input().columns() + 1) * outputs],
            outputs,
            origin: None,
        })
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
}
