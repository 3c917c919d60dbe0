//! The hypothesis: what is computed from an input, given parameters.

mod coefficients;
mod differentiable;
mod linear;

pub use coefficients::Coefficients;
pub use differentiable::{Differentiable, Tape};
pub(crate) use linear::LinearShape;
pub use linear::{Linear, LinearTarget};

use crate::error::Result;
use crate::kernel::Float;
use crate::matrix::Data;

/// A family of hypotheses, one for each value of its parameters.
///
/// `F` is the precision of its arithmetic, as in [`Loss`](crate::loss::Loss).
pub trait Model<F: Float = f64>: Clone + Sync {
    /// What it learns from and predicts for: a matrix or a corpus.
    type Input<'a>: Sync;
    /// What the loss compares its scores with: a number or a [`Class`](crate::loss::Class).
    type Target: Clone + Send + Sync + 'static;
    /// What the optimizer searches for.
    type Params;
    /// What a prediction is.
    type Output;

    /// Checks the model's settings against the data, and returns where the search starts.
    fn initialize<'a>(
        &self,
        data: &Data<'a, Self::Target, Self::Input<'a>>,
    ) -> Result<Self::Params>;

    /// Tidies the parameters after the search, as PCA orders its axes.
    fn finish<'a>(
        &self,
        data: &Data<'a, Self::Target, Self::Input<'a>>,
        params: &mut Self::Params,
    ) -> Result<()> {
        let _ = (data, params);
        Ok(())
    }

    /// Applies the hypothesis `params` to `input`.
    fn predict(&self, params: &Self::Params, input: &Self::Input<'_>) -> Result<Self::Output>;
}
