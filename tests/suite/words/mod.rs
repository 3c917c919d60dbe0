//! Corpora, word2vec, GloVe and word vectors.

mod corpus;
mod files;
mod glove;
mod queries;
mod training;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tercet::prelude::*;

use crate::support::{Scratch, gzip, on_threads};

const TOPICS: usize = 8;

/// Sentences of ten words from one topic each. A word is its topic's letter and a number under 12.
fn topical_sentences(sentences: usize, letters: &str) -> Vec<Vec<String>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let topics = letters.chars().cycle().take(sentences);
    let mut word = |topic| format!("{topic}{}", (12.0 * rng.random::<f64>().powi(2)) as usize);
    topics.map(|topic| (0..10).map(|_| word(topic)).collect()).collect()
}

fn topical(sentences: usize) -> Corpus {
    Corpus::from_sentences(topical_sentences(sentences, &"abcdefgh"[..TOPICS])).unwrap()
}

fn from_lines(lines: &[&str]) -> Corpus {
    Corpus::from_sentences(lines.iter().map(|line| line.split(' '))).unwrap()
}

/// Asserts that each word's nearest five are of its own topic.
#[track_caller]
fn assert_finds_topics(vectors: &WordVectors) {
    for word in vectors.words() {
        let nearest = vectors.most_similar(word, 5).unwrap();
        assert!(nearest.iter().all(|(other, _)| other[..1] == word[..1]), "{word}: {nearest:?}");
    }
}
