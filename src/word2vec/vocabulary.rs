//! The words that get vectors.

use std::cmp::Reverse;

use super::corpus::{Corpus, Words};
use crate::error::{Error, Result};

/// Words by falling count, which is the order of their rows. Ties keep the order of the text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    pub words: Words,
    pub counts: Vec<u64>,
}

impl Vocabulary {
    /// The `known` words, with the counts of `corpus` added, and those others that it holds at
    /// least `min_count` times.
    pub fn new<'a>(
        known: impl IntoIterator<Item = (&'a str, u64)>,
        corpus: &'a Corpus,
        min_count: usize,
    ) -> Result<Self> {
        let known =
            known.into_iter().map(|(word, count)| (word, count.saturating_add(corpus.count(word))));
        let mut entries: indexmap::IndexMap<_, _, foldhash::fast::RandomState> = known.collect();
        for (word, count) in corpus.word_counts().filter(|&(_, count)| count >= min_count as u64) {
            entries.entry(word).or_insert(count);
        }
        if entries.len() < 2 {
            return Err(Error::SmallVocabulary {
                words: entries.len(),
                min_count,
                tokens: corpus.tokens(),
            });
        }
        entries.sort_by_key(|_, &count| Reverse(count));
        Ok(Self {
            words: entries.keys().map(|&word| word.into()).collect(),
            counts: entries.into_values().collect(),
        })
    }
}

/// For each of the corpus's word numbers, the word's row if it has one.
pub(crate) fn rows_of(corpus: &Corpus, words: &Words) -> Vec<Option<u32>> {
    let row = |(word, _)| words.get_index_of::<str>(word).map(|row| row as u32);
    corpus.word_counts().map(row).collect()
}
