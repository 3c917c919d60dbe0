//! The estimator and what it gives.

use super::{AdaGrad, Cooccurrences, Factors, GloveModel};
use crate::error::Result;
use crate::estimator::{Estimator, Fitted};
use crate::loss::{Loss, Squared};
use crate::matrix::Data;
use crate::optimizer::{Optimizer, Report};
use crate::prior::{Flat, Prior};
use crate::word2vec::{Corpus, WordVectors, epochs::Schedule};

/// Learns a vector for each word from how often words occur together (Pennington, Socher and
/// Manning, 2014).
///
/// It minimises the mean of (wᵢ·cⱼ + bᵢ + dⱼ − ln Xᵢⱼ)²/2 over the nonzero
/// [co-occurrence counts](Cooccurrences) X, each weighted by min(1, Xᵢⱼ/100)^0.75. A word's vector
/// is wᵢ + cᵢ.
///
/// ```
/// use tercet::prelude::*;
///
/// let lines = ["the cat purrs", "the kitten purrs", "a car honks", "a truck honks"].repeat(100);
/// let corpus = Corpus::from_sentences(lines.iter().map(|line| line.split(' ')))?;
/// let fit = Glove::new(8).epochs(200).fit(&corpus)?;
/// assert!((fit.predict("cat", "purrs")? - 100f32.ln()).abs() < 0.01);
/// assert_eq!(fit.vectors().dimension(), 8);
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
/// Counting takes O(window) a word, and an epoch O(dimension) a nonzero count. Memory is five
/// matrices of words × dimension `f32`s.
pub type Glove<L = Squared, O = AdaGrad, P = Flat> = Estimator<GloveModel, L, O, P>;

impl Glove {
    /// For vectors of `dimension` numbers (1 to 10,000).
    pub fn new(dimension: usize) -> Self {
        let model = GloveModel {
            dimension,
            window: 10,
            min_count: 5,
            max_count: 100.0,
            power: 0.75,
            seed: 1,
        };
        let schedule = Schedule { epochs: 25, threads: None };
        Self::from_parts(model, Squared, AdaGrad { schedule, learning_rate: 0.05 })
    }
}

impl<L, O, P> Glove<L, O, P> {
    /// The farthest apart that two words count as together, up to 1,000. The default is 10.
    pub fn window(mut self, window: usize) -> Self {
        self.model.window = window;
        self
    }

    /// Leaves out the words that occur fewer times than this. The default is 5.
    pub fn min_count(mut self, min_count: usize) -> Self {
        self.model.min_count = min_count;
        self
    }

    /// Weights a count X by min(1, X/`max_count`)^`power`. The defaults are 100 and 0.75.
    pub fn weighting(mut self, max_count: f64, power: f64) -> Self {
        (self.model.max_count, self.model.power) = (max_count, power);
        self
    }

    /// Seeds everything random. On one thread, the same seed gives the same vectors.
    pub fn seed(mut self, seed: u64) -> Self {
        self.model.seed = seed;
        self
    }

    /// Counts the co-occurrences of `corpus`, and trains on them.
    pub fn fit(&self, corpus: &Corpus) -> Result<FittedGlove>
    where
        L: Loss<f32>,
        O: Optimizer<f32, GloveModel, L, P>,
        P: Prior,
    {
        self.model.validate()?;
        self.fit_counts(&Cooccurrences::new(corpus, self.model.window, self.model.min_count)?)
    }

    /// Trains on counts made beforehand, whose own window and `min_count` then hold.
    pub fn fit_counts(&self, counts: &Cooccurrences) -> Result<FittedGlove>
    where
        L: Loss<f32>,
        O: Optimizer<f32, GloveModel, L, P>,
        P: Prior,
    {
        self.train(&Data::from_input(counts, counts.nonzeros() as usize)).map(FittedGlove)
    }
}

impl<L, P> Glove<L, AdaGrad, P> {
    /// The number of passes over the counts. The default is 25.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.optimizer.schedule.epochs = epochs;
        self
    }

    /// Every parameter's rate at the start. The default is 0.05.
    pub fn learning_rate(mut self, rate: f64) -> Self {
        self.optimizer.learning_rate = rate;
        self
    }

    /// Trains on at most this many threads of the current rayon pool. The default is all of them.
    pub fn threads(mut self, threads: usize) -> Self {
        self.optimizer.schedule.threads = Some(threads);
        self
    }
}

/// A trained [`Glove`].
#[derive(Clone, Debug)]
pub struct FittedGlove(pub(super) Fitted<GloveModel, f32>);

impl FittedGlove {
    /// The word vectors, by falling frequency.
    pub fn vectors(&self) -> &WordVectors {
        &self.0.params.vectors
    }

    /// The word vectors alone, which frees the rest.
    pub fn into_vectors(self) -> WordVectors {
        self.0.params.vectors
    }

    /// All the parameters: each word's two vectors and two biases.
    pub fn factors(&self) -> &Factors {
        &self.0.params
    }

    /// The logarithm of the count of `word` with `context`, as the model has it.
    pub fn predict(&self, word: &str, context: &str) -> Result<f32> {
        self.0.params.score(word, context)
    }

    /// How the fit went. Its history is each epoch's weighted mean loss.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
