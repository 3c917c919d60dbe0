//! Finds pairs of words that belong together, and joins them.

use foldhash::HashMap;

use super::corpus::{Corpus, SENTENCE_END, Words};
use super::encoding::Writer;
use super::pairs::{Pair, PairCounter, count_pairs};
use super::vocabulary::rows_of;
use crate::error::{Result, require_non_negative};

/// Finds phrases such as "new york", to train on as the one word `new_york`: word2phrase's job.
///
/// Two words a and b, the second right after the first in a sentence, score
///
/// > (count(a b) − `min_count`) × tokens / (count(a) × count(b)),
///
/// which is how many times more often they meet than chance would have it, less a discount that
/// rules out rare pairs. They are a phrase if the score is above `threshold`. This is word2phrase's
/// rule; gensim's has the size of its table in place of tokens, so its thresholds differ.
///
/// Each pass joins two words. For longer phrases, run it again on its result.
///
/// ```
/// use tercet::prelude::*;
///
/// let lines = ["in new york", "to new york", "new york is big", "in town", "to be", "is in"];
/// let corpus = Corpus::from_sentences(lines.map(str::split_whitespace))?;
/// let phrases = Phrases::new().min_count(1).threshold(3.0).fit(&corpus)?;
/// assert_eq!(phrases.join(["to", "new", "york"]), ["to", "new_york"]);
/// assert_eq!(phrases.apply(&corpus)?.count("new_york"), 3);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "an estimator does nothing until it is fitted"]
pub struct Phrases {
    min_count: usize,
    threshold: f64,
}

impl Default for Phrases {
    fn default() -> Self {
        Self::new()
    }
}

impl Phrases {
    /// With word2phrase's defaults: a `min_count` of 5 and a `threshold` of 100.
    pub fn new() -> Self {
        Self { min_count: 5, threshold: 100.0 }
    }

    /// A phrase must occur more often than this.
    pub fn min_count(self, min_count: usize) -> Self {
        Self { min_count, ..self }
    }

    /// The score to beat. A higher one gives fewer phrases.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// Finds the phrases of `corpus`. Pairs are counted in parallel and in bounded memory.
    pub fn fit(&self, corpus: &Corpus) -> Result<FittedPhrases> {
        require_non_negative("threshold", self.threshold)?;
        let entries: Vec<_> = corpus.word_counts().collect();
        let (tokens, discount) = (corpus.tokens() as f64, self.min_count as f64);
        let count = |number: u32| entries.get(number as usize).map_or(0.0, |entry| entry.1 as f64);
        let find = |numbers: &[u32], counter: &mut PairCounter| {
            let mut pairs =
                numbers.array_windows().filter(|pair| pair.iter().all(|&n| count(n) > discount));
            pairs.try_for_each(|&pair| counter.add(pair, 1))
        };
        let score = |&Pair { words: [a, b], weight }: &Pair| {
            let score = (weight as f64 - discount) * tokens / (count(a) * count(b));
            (score > self.threshold).then_some(([a, b], score))
        };
        let take = |pairs: Vec<Pair>| Ok(pairs.iter().filter_map(score).collect::<Vec<_>>());
        let found = count_pairs(corpus, entries.len(), find, take)?.into_iter().flatten();
        Ok(FittedPhrases::of(
            found.map(|(pair, score)| (pair.map(|n| entries[n as usize].0), score)),
        ))
    }
}

/// The phrases that [`Phrases`] found.
#[derive(Clone, Debug)]
pub struct FittedPhrases {
    /// The words that are part of some phrase.
    words: Words,
    scores: HashMap<[u32; 2], f64>,
}

impl FittedPhrases {
    pub(super) fn of(phrases: impl IntoIterator<Item = ([impl AsRef<str>; 2], f64)>) -> Self {
        let mut words = Words::default();
        let mut number = |word: &str| words.insert_full(word.into()).0 as u32;
        let numbered = phrases
            .into_iter()
            .map(|(pair, score)| (pair.map(|word| number(word.as_ref())), score));
        Self { scores: numbered.collect(), words }
    }

    /// Each phrase's two words and its score, the best first.
    pub fn list(&self) -> Vec<([&str; 2], f64)> {
        let named = self
            .scores
            .iter()
            .map(|(pair, &score)| (pair.map(|n| &*self.words[n as usize]), score));
        let mut list: Vec<_> = named.collect();
        list.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        list
    }

    /// Joins the phrases of one sentence with `_`, from the left. A word joins one phrase at most.
    pub fn join(&self, sentence: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
        let number = |word: &str| self.words.get_index_of(word).map(|n| n as u32);
        let (mut joined, mut open) = (Vec::<String>::new(), None);
        for word in sentence {
            let word = word.as_ref();
            match (self.completes(&mut open, number(word)), joined.last_mut()) {
                (true, Some(first)) => *first = phrase(first, word),
                _ => joined.push(word.into()),
            }
        }
        joined
    }

    /// The corpus with every sentence [joined](Self::join).
    pub fn apply(&self, corpus: &Corpus) -> Result<Corpus> {
        let words: Vec<_> = corpus.word_counts().map(|(word, _)| word).collect();
        let ours = rows_of(corpus, &self.words);
        let (mut writer, mut numbers) = (Writer::new(), Vec::new());
        // A word is held back until the next shows whether it starts a phrase.
        let (mut held, mut open) = (None, None);
        for chunk in 0..corpus.chunks() {
            corpus.read_chunk(chunk, &mut numbers)?;
            for &number in &numbers {
                let word = words.get(number as usize).copied();
                let completes = self.completes(&mut open, word.and_then(|_| ours[number as usize]));
                match (std::mem::replace(&mut held, word.filter(|_| !completes)), word) {
                    (Some(first), Some(second)) if completes => {
                        writer.push_word(&phrase(first, second))?
                    }
                    (Some(first), _) => writer.push_word(first)?,
                    (None, _) => {}
                }
                if number == SENTENCE_END {
                    writer.end_sentence()?;
                }
            }
        }
        writer.finish()
    }

    /// Whether `word` makes a phrase with the `open` word before it. If not, it is open itself.
    fn completes(&self, open: &mut Option<u32>, word: Option<u32>) -> bool {
        let completes = open.zip(word).is_some_and(|(a, b)| self.scores.contains_key(&[a, b]));
        *open = word.filter(|_| !completes);
        completes
    }
}

fn phrase(first: &str, second: &str) -> String {
    [first, "_", second].concat()
}
