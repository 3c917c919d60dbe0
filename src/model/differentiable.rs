//! What a model must offer to be trained by gradients.

use std::borrow::Cow;

use ndarray::Array2;

use super::Model;
use crate::error::Result;
use crate::matrix::{Block, Data, Matrix, Origin};
use crate::optimizer::Preconditioner;

/// One thread's buffers for what a forward pass leaves to the backward one.
#[derive(Debug, Default)]
pub struct Tape {
    /// Lists for a model to use as it likes.
    pub double: Vec<Vec<f64>>,
    /// The same in f32, and room for the parameters, the rows and the gradient in f32.
    pub(crate) single: (Vec<Vec<f32>>, [Vec<f32>; 3]),
    /// Whether the results may have the rounding of f32.
    pub(crate) is_rough: bool,
}

/// A model of a matrix whose scores are a differentiable function of a flat list of parameters.
///
/// [`forward`](Self::forward) and [`backward`](Self::backward) are all that it needs. They see one
/// block of rows at a time, so layouts, precisions, sparsity, weights and threads are not their
/// concern.
#[diagnostic::on_unimplemented(
    message = "the model `{Self}` has no gradient for this optimizer to follow",
    note = "implement `Differentiable` for it, or keep the optimizer that it came with"
)]
pub trait Differentiable:
    for<'a> Model<Input<'a> = Matrix<'a>, Params: AsRef<[f64]> + AsMut<[f64]> + Clone + Send + Sync>
{
    /// Writes the scores of each row, row after row, to `scores`, which start at zero.
    fn forward(&self, params: &Self::Params, block: &Block, scores: &mut [f64]);

    /// Adds Σ slope·∂score/∂parameter to `gradient`, given a slope for each score.
    fn backward(&self, params: &Self::Params, block: &Block, slopes: &[f64], gradient: &mut [f64]);

    /// [`forward`](Self::forward), for a model that would keep what it works out on the way.
    fn forward_recording(
        &self,
        params: &Self::Params,
        block: &Block,
        scores: &mut [f64],
        _tape: &mut Tape,
    ) {
        self.forward(params, block, scores);
    }

    /// [`backward`](Self::backward), right after `forward_recording` on the same block.
    fn backward_recorded(
        &self,
        params: &Self::Params,
        block: &Block,
        slopes: &[f64],
        gradient: &mut [f64],
        _tape: &mut Tape,
    ) {
        self.backward(params, block, slopes, gradient);
    }

    /// For a model whose passes are dear: the rate at which `Adam` should start, in the
    /// [preconditioner](Self::preconditioner)'s units, which must then need no curvatures.
    /// Stochastic optimizers then make no trials of it, and follow the loss on their batches.
    fn adam_rate(&self) -> Option<f64> {
        None
    }

    /// The scores of every row of `x`, by [`forward`](Self::forward): what `predict` builds on.
    fn scores(&self, params: &Self::Params, x: &Matrix) -> Result<Array2<f64>> {
        let forward = |block: &Block, scores: &mut [f64]| self.forward(params, block, scores);
        x.map_blocks(self.origin(params), self.scores_per_row(params), forward)
    }

    /// How many scores each row has.
    fn scores_per_row(&self, _params: &Self::Params) -> usize {
        1
    }

    /// How many of the parameters, from the first, are under the prior. Intercepts go last.
    fn penalized(&self, params: &Self::Params) -> usize {
        params.as_ref().len()
    }

    /// The block's targets: those `given`, or the block itself for a model that reconstructs it.
    fn targets<'a>(&self, _block: &'a Block, given: &'a [Self::Target]) -> Cow<'a, [Self::Target]> {
        Cow::Borrowed(given)
    }

    /// The point to subtract from each row before the model sees it.
    fn origin<'a>(&self, _params: &'a Self::Params) -> Option<&'a Origin> {
        None
    }

    /// `Some(k)` if column j matters only to the k parameters from j·k on, which lets a step on a
    /// few sparse rows leave the other columns' alone.
    fn parameters_per_column(&self, _params: &Self::Params) -> Option<usize> {
        None
    }

    /// Restates the same hypothesis around the means of the columns that lie over `reach` standard
    /// deviations from zero, which saves digits and steps.
    fn recenter(&self, _params: &mut Self::Params, _data: &Data<Self::Target>, _reach: f64) {}

    /// The units in which to measure a step, given the strength of the L2 penalty and each row's
    /// share of the loss's curvature (or each score's, if the loss ignores shifts).
    ///
    /// It changes the speed of a search and not its answer.
    fn preconditioner(
        &self,
        params: &Self::Params,
        x: &Matrix,
        curvatures: &[f64],
        l2: f64,
    ) -> Result<Preconditioner> {
        let _ = (x, curvatures, l2);
        Ok(Preconditioner::diagonal(vec![1.0; params.as_ref().len()]))
    }

    /// The same where only the diagonal is wanted, if that is cheaper to find.
    fn diagonal_preconditioner(
        &self,
        params: &Self::Params,
        x: &Matrix,
        curvatures: &[f64],
        l2: f64,
    ) -> Result<Preconditioner> {
        self.preconditioner(params, x, curvatures, l2)
    }
}
