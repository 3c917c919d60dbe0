//! The hypothesis: the log of a co-occurrence count is a product of vectors plus two biases.

use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use super::Cooccurrences;
use crate::error::{Error, Result, require_non_negative, require_positive};
use crate::matrix::Data;
use crate::model::Model;
use crate::word2vec::{WordVectors, model::random_rows};

/// The model of [`Glove`](super::Glove), which also holds its settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GloveModel {
    pub(super) dimension: usize,
    pub(super) window: usize,
    pub(super) min_count: usize,
    pub(super) max_count: f64,
    pub(super) power: f64,
    pub(super) seed: u64,
}

impl GloveModel {
    /// How much a count matters: (count / `max_count`)^`power`, and 1 at most.
    #[inline]
    pub fn weight(&self, count: f32) -> f32 {
        (count / self.max_count as f32).min(1.0).powf(self.power as f32)
    }

    pub(super) fn validate(&self) -> Result<()> {
        WordVectors::require_dimension(self.dimension)?;
        require_positive("max_count", self.max_count)?;
        require_non_negative("power", self.power)
    }
}

/// The parameters of [`GloveModel`]. Each array has a row for each word of `vectors`.
#[derive(Clone, Debug)]
pub struct Factors {
    /// Each word's vector as a word, and as a context.
    pub rows: [Array2<f32>; 2],
    /// Each word's bias as a word, and as a context.
    pub biases: [Array1<f32>; 2],
    /// The sum of each word's two vectors, which has less noise than either.
    pub vectors: WordVectors,
}

impl Factors {
    pub(super) fn score(&self, word: &str, context: &str) -> Result<f32> {
        let (i, j) = (self.vectors.row(word)?, self.vectors.row(context)?);
        Ok(self.rows[0].row(i).dot(&self.rows[1].row(j)) + self.biases[0][i] + self.biases[1][j])
    }
}

impl Model<f32> for GloveModel {
    type Input<'a> = &'a Cooccurrences;
    type Target = f32;
    type Params = Factors;
    type Output = Array1<f32>;

    fn initialize<'a>(&self, data: &Data<'a, f32, &'a Cooccurrences>) -> Result<Factors> {
        self.validate()?;
        let words = data.input().words.clone();
        let both = random_rows(2 * words.len(), self.dimension, self.seed);
        let rows: [_; 2] = both.view().split_at(Axis(0), words.len()).into();
        Ok(Factors {
            rows: rows.map(|rows| rows.to_owned()),
            biases: [(); 2].map(|()| Array1::zeros(words.len())),
            vectors: WordVectors::from_parts(words, &rows[0] + &rows[1]),
        })
    }

    fn finish<'a>(&self, _: &Data<'a, f32, &'a Cooccurrences>, params: &mut Factors) -> Result<()> {
        let mut sum = params.vectors.take_matrix();
        sum.assign(&params.rows[0]);
        let overflow = Error::Overflow { quantity: "a word vector" };
        params.vectors.put_matrix(sum + &params.rows[1]).or(Err(overflow))
    }

    /// The predicted logarithm of each count, in the order of [`Cooccurrences::for_each`].
    fn predict(&self, params: &Factors, input: &&Cooccurrences) -> Result<Array1<f32>> {
        let mut scores = Ok(Vec::new());
        input.for_each(|word, context, _| {
            if let Ok(list) = &mut scores {
                match params.score(word, context) {
                    Ok(score) => list.push(score),
                    Err(unknown) => scores = Err(unknown),
                }
            }
        })?;
        scores.map(Array1::from)
    }
}
