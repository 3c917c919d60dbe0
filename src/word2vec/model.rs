//! The hypothesis: a word's probability, given the vectors of the words around it.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::epochs::Random;
use super::vocabulary::Vocabulary;
use super::{Corpus, Huffman, WordVectors};
use crate::error::{Error, Result, require, require_count, require_non_negative};
use crate::loss::Class;
use crate::matrix::Data;
use crate::model::Model;

/// Negatives are drawn in proportion to this power of their counts.
pub(super) const NOISE_POWER: f64 = 0.75;

/// How the words of a context predict the word in their middle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Architecture {
    /// Each on its own.
    SkipGram,
    /// Together, through the mean of their vectors.
    CbowMean,
    /// Together, through the sum of their vectors.
    CbowSum,
}

/// The model of [`Word2Vec`](super::Word2Vec), which also holds its settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WordModel {
    pub(super) dimension: usize,
    pub(super) architecture: Architecture,
    pub(super) window: usize,
    pub(super) min_count: usize,
    pub(super) sample: f64,
    pub(super) seed: u64,
}

/// The input of [`WordModel`]: text to learn from, or the context to predict from.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    /// The words.
    pub corpus: &'a Corpus,
    /// The parameters that training starts from, if it is resumed.
    pub earlier: Option<&'a Embeddings>,
}

/// The parameters of [`WordModel`].
#[derive(Clone, Debug)]
pub struct Embeddings {
    /// The input rows, which are the vectors that people use.
    pub vectors: WordVectors,
    /// How often the word of each row occurred, in all the text trained on.
    pub counts: Vec<u64>,
    /// The number of negatives and the output row of each word, once negative sampling has
    /// trained them.
    pub word_rows: Option<(usize, Array2<f32>)>,
    /// The tree and the output row of each node, once hierarchical softmax has trained them.
    pub node_rows: Option<(Huffman, Array2<f32>)>,
}

impl Model<f32> for WordModel {
    type Input<'a> = Text<'a>;
    type Target = Class;
    type Params = Embeddings;
    type Output = Array1<f32>;

    fn initialize<'a>(&self, data: &Data<'a, Class, Text<'a>>) -> Result<Embeddings> {
        WordVectors::require_dimension(self.dimension)?;
        require_count("window", self.window)?;
        require_non_negative("sample", self.sample)?;
        let Text { corpus, earlier } = *data.input();
        let known = earlier.iter().flat_map(|e| e.vectors.words().zip(e.counts.iter().copied()));
        let Vocabulary { words, counts } = Vocabulary::new(known, corpus, self.min_count)?;
        let mut matrix = random_rows(words.len(), self.dimension, self.seed);
        let (mut word_rows, mut node_rows) = (None, None);
        if let Some(earlier) = earlier {
            let valid = earlier.vectors.dimension() == self.dimension;
            require(valid, "dimension", self.dimension as f64, "that of the fit to resume")?;
            let rows = earlier.vectors.words().filter_map(|word| words.get_index_of(word));
            let renamed: Vec<_> = rows.map(|row| row as u32).collect();
            word_rows = earlier.word_rows.as_ref().map(|(negatives, old)| {
                (
                    *negatives,
                    scatter(old.view(), renamed.iter().copied(), Array2::zeros(matrix.dim())),
                )
            });
            node_rows = earlier.node_rows.as_ref().map(|(tree, old)| {
                let zeros = Array2::zeros((words.len() - 1, self.dimension));
                (tree.grown(&renamed, &counts), scatter(old.view(), 0.., zeros))
            });
            matrix = scatter(earlier.vectors.matrix(), renamed, matrix);
        }
        let vectors = WordVectors::from_parts(words, matrix);
        Ok(Embeddings { vectors, counts, word_rows, node_rows })
    }

    /// P(word | context) for each word, where the context is all the words of `input`.
    fn predict(&self, params: &Embeddings, input: &Text<'_>) -> Result<Array1<f32>> {
        let mut context = Vec::new();
        for (word, count) in input.corpus.word_counts() {
            context.push((params.vectors.vector(word)?, count as f32));
        }
        if context.is_empty() {
            return Err(Error::NoWords);
        }
        let length = input.corpus.tokens() as f32;
        if self.architecture == Architecture::SkipGram {
            let mut mixture = Array1::zeros(params.counts.len());
            for (vector, count) in context {
                mixture.scaled_add(count / length, &params.probabilities(vector));
            }
            return Ok(mixture);
        }
        let scale = self.architecture.scale(length);
        let mut hidden = Array1::zeros(self.dimension);
        for (vector, count) in context {
            hidden.scaled_add(count * scale, &vector);
        }
        Ok(params.probabilities(hidden.view()))
    }
}

impl Architecture {
    /// What CBOW multiplies the sum of a context of this length by.
    pub fn scale(self, length: f32) -> f32 {
        if self == Self::CbowMean { length.recip() } else { 1.0 }
    }
}

impl Embeddings {
    /// The distribution of words for one hidden vector.
    fn probabilities(&self, hidden: ArrayView1<'_, f32>) -> Array1<f32> {
        let log_sigmoid = |z: f64| z.min(0.0) - (-z.abs()).exp().ln_1p();
        let logs: Array1<f64> = match (&self.node_rows, &self.word_rows) {
            (Some((tree, rows)), _) => {
                // ln σ(−z) and ln σ(z), the log-probabilities of the bits 0 and 1.
                let bits = rows.dot(&hidden).mapv(|z| [-z, z].map(|z| log_sigmoid(z.into())));
                let path_sum =
                    |word| tree.path(word).map(|b| bits[b.node][usize::from(b.bit)]).sum();
                (0..tree.symbols()).map(path_sum).collect()
            }
            // A word of probability P is a positive P of the time, and k·noise·(1 − P) of the time
            // a negative, since draws that equal the true word are dropped. Its score is the log of
            // that ratio.
            (None, Some((negatives, rows))) => {
                let noise =
                    Array1::from_iter(self.counts.iter().map(|&n| (n as f64).powf(NOISE_POWER)));
                let draws = &noise * (*negatives as f64 / noise.sum());
                let log = |(draws, z): (&f64, f32)| log_sigmoid(draws.ln() + f64::from(z));
                draws.iter().zip(rows.dot(&hidden)).map(log).collect()
            }
            (None, None) => self.counts.iter().map(|&count| (count as f64).ln()).collect(),
        };
        let top = logs.fold(f64::MIN, |top, &ln| top.max(ln));
        let weights = logs.mapv(|ln| (ln - top).exp());
        let total = weights.sum();
        weights.mapv(|weight| (weight / total) as f32)
    }
}

/// Numbers that are uniform within ±`reach`.
pub(super) fn uniform(reach: f32, seed: u64) -> impl FnMut() -> f32 {
    let mut random = Random::seed_from_u64(seed);
    move || reach * (2.0 * random.random::<f32>() - 1.0)
}

/// Rows that are uniform within ±1/dimension.
pub(crate) fn random_rows(rows: usize, dimension: usize, seed: u64) -> Array2<f32> {
    Array2::from_shape_simple_fn((rows, dimension), uniform(1.0 / dimension as f32, seed))
}

/// Puts each row of `from` at its place in `to`.
fn scatter(
    from: ndarray::ArrayView2<'_, f32>,
    places: impl IntoIterator<Item = u32>,
    mut to: Array2<f32>,
) -> Array2<f32> {
    for (row, place) in from.axis_iter(Axis(0)).zip(places) {
        to.row_mut(place as usize).assign(&row);
    }
    to
}
