//! How often, and how closely, words occur together.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use rand::{SeedableRng, seq::SliceRandom};

use crate::error::{Error, Result, require};
use crate::file::{Run, Spool};
use crate::word2vec::corpus::{Corpus, SENTENCE_END, Words};
use crate::word2vec::epochs::Random;
use crate::word2vec::pairs::{Pair, PairCounter, count_pairs};
use crate::word2vec::vocabulary::{Vocabulary, rows_of};

const MAX_WINDOW: usize = 1000;
/// The whole number that stands for a weight of 1. It is a multiple of every distance up to 16,
/// and leaves room for a count of 10¹¹.
const UNIT: u64 = 720_720 * 64;
const CHUNK_ENTRIES: usize = 1 << 15;

/// One nonzero count, by the rows of its word and its context.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    pub rows: [u32; 2],
    pub count: f32,
}

/// The symmetric matrix X that GloVe fits: each time two words are d ≤ `window` places apart in a
/// sentence, X gains 1/d at (first, second) and at (second, first).
///
/// Words under `min_count` are taken out before distances are measured. Counting runs in parallel
/// and gives the same result on any number of threads. Each thread holds 64 MB of buffers at most,
/// and a thousandth of a large matrix; the rest goes to unnamed files in the system's temporary
/// folder (`TMPDIR`), where a large result also stays.
pub struct Cooccurrences {
    pub(super) words: Words,
    /// The upper triangle, in chunks whose rows fit in cache, each in random order.
    entries: Spool<Entry>,
    chunks: Vec<Run>,
    nonzeros: u64,
}

impl Cooccurrences {
    /// Counts the pairs of `corpus`.
    ///
    /// # Errors
    ///
    /// If `window` is not between 1 and 1,000, fewer than two words reach `min_count`, or no
    /// sentence holds two of them.
    pub fn new(corpus: &Corpus, window: usize, min_count: usize) -> Result<Self> {
        require((1..=MAX_WINDOW).contains(&window), "window", window as f64, "between 1 and 1000")?;
        let words = Vocabulary::new([], corpus, min_count)?.words;
        let rows = rows_of(corpus, &words);
        let weights: Vec<_> = (1..=window as u64).map(|distance| UNIT / distance).collect();
        let find = |numbers: &[u32], counter: &mut PairCounter| {
            let mut before = Vec::new();
            for sentence in numbers.split(|&number| number == SENTENCE_END) {
                before.clear();
                for row in sentence.iter().filter_map(|&number| rows[number as usize]) {
                    for (&other, &weight) in before.iter().rev().zip(&weights) {
                        counter.add([row.min(other), row.max(other)], weight)?;
                    }
                    before.push(row);
                }
            }
            Ok(())
        };
        let entries = Spool::new();
        let cells = count_pairs(corpus, words.len(), find, |pairs| store(&pairs, &entries))?;
        let (chunks, nonzeros): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        match nonzeros.iter().sum() {
            0 => Err(Error::NoPairs),
            nonzeros => Ok(Self { words, entries, chunks: chunks.concat(), nonzeros }),
        }
    }

    /// The number of nonzero counts, on both sides of the diagonal.
    pub fn nonzeros(&self) -> u64 {
        self.nonzeros
    }

    /// Calls `visit` with the word, the context and the count of each nonzero, in a fixed order.
    pub fn for_each(&self, mut visit: impl FnMut(&str, &str, f32)) -> Result<()> {
        let mut entries = Vec::new();
        for chunk in 0..2 * self.chunks.len() {
            self.read_chunk(chunk, &mut entries)?;
            for &Entry { rows: [i, j], count } in &entries {
                visit(&self.words[i as usize], &self.words[j as usize], count);
            }
        }
        Ok(())
    }

    /// Each stored chunk counts twice: as it is, and mirrored.
    pub(super) fn chunk_lengths(&self) -> Vec<u64> {
        self.chunks.iter().flat_map(|run| [run.end - run.start; 2]).collect()
    }

    pub(super) fn read_chunk(&self, chunk: usize, entries: &mut Vec<Entry>) -> Result<()> {
        entries.clear();
        self.entries.read(&self.chunks[chunk / 2], entries)?;
        if chunk % 2 == 1 {
            entries.retain(|entry| entry.rows[0] != entry.rows[1]);
            entries.iter_mut().for_each(|entry| entry.rows.reverse());
        }
        Ok(())
    }
}

/// Shuffles and stores the pairs of one cell. Gives its chunks and its number of nonzeros.
fn store(pairs: &[Pair], spool: &Spool<Entry>) -> Result<(Vec<Run>, u64)> {
    let is_diagonal = |pair: &Pair| pair.words[0] == pair.words[1];
    let entry = |pair: &Pair| {
        let sides = if is_diagonal(pair) { 2.0 } else { 1.0 };
        Entry { rows: pair.words, count: (sides * pair.weight as f64 / UNIT as f64) as f32 }
    };
    let mut entries: Vec<_> = pairs.iter().map(entry).collect();
    entries.shuffle(&mut Random::seed_from_u64(pairs.len() as u64));
    let chunks = entries.chunks(CHUNK_ENTRIES).map(|chunk| spool.append(chunk));
    let nonzeros = pairs.iter().map(|pair| 2 - u64::from(is_diagonal(pair))).sum();
    Ok((chunks.collect::<Result<_>>()?, nonzeros))
}

impl fmt::Debug for Cooccurrences {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cooccurrences({} words, {} nonzeros)", self.words.len(), self.nonzeros)
    }
}
