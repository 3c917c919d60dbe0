//! The search: stochastic gradient descent by threads that share the rows without locks.

use std::ops::ControlFlow;

use super::epochs::{Epoch, Schedule};
use super::hot::Layer;
use super::model::{Architecture, uniform};
use super::questions::{Noise, Tree};
use super::windows::Subsampler;
use super::worker::Training;
use super::{Corpus, Embeddings, Huffman, Outputs, SampledLoss, WordModel};
use crate::error::{Error, Result, require_positive};
use crate::kernel::Rows;
use crate::loss::{Class, Loss};
use crate::optimizer::{Objective, Optimizer, Progress, Report};
use crate::prior::NoPrior;

/// Lock-free stochastic gradient descent (Niu, Recht, Ré and Wright, 2011), with a learning rate
/// that falls linearly over all the epochs.
///
/// It is the optimizer of [`Word2Vec`](super::Word2Vec), whose methods change its settings. It
/// applies no penalty, so it takes no prior.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hogwild {
    pub(super) schedule: Schedule,
    pub(super) learning_rate: Option<f64>,
}

impl<L: SampledLoss, P: NoPrior> Optimizer<f32, WordModel, L, P> for Hogwild {
    fn minimize(
        &self,
        objective: &Objective<'_, f32, WordModel, L, P>,
        params: &mut Embeddings,
    ) -> Result<Report> {
        // A corpus's `Data` can only be made without sample weights, so there are none to apply.
        let Objective { model, loss, data, .. } = *objective;
        let callback = |progress| objective.progress(progress);
        self.train(model, (loss.outputs(), loss), data.input().corpus, params, &callback)
    }
}

impl Hogwild {
    /// Not generic, so that it is compiled with this crate's optimisation level.
    fn train(
        &self,
        model: &WordModel,
        (outputs, loss): (Outputs, &dyn Loss<f32, Class>),
        corpus: &Corpus,
        params: &mut Embeddings,
        callback: &(dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Report> {
        let rate = self.learning_rate.unwrap_or(match (model.architecture, outputs.path) {
            (Architecture::CbowMean, false) => 0.07,
            (Architecture::CbowMean, true) | (Architecture::SkipGram, false) => 0.05,
            (Architecture::SkipGram, true) | (Architecture::CbowSum, _) => 0.025,
        });
        require_positive("learning_rate", rate)?;
        self.schedule.validate()?;
        outputs.validate()?;

        let (width, counts) = (model.dimension, &params.counts);
        let subsampler = Subsampler::new(corpus, params.vectors.word_set(), model.sample);
        let shares = subsampler.shares(corpus, counts.len());
        let mut input_rows = Rows::from_array(params.vectors.take_matrix());
        // An output layer that this loss does not train would go stale, so it is dropped.
        let (old_words, old_nodes) = (params.word_rows.take(), params.node_rows.take());
        let mut word_rows = outputs.negatives.map(|_| match old_words {
            Some((_, rows)) => Rows::from_array(rows),
            None => random_output_rows(counts.len(), width, model.seed),
        });
        let mut node_rows = outputs.path.then(|| match old_nodes {
            Some((tree, rows)) => (tree, Rows::from_array(rows)),
            None => (Huffman::new(counts), Rows::zeros(counts.len() - 1, width)),
        });

        let workers = self.schedule.workers(corpus.chunks());
        let training = Training {
            model,
            corpus,
            loss,
            rate,
            inputs: Layer::new(input_rows.share(), width, &shares, workers),
            noise: word_rows.as_mut().zip(outputs.negatives).map(|(rows, negatives)| {
                Noise::new(negatives, counts, rows.share(), width, &shares, workers)
            }),
            tree: node_rows
                .as_mut()
                .map(|(code, rows)| Tree::new(code, rows.share(), width, &shares, workers)),
            subsampler,
        };
        let work = |epoch: &Epoch| training.work(epoch);
        let report = self.schedule.run(&corpus.chunk_lengths(), model.seed, work, callback)?;

        params.word_rows = outputs.negatives.zip(word_rows.map(Rows::into_array));
        params.node_rows = node_rows.map(|(tree, rows)| (tree, rows.into_array()));
        let diverged = Error::Diverged { unit: "epoch", iteration: report.iterations };
        params.vectors.put_matrix(input_rows.into_array()).or(Err(diverged))?;
        Ok(report)
    }
}

/// Rows of about unit length. From zero, the input rows would learn nothing until these had grown.
fn random_output_rows(words: usize, width: usize, seed: u64) -> Rows {
    let (mut rows, mut draw) =
        (Rows::zeros(words, width), uniform((3.0 / width as f32).sqrt(), seed ^ 1 << 63));
    rows.view_mut().map_inplace(|value| *value = draw());
    rows
}
