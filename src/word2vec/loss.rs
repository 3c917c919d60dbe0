//! The two ways of scoring a few output rows in place of the whole vocabulary.

use crate::error::{Result, require};
use crate::loss::{Class, LogLoss, Loss};

const MAX_NEGATIVES: usize = 1000;

/// Tells the true word from this many words drawn at random, in proportion to count^0.75.
///
/// A draw that equals the true word is dropped. 5 suits large corpora and up to 20 small ones;
/// the range is 1 to 1,000.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NegativeSampling(pub usize);

/// Predicts each bit of the true word's [`Huffman`](super::Huffman) code, from a row per node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HierarchicalSoftmax;

/// The output rows that are scored for each word. At least one kind must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outputs {
    /// Whether to score the nodes on the word's Huffman path, with its bits as classes.
    pub path: bool,
    /// If set, to score the word as class 1 and this many drawn words as class 0.
    pub negatives: Option<usize>,
}

impl Outputs {
    pub(super) fn validate(self) -> Result<()> {
        let negatives = self.negatives.unwrap_or(usize::from(self.path));
        let valid = (1..=MAX_NEGATIVES).contains(&negatives);
        require(valid, "negatives", negatives as f64, "between 1 and 1000")
    }
}

/// Turns the choice of one word among many into a few yes-or-no questions, and has a pointwise
/// [`Loss`] judge the answers.
///
/// It is implemented by [`NegativeSampling`], [`HierarchicalSoftmax`], a pair of both, and
/// [`Outputs`] for a choice made at run time. All use [`LogLoss`] until given another
/// [`with`](Self::with).
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say which output rows word2vec should score",
    note = "use `NegativeSampling(5)`, `HierarchicalSoftmax` or a pair of both, and put a pointwise loss inside: `NegativeSampling(5).with(loss)`"
)]
pub trait SampledLoss: Loss<f32, Class> {
    /// The rows to score.
    fn outputs(&self) -> Outputs;

    /// The same rows, judged by `loss`. It gets one score per target, and classes 0 and 1.
    fn with<L: Loss<f32, Class>>(&self, loss: L) -> Sampled<L> {
        Sampled { outputs: self.outputs(), loss }
    }
}

/// A choice of output rows around a pointwise loss: what [`SampledLoss::with`] gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampled<L> {
    outputs: Outputs,
    loss: L,
}

impl<L: Loss<f32, Class>> SampledLoss for Sampled<L> {
    fn outputs(&self) -> Outputs {
        self.outputs
    }
}

impl<L: Loss<f32, Class>> Loss<f32, Class> for Sampled<L> {
    fn evaluate(
        &self,
        scores: &[f32],
        targets: &[Class],
        values: &mut [f32],
        gradients: &mut [f32],
    ) {
        self.loss.evaluate(scores, targets, values, gradients);
    }

    fn validate(&self) -> Result<()> {
        self.outputs.validate()?;
        self.loss.validate()
    }
}

macro_rules! around_log_loss {
    ($($choice:ty: |$this:pat_param| $path:expr, $negatives:expr;)*) => {$(
        impl SampledLoss for $choice {
            fn outputs(&self) -> Outputs {
                let $this = *self;
                Outputs { path: $path, negatives: $negatives }
            }
        }

        impl Loss<f32, Class> for $choice {
            fn evaluate(&self, scores: &[f32], targets: &[Class], values: &mut [f32], gradients: &mut [f32]) {
                LogLoss.evaluate(scores, targets, values, gradients);
            }

            fn validate(&self) -> Result<()> {
                self.outputs().validate()
            }
        }
    )*};
}

around_log_loss! {
    NegativeSampling: |noise| false, Some(noise.0);
    HierarchicalSoftmax: |_| true, None;
    (HierarchicalSoftmax, NegativeSampling): |(_, noise)| true, Some(noise.0);
    (NegativeSampling, HierarchicalSoftmax): |(noise, _)| true, Some(noise.0);
    Outputs: |outputs| outputs.path, outputs.negatives;
}
