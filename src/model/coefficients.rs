//! The parameters of a linear model.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, consistent};
use crate::file::numbers;
use crate::kernel::{self, Float};
use crate::loss::Link;
use crate::matrix::{Block, Matrix, Moments, Origin};

/// The parameters of a [`Linear`](super::Linear) model. As a flat list: W row by row, a row per feature, then b.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Coefficients {
    pub(super) values: Vec<f64>,
    pub(super) outputs: usize,
    /// During a search, scores are (x − origin)·W + b.
    pub(super) origin: Option<Origin>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    outputs: usize,
    #[serde(with = "numbers")]
    values: Vec<f64>,
}

impl From<Coefficients> for Stored {
    fn from(params: Coefficients) -> Self {
        Self { outputs: params.outputs, values: params.without_origin().values }
    }
}

impl TryFrom<Stored> for Coefficients {
    type Error = Error;

    fn try_from(Stored { outputs, values }: Stored) -> Result<Self> {
        let fits = values.len() > outputs && values.len().is_multiple_of(outputs);
        consistent(fits, "a coefficient for each column and an intercept, for each score")?;
        consistent(kernel::all_finite(&values), "finite coefficients")?;
        Ok(Self { values, outputs, origin: None })
    }
}

impl Coefficients {
    pub(crate) fn from_flat(values: Vec<f64>, outputs: usize, origin: Option<Origin>) -> Self {
        Self { values, outputs, origin }
    }

    pub(crate) fn without_origin(mut self) -> Self {
        self.move_origin(None);
        self
    }

    /// From a user's row of `weights` and intercept for each score.
    pub(crate) fn known<F: Float>(
        weights: ArrayView2<F>,
        intercepts: ArrayView1<F>,
    ) -> Result<Self> {
        let (outputs, found) = (weights.nrows(), intercepts.len());
        if found != outputs {
            return Err(Error::WrongCount { input: "intercepts", expected: outputs, found });
        }
        let values = weights.t().into_iter().chain(intercepts).map(|x| x.as_f64()).collect();
        Stored { outputs, values }.try_into()
    }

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
    pub(super) fn move_origin(&mut self, origin: Option<Origin>) {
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
    pub(super) fn forward(&self, block: &Block, scores: &mut [f64]) {
        let (_, weights, intercepts) = self.parts();
        block.affine(weights, intercepts, scores);
    }

    pub(super) fn backward(
        &self,
        block: &Block,
        slopes: &[f64],
        gradient: &mut [f64],
        fit_intercept: bool,
    ) {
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
