//! Words with their vectors, and the questions that people ask of them.

use std::fmt;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::corpus::Words;
use super::search::{Index, Query};
use crate::error::{Error, Result, require};

/// Words with their cosines to a query, the nearest first.
pub type Neighbors<'a> = Vec<(&'a str, f32)>;

/// A vector for each word of a vocabulary, trained here or [loaded](Self::load) from a file.
///
/// Every comparison is by cosine, and a vector of zeros has a cosine of 0 with everything. A word
/// that has no vector is an [error that names it](Error::UnknownWord).
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let matrix = array![[1.0, 0.0, 0.1], [1.0, 1.0, 0.1], [0.1, 0.0, 1.0], [0.1, 1.0, 1.0]];
/// let vectors = WordVectors::new(["man", "woman", "king", "queen"], matrix)?;
/// assert_eq!(vectors.analogy("man", "woman", "king", 1)?[0].0, "queen");
/// assert_eq!(vectors.odd_one_out(["woman", "queen", "man", "woman"])?, "queen");
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone)]
pub struct WordVectors {
    words: Words,
    index: Index,
}

impl WordVectors {
    pub(super) const MAX_DIMENSION: usize = 10_000;

    /// Pairs each word with a row of `matrix`.
    ///
    /// # Errors
    ///
    /// If a word comes twice, the words are not one per row, or a number is not finite.
    pub fn new(words: impl IntoIterator<Item: AsRef<str>>, matrix: Array2<f32>) -> Result<Self> {
        Self::require_dimension(matrix.ncols())?;
        let mut set = Words::default();
        for word in words {
            if !set.insert(word.as_ref().into()) {
                return Err(Error::RepeatedWord { word: word.as_ref().into() });
            }
        }
        if set.len() != matrix.nrows() {
            return Err(Error::LengthMismatch {
                input: "words",
                rows: matrix.nrows(),
                length: set.len(),
            });
        }
        require_finite(&matrix)?;
        Ok(Self::from_parts(set, matrix))
    }

    pub(crate) fn from_parts(words: Words, matrix: Array2<f32>) -> Self {
        Self { words, index: Index::new(matrix) }
    }

    pub(crate) fn require_dimension(dimension: usize) -> Result<()> {
        let valid = (1..=Self::MAX_DIMENSION).contains(&dimension);
        require(valid, "dimension", dimension as f64, "between 1 and 10000")
    }

    pub(crate) fn word_set(&self) -> &Words {
        &self.words
    }

    /// Lends the matrix to an optimizer, which must [`put_matrix`](Self::put_matrix) back.
    pub(crate) fn take_matrix(&mut self) -> Array2<f32> {
        std::mem::take(&mut self.index).into_matrix()
    }

    pub(crate) fn put_matrix(&mut self, matrix: Array2<f32>) -> Result<()> {
        require_finite(&matrix)?;
        self.index = Index::new(matrix);
        Ok(())
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The length of each vector.
    pub fn dimension(&self) -> usize {
        self.matrix().ncols()
    }

    /// The words, in the order of their rows.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator {
        self.words.iter().map(|word| &**word)
    }

