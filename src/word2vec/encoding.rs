//! Turns words into numbers, and stores those in chunks.

use super::corpus::{Corpus, SENTENCE_END, Words};
use super::text;
use crate::error::Result;
use crate::file::{Run, Spool};

/// The most numbers in a chunk, the unit of work that a thread takes.
const CHUNK_LENGTH: usize = 10_000;

/// A block as numbers, with gaps for the words that have none yet.
pub(super) struct Encoded<'a> {
    pub numbers: Vec<u32>,
    pub unknown: Vec<(usize, &'a str)>,
}

impl<'a> Encoded<'a> {
    pub fn new(block: &'a str, dictionary: &Dictionary) -> Self {
        let mut words = Vec::with_capacity(block.len() / 4);
        text::split(block, |word| words.push(word));
        // A loop of its own lets the processor wait for several look-ups at once.
        let mut unknown = Vec::new();
        let numbers = words.into_iter().enumerate().map(|(at, word)| match &block[word.clone()] {
            "" => SENTENCE_END,
            text => dictionary
                .find(text, short_key(&block.as_bytes()[word.start..], word.len()))
                .unwrap_or_else(|| {
                    unknown.push((at, text));
                    SENTENCE_END
                }),
        });
        Self { numbers: numbers.collect(), unknown }
    }
}

/// A word of up to 11 bytes with its length, as numbers.
type ShortKey = [u32; 3];

/// The key of the first `length` of `bytes`. It is made faster if there are bytes to spare.
#[inline]
fn short_key(bytes: &[u8], length: usize) -> Option<ShortKey> {
    if length > 11 {
        return None;
    }
    let padded = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..length].copy_from_slice(&bytes[..length]);
        padded
    });
    let key = (u128::from_le_bytes(padded) & ((1 << (8 * length)) - 1)) | (length as u128) << 88;
    Some([0, 32, 64].map(|shift| (key >> shift) as u32))
}

#[derive(Default)]
pub(super) struct Dictionary {
    words: Words,
    /// The numbers of the short words again, where a look-up follows no pointer.
    short: foldhash::HashMap<ShortKey, u32>,
}

impl Dictionary {
    /// The word's number, which is a new one if need be.
    pub fn number(&mut self, word: &str) -> u32 {
        let key = short_key(word.as_bytes(), word.len());
        self.find(word, key).unwrap_or_else(|| {
            let number = self.words.insert_full(word.into()).0 as u32;
            self.short.extend(key.map(|key| (key, number)));
            number
        })
    }

    #[inline]
    fn find(&self, word: &str, key: Option<ShortKey>) -> Option<u32> {
        match key {
            Some(key) => self.short.get(&key).copied(),
            None => self.words.get_index_of(word).map(|number| number as u32),
        }
    }
}

pub(super) struct Store {
    counts: Vec<u64>,
    numbers: Spool<u32>,
    chunks: Vec<Run>,
    pending: Vec<u32>,
    in_sentence: bool,
}

impl Store {
    /// Adds a word's number or a [`SENTENCE_END`]. Empty sentences leave no trace.
    #[inline]
    pub fn push(&mut self, number: u32) -> Result<()> {
        let is_word = number != SENTENCE_END;
        match self.counts.get_mut(number as usize) {
            Some(count) => *count += 1,
            // Words are numbered as they first appear.
            None if is_word => self.counts.push(1),
            None if self.in_sentence => {}
            None => return Ok(()),
        }
        self.in_sentence = is_word;
        self.pending.push(number);
        if self.pending.len() == CHUNK_LENGTH {
            self.cut_chunk()?;
        }
        Ok(())
    }

    /// Ends a chunk with the last whole sentence, or within a sentence that fills it alone.
    fn cut_chunk(&mut self) -> Result<()> {
        let last_end = self.pending.iter().rposition(|&n| n == SENTENCE_END);
        let length = last_end.map_or(self.pending.len(), |at| at + 1);
        self.chunks.push(self.numbers.append(&self.pending[..length])?);
        self.pending.drain(..length);
        Ok(())
    }
}

/// A corpus in the making.
pub(super) struct Writer {
    pub dictionary: Dictionary,
    pub store: Store,
}

impl Writer {
    pub fn new() -> Self {
        let (counts, chunks, pending) = Default::default();
        let store = Store { counts, numbers: Spool::new(), chunks, pending, in_sentence: false };
        Self { dictionary: Dictionary::default(), store }
    }

    pub fn push_word(&mut self, word: &str) -> Result<()> {
        self.store.push(self.dictionary.number(word))
    }

    pub fn end_sentence(&mut self) -> Result<()> {
        self.store.push(SENTENCE_END)
    }

    pub fn finish(mut self) -> Result<Corpus> {
        while !self.store.pending.is_empty() {
            self.store.cut_chunk()?;
        }
        let Store { counts, numbers, chunks, .. } = self.store;
        Ok(Corpus { words: self.dictionary.words, counts, numbers, chunks })
    }
}
