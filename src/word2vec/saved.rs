//! How word vectors, fits and phrases are stored.

use std::borrow::Cow;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{Embeddings, FittedPhrases, FittedWord2Vec, Huffman, WordModel, WordVectors};
use crate::error::{Error, Result, consistent};
use crate::file::{numbers::Rows, persist, stored_as};
use crate::optimizer::Report;

#[derive(Serialize, Deserialize)]
struct StoredVectors<'a> {
    words: Vec<Cow<'a, str>>,
    matrix: Rows<'a, f32>,
}

impl<'a> StoredVectors<'a> {
    fn of(vectors: &'a WordVectors) -> Self {
        Self { words: vectors.words().map(Cow::from).collect(), matrix: vectors.matrix().into() }
    }

    fn restore(self) -> Result<WordVectors> {
        WordVectors::new(self.words, self.matrix.try_into()?)
    }
}

stored_as!(WordVectors, StoredVectors);

#[derive(Serialize, Deserialize)]
struct StoredFit<'a> {
    model: WordModel,
    vectors: Cow<'a, WordVectors>,
    counts: Cow<'a, [u64]>,
    word_rows: Option<(usize, Rows<'a, f32>)>,
    node_rows: Option<(Vec<u32>, Rows<'a, f32>)>,
    report: Cow<'a, Report>,
}

impl<'a> StoredFit<'a> {
    fn of(FittedWord2Vec { model, params, report }: &'a FittedWord2Vec) -> Self {
        Self {
            model: *model,
            vectors: Cow::Borrowed(&params.vectors),
            counts: Cow::Borrowed(&params.counts),
            word_rows: params.word_rows.as_ref().map(|(k, rows)| (*k, rows.view().into())),
            node_rows: (params.node_rows.as_ref())
                .map(|(tree, rows)| (tree.to_numbers(), rows.view().into())),
            report: Cow::Borrowed(report),
        }
    }

    fn restore(self) -> Result<FittedWord2Vec> {
        let (vectors, counts) = (self.vectors.into_owned(), self.counts.into_owned());
        let (words, dimension) = (vectors.len(), vectors.dimension());
        consistent(
            words > 1 && counts.len() == words && !counts.contains(&0),
            "a count for each word",
        )?;
        consistent(dimension == self.model.dimension, "vectors of its own dimension")?;
        let layer = |rows: Rows<f32>, count: usize| {
            let rows = Array2::try_from(rows)?;
            consistent(rows.dim() == (count, dimension), "an output row for each word or node")
                .map(|()| rows)
        };
        let word_rows =
            self.word_rows.map(|(negatives, rows)| Ok((negatives, layer(rows, words)?)));
        let node_rows = self.node_rows.map(|(tree, rows)| {
            let tree = Huffman::from_numbers(words, &tree);
            Ok((
                tree.ok_or(Error::Inconsistent { needs: "a tree of its words" })?,
                layer(rows, words - 1)?,
            ))
        });
        let (word_rows, node_rows) = (word_rows.transpose()?, node_rows.transpose()?);
        let params = Embeddings { vectors, counts, word_rows, node_rows };
        Ok(FittedWord2Vec { model: self.model, params, report: self.report.into_owned() })
    }
}

stored_as!(FittedWord2Vec, StoredFit);
persist!(FittedWord2Vec);

#[derive(Serialize, Deserialize)]
struct StoredPhrases<'a> {
    phrases: Vec<([Cow<'a, str>; 2], f64)>,
}

impl<'a> StoredPhrases<'a> {
    fn of(fit: &'a FittedPhrases) -> Self {
        Self {
            phrases: fit
                .list()
                .into_iter()
                .map(|(pair, score)| (pair.map(Cow::from), score))
                .collect(),
        }
    }

    fn restore(self) -> Result<FittedPhrases> {
        Ok(FittedPhrases::of(self.phrases))
    }
}

stored_as!(FittedPhrases, StoredPhrases);
persist!(FittedPhrases);