    /// All the vectors, one to a row.
    pub fn matrix(&self) -> ArrayView2<'_, f32> {
        self.index.matrix()
    }

    /// Whether `word` has a vector.
    pub fn contains(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// The row of `word` in [`matrix`](Self::matrix).
    pub fn row(&self, word: &str) -> Result<usize> {
        let unknown = || Error::UnknownWord { word: word.into() };
        self.words.get_index_of(word).ok_or_else(unknown)
    }

    /// The vector of `word`.
    pub fn vector(&self, word: &str) -> Result<ArrayView1<'_, f32>> {
        Ok(self.matrix().index_axis_move(Axis(0), self.row(word)?))
    }

    /// The vector of each of `words` at length 1, a row each: what a map of them starts from.
    pub fn unit_vectors(&self, words: impl IntoIterator<Item: AsRef<str>>) -> Result<Array2<f32>> {
        let rows = self.rows(words)?;
        let mut units = Array2::zeros((rows.len(), self.dimension()));
        units
            .rows_mut()
            .into_iter()
            .zip(rows)
            .for_each(|(mut unit, row)| unit.assign(&self.index.unit(row)));
        Ok(units)
    }

    /// The cosine of two words.
    pub fn similarity(&self, a: &str, b: &str) -> Result<f32> {
        Ok(self.index.cosine(self.row(a)?, self.row(b)?))
    }

    /// The `count` words nearest to `word`, itself apart.
    pub fn most_similar(&self, word: &str, count: usize) -> Result<Neighbors<'_>> {
        self.most_similar_to_sum(&[word], &[], count)
    }

    /// [`most_similar`](Self::most_similar) for many words, much faster than one by one.
    pub fn most_similar_batch(
        &self,
        words: impl IntoIterator<Item: AsRef<str>>,
        count: usize,
    ) -> Result<Vec<Neighbors<'_>>> {
        let query = |row| self.index.query(&[row], &[]);
        let queries: Vec<_> = self.rows(words)?.into_iter().map(query).collect();
        let found = self.index.nearest_each(&queries, count, self.len());
        Ok(found.into_iter().map(|rows| self.name(rows)).collect())
    }

    /// The words nearest to the sum of the unit vectors of `plus` less those of `minus`, these
    /// words apart.
    pub fn most_similar_to_sum(
        &self,
        plus: &[&str],
        minus: &[&str],
        count: usize,
    ) -> Result<Neighbors<'_>> {
        if plus.is_empty() && minus.is_empty() {
            return Err(Error::NoWords);
        }
        let query = self.index.query(&self.rows(plus)?, &self.rows(minus)?);
        Ok(self.name(self.index.nearest(&query, count)))
    }

    /// The `count` words nearest to any vector, such as a [sentence's](Self::sentence_vector).
    pub fn most_similar_to_vector(
        &self,
        vector: ArrayView1<'_, f32>,
        count: usize,
    ) -> Result<Neighbors<'_>> {
        if vector.len() != self.dimension() {
            return Err(Error::WrongWidth { expected: self.dimension(), found: vector.len() });
        }
        require_finite(&vector.insert_axis(Axis(0)))?;
        Ok(self.name(self.index.nearest(&Query::new(vector, Vec::new()), count)))
    }

    /// `a` is to `b` as `c` is to these: the words nearest to b − a + c, on unit vectors.
    pub fn analogy(&self, a: &str, b: &str, c: &str, count: usize) -> Result<Neighbors<'_>> {
        self.most_similar_to_sum(&[b, c], &[a], count)
    }

    /// The word that is farthest from the mean direction of them all.
    pub fn odd_one_out(&self, words: impl IntoIterator<Item: AsRef<str>>) -> Result<&str> {
        let rows = self.rows(words)?;
        let center = self.index.unit_sum(&rows, &[]);
        let closeness = rows.iter().map(|&row| (self.index.unit(row).dot(&center), row));
        let (_, row) = closeness.min_by(|a, b| a.0.total_cmp(&b.0)).ok_or(Error::NoWords)?;
        Ok(&self.words[row])
    }

    /// The mean of the unit vectors of `words`.
    ///
    /// To pass over unknown words, filter them with [`contains`](Self::contains).
    pub fn sentence_vector(
        &self,
        words: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Array1<f32>> {
        match &self.rows(words)?[..] {
            [] => Err(Error::NoWords),
            rows => Ok(self.index.unit_sum(rows, &[]) / rows.len() as f32),
        }
    }

    pub(super) fn index(&self) -> &Index {
        &self.index
    }

    fn rows(&self, words: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<usize>> {
        words.into_iter().map(|word| self.row(word.as_ref())).collect()
    }

    fn name(&self, rows: Vec<(usize, f32)>) -> Neighbors<'_> {
        rows.into_iter().map(|(row, cosine)| (&*self.words[row], cosine)).collect()
    }
}

fn require_finite(matrix: &ndarray::ArrayRef2<f32>) -> Result<()> {
    if matrix.fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    let mut faults = matrix.indexed_iter().filter(|(_, value)| !value.is_finite());
    faults.try_for_each(|((row, column), &value)| {
        Err(Error::NonFiniteMatrix { row, column, value: value.into() })
    })
}

impl PartialEq for WordVectors {
    /// The same words in the same order, with the same numbers.
    fn eq(&self, other: &Self) -> bool {
        self.words().eq(other.words()) && self.matrix() == other.matrix()
    }
}

impl fmt::Debug for WordVectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WordVectors")
            .field("words", &self.len())
            .field("dimension", &self.dimension())
            .finish_non_exhaustive()
    }
}
