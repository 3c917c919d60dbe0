//! Corpora, word2vec, GloVe and word vectors.

mod corpus;
mod files;
mod glove;
mod queries;
mod training;

use std::path::PathBuf;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tercet::prelude::*;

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

/// A folder that goes away with the test.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, bytes).unwrap();
    packed.finish().unwrap()
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
