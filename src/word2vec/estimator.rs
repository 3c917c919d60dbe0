//! The estimator and what it gives.

use ndarray::Array1;

use super::epochs::Schedule;
use super::model::Architecture;
use super::{Corpus, Embeddings, Hogwild, NegativeSampling, Text, WordModel, WordVectors};
use crate::error::Result;
use crate::estimator::Estimator;
use crate::loss::{Class, Loss};
use crate::matrix::Data;
use crate::model::Model;
use crate::optimizer::{Optimizer, Report};
use crate::prior::{Flat, Prior};

/// Learns a vector for each word by predicting it from its neighbours (Mikolov and others, 2013).
///
/// It minimises the mean, over the words of the text, of Σⱼ ℓ(uⱼ·h, yⱼ). Here h is the vector of
/// one neighbour (skip-gram) or the mean of them all (CBOW); the output rows uⱼ and their classes
/// yⱼ are chosen by [`NegativeSampling`], [`HierarchicalSoftmax`](super::HierarchicalSoftmax) or a
/// pair of both; and ℓ is the log loss unless you [put in another](super::SampledLoss::with).
///
/// ```
/// use tercet::prelude::*;
///
/// let lines = ["the cat purrs", "the kitten purrs", "a car honks", "a truck honks"].repeat(500);
/// let corpus = Corpus::from_sentences(lines.iter().map(|line| line.split(' ')))?;
/// let fit = Word2Vec::new(16).skip_gram().loss(NegativeSampling(5)).sample(0.0).fit(&corpus)?;
/// assert_eq!(fit.vectors().most_similar("cat", 1)?[0].0, "kitten");
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
///
/// A setting out of range, fewer than two words that reach `min_count`, a text in which no two
/// words meet, and divergence.
///
/// # Cost
///
/// Per word and epoch, O(dimension × output rows), times the window for skip-gram. Memory is two
/// matrices of words × dimension `f32`s, or three with both losses.
pub type Word2Vec<L = NegativeSampling, O = Hogwild, P = Flat> = Estimator<WordModel, L, O, P>;

impl Word2Vec {
    /// CBOW with 5 negatives, for vectors of `dimension` numbers (1 to 10,000).
    pub fn new(dimension: usize) -> Self {
        let model = WordModel {
            dimension,
            architecture: Architecture::CbowMean,
            window: 5,
            min_count: 5,
            sample: 1e-3,
            seed: 1,
        };
        let schedule = Schedule { epochs: 5, threads: None };
        Self::from_parts(model, NegativeSampling(5), Hogwild { schedule, learning_rate: None })
    }
}

impl<L, O, P> Word2Vec<L, O, P> {
    /// Predicts a word from each neighbour on its own: slower, and better for rare words.
    pub fn skip_gram(mut self) -> Self {
        self.model.architecture = Architecture::SkipGram;
        self
    }

    /// Predicts a word from the mean of its neighbours. This is the default.
    pub fn cbow(mut self) -> Self {
        self.model.architecture = Architecture::CbowMean;
        self
    }

    /// Predicts a word from the sum of its neighbours.
    pub fn cbow_sum(mut self) -> Self {
        self.model.architecture = Architecture::CbowSum;
        self
    }

    /// The farthest that a neighbour can be; each word draws a radius up to it. The default is 5.
    pub fn window(mut self, window: usize) -> Self {
        self.model.window = window;
        self
    }

    /// Leaves out the words that occur fewer times than this. The default is 5.
    pub fn min_count(mut self, min_count: usize) -> Self {
        self.model.min_count = min_count;
        self
    }

    /// Thins out words whose share of the text is well above `sample`; 0 keeps them all. The
    /// default is 10⁻³.
    pub fn sample(mut self, sample: f64) -> Self {
        self.model.sample = sample;
        self
    }

    /// Seeds everything random. On one thread, the same seed gives the same vectors.
    pub fn seed(mut self, seed: u64) -> Self {
        self.model.seed = seed;
        self
    }

    /// Trains on `corpus`.
    pub fn fit(&self, corpus: &Corpus) -> Result<FittedWord2Vec>
    where
        L: Loss<f32, Class>,
        O: Optimizer<f32, WordModel, L, P>,
        P: Prior,
    {
        self.fit_text(Text { corpus, earlier: None })
    }

    /// Trains on `corpus`, starting from where `earlier` ended.
    ///
    /// New words that reach `min_count` in `corpus` join the vocabulary, and the learning rate
    /// starts afresh. The vectors of words that `corpus` lacks do not change. Under hierarchical
    /// softmax the old tree becomes a subtree of the new one, so its nodes keep their meaning.
    pub fn resume(&self, earlier: &FittedWord2Vec, corpus: &Corpus) -> Result<FittedWord2Vec>
    where
        L: Loss<f32, Class>,
        O: Optimizer<f32, WordModel, L, P>,
        P: Prior,
    {
        self.fit_text(Text { corpus, earlier: Some(&earlier.params) })
    }

    fn fit_text(&self, text: Text<'_>) -> Result<FittedWord2Vec>
    where
        L: Loss<f32, Class>,
        O: Optimizer<f32, WordModel, L, P>,
        P: Prior,
    {
        let fit = self.train(&Data::from_input(text, text.corpus.tokens() as usize))?;
        Ok(FittedWord2Vec { model: fit.model, params: fit.params, report: fit.report })
    }
}

impl<L, P> Word2Vec<L, Hogwild, P> {
    /// The number of passes over the text. The default is 5.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.optimizer.schedule.epochs = epochs;
        self
    }

    /// The rate at the start. By default it is:
    ///
    /// | | negative sampling alone | with the tree |
    /// |---|---|---|
    /// | CBOW | 0.07 | 0.05 |
    /// | skip-gram | 0.05 | 0.025 |
    /// | CBOW's sum | 0.025 | 0.025 |
    pub fn learning_rate(mut self, rate: f64) -> Self {
        self.optimizer.learning_rate = Some(rate);
        self
    }

    /// Uses at most this many threads of the current rayon pool. The default is all of them.
    pub fn threads(mut self, threads: usize) -> Self {
        self.optimizer.schedule.threads = Some(threads);
        self
    }
}

/// A trained [`Word2Vec`].
#[derive(Clone, Debug)]
pub struct FittedWord2Vec {
    pub(super) model: WordModel,
    pub(super) params: Embeddings,
    pub(super) report: Report,
}

impl FittedWord2Vec {
    /// The word vectors, by falling frequency.
    pub fn vectors(&self) -> &WordVectors {
        &self.params.vectors
    }

    /// The word vectors alone, which frees the output rows.
    pub fn into_vectors(self) -> WordVectors {
        self.params.vectors
    }

    /// All the parameters: the counts and output rows as well as the vectors.
    pub fn embeddings(&self) -> &Embeddings {
        &self.params
    }

    /// How the fit went. Its history is each epoch's mean loss per prediction.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The probability of each word in the middle of `context`, in the order of
    /// [`WordVectors::words`].
    ///
    /// Skip-gram gives the mean of what each context word predicts. The probabilities are those of
    /// the text after subsampling, and take scores as log-odds, as the log loss trains them to be.
    ///
    /// # Errors
    ///
    /// If `context` is empty or holds an unknown word.
    pub fn predict(&self, context: impl IntoIterator<Item: AsRef<str>>) -> Result<Array1<f32>> {
        let corpus = &Corpus::from_sentences([context])?;
        self.model.predict(&self.params, &Text { corpus, earlier: None })
    }
}
