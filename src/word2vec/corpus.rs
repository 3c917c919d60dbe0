//! Text, read once and kept as word numbers.

use std::fmt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::text::{self, Blocks};
use crate::error::{Error, Result};
use crate::file::{self, Run, Spool};

/// Distinct words, numbered in the order of their insertion.
pub(crate) type Words = indexmap::IndexSet<Box<str>, foldhash::fast::RandomState>;

/// Stands after each sentence among the word numbers.
pub(crate) const SENTENCE_END: u32 = u32::MAX;

/// The most numbers in a chunk, the unit of work that a thread takes.
const CHUNK_LENGTH: usize = 10_000;

/// Sentences of words, ready to train on.
///
/// The text is read once and kept as four bytes a word: in memory up to 64 MB, and beyond that in
/// an unnamed file in the system's temporary folder (`TMPDIR`). Only the distinct words and their
/// counts always stay in memory, so a corpus may be far larger than memory.
///
/// Words are taken as they stand: fold case and strip punctuation beforehand if you want that.
/// A window never crosses the end of a sentence. A sentence of more than 10,000 words is trained
/// on in pieces of that length, and loses no word.
///
/// ```
/// use tercet::prelude::*;
///
/// let lines = ["the cat sat", "the dog ran"];
/// let corpus = Corpus::from_sentences(lines.map(str::split_whitespace))?;
/// assert_eq!((corpus.tokens(), corpus.count("the")), (6, 2));
/// # Ok::<(), tercet::Error>(())
/// ```
pub struct Corpus {
    words: Words,
    counts: Vec<u64>,
    numbers: Spool<u32>,
    chunks: Vec<Run>,
}

impl Corpus {
    /// Reads a text file, gzipped or not, with a sentence on each line and white space of any
    /// script between words.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is neither UTF-8 nor UTF-16 with a byte-order mark, or runs
    /// for over a megabyte without white space. The error names the line.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_paths(&[path.as_ref().to_owned()])
    }

    /// Reads every file in a folder and its subfolders as [`from_file`](Self::from_file) does, in
    /// the order of their names. Names that start with a dot are passed over.
    pub fn from_folder(path: impl AsRef<Path>) -> Result<Self> {
        let folder = path.as_ref();
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let mut paths = Vec::new();
        for entry in walk.into_iter().filter_entry(is_shown) {
            let entry = entry.map_err(|error| file::at(folder)(error.into()))?;
            if entry.file_type().is_file() {
                paths.push(entry.into_path());
            }
        }
        Self::from_paths(&paths)
    }

    /// Takes sentences that are already split into words. They are gone through once.
    pub fn from_sentences<S>(sentences: impl IntoIterator<Item = S>) -> Result<Self>
    where
        S: IntoIterator<Item: AsRef<str>>,
    {
        let mut writer = Writer::new();
        for sentence in sentences {
            for word in sentence {
                writer.push_word(word.as_ref())?;
            }
            writer.push(SENTENCE_END)?;
        }
        writer.finish()
    }

    /// Threads look up the words of one wave of blocks while the next wave is read. New words are
    /// numbered between waves, in the order of the text, so no number depends on the threads.
    fn from_paths(paths: &[PathBuf]) -> Result<Self> {
        let mut blocks = paths.iter().flat_map(|path| Blocks::new(path));
        let mut read = |count| blocks.by_ref().take(count).collect::<Result<Vec<_>>>();
        let mut writer = Writer::new();
        let mut wave = read(1)?;
        while !wave.is_empty() {
            let words = &writer;
            // Waves start small, because at first every word is new.
            let next_length = (2 * wave.len()).min(8 * rayon::current_num_threads());
            let (next, encoded): (_, Vec<_>) = rayon::join(
                || read(next_length),
                || wave.par_iter().map(|block| Encoded::new(block, words)).collect(),
            );
            for Encoded { mut numbers, unknown } in encoded {
                for (at, word) in unknown {
                    numbers[at] = writer.number(word);
                }
                numbers.into_iter().try_for_each(|number| writer.push(number))?;
            }
            wave = next?;
        }
        writer.finish()
    }

    /// The number of words in the text, repeats included.
    pub fn tokens(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// How often `word` occurs.
    pub fn count(&self, word: &str) -> u64 {
        self.words.get_index_of(word).map_or(0, |number| self.counts[number])
    }

    /// Each distinct word with its count, in the order of first appearance.
    pub fn word_counts(&self) -> impl ExactSizeIterator<Item = (&str, u64)> {
        self.words.iter().map(|word| &**word).zip(self.counts.iter().copied())
    }

    /// Writes the text with a sentence on each line, gzipped if the name ends in `.gz`.
    ///
    /// # Errors
    ///
    /// If a word is empty or holds white space, or the file cannot be written. A file that was
    /// there before is then left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let is_unsavable =
            |word: &&str| !text::is_one_word(word) || word.contains(text::separates_words);
        if let Some(word) = self.words.iter().map(|word| &**word).find(is_unsavable) {
            return Err(Error::UnsavableWord { word: word.into() });
        }
        file::save(path.as_ref(), |out| {
            let (mut numbers, mut gap) = (Vec::new(), "");
            for chunk in 0..self.chunks() {
                self.read_chunk(chunk, &mut numbers).map_err(std::io::Error::other)?;
                for &number in &numbers {
                    gap = match self.words.get_index(number as usize) {
                        Some(word) => write!(out, "{gap}{word}").map(|()| " ")?,
                        None => writeln!(out).map(|()| "")?,
                    };
                }
            }
            Ok(())
        })
    }

    pub(crate) fn chunks(&self) -> usize {
        self.chunks.len()
    }

    pub(crate) fn chunk_lengths(&self) -> Vec<u64> {
        self.chunks.iter().map(|run| run.end - run.start).collect()
    }

    /// Sets `numbers` to a chunk: positions in [`word_counts`](Self::word_counts), and
    /// [`SENTENCE_END`]s.
    pub(crate) fn read_chunk(&self, chunk: usize, numbers: &mut Vec<u32>) -> Result<()> {
        numbers.clear();
        self.numbers.read(&self.chunks[chunk], numbers)
    }
}

impl fmt::Debug for Corpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Corpus")
            .field("tokens", &self.tokens())
            .field("distinct", &self.words.len())
            .finish_non_exhaustive()
    }
}

/// A block as numbers, with gaps for the words that have none yet.
struct Encoded<'a> {
    numbers: Vec<u32>,
    unknown: Vec<(usize, &'a str)>,
}

impl<'a> Encoded<'a> {
    fn new(block: &'a str, writer: &Writer) -> Self {
        let mut words = Vec::with_capacity(block.len() / 4);
        text::split(block, |word| words.push(word));
        // A loop of its own lets the processor wait for several look-ups at once.
        let mut unknown = Vec::new();
        let numbers = words.into_iter().enumerate().map(|(at, word)| match &block[word.clone()] {
            "" => SENTENCE_END,
            text => writer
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

/// A corpus in the making.
pub(super) struct Writer {
    corpus: Corpus,
    /// The numbers of the short words again, where a look-up follows no pointer.
    short: foldhash::HashMap<ShortKey, u32>,
    pending: Vec<u32>,
    in_sentence: bool,
}

impl Writer {
    pub fn new() -> Self {
        let corpus = Corpus {
            words: Words::default(),
            counts: Vec::new(),
            numbers: Spool::new(),
            chunks: Vec::new(),
        };
        Self { corpus, short: Default::default(), pending: Vec::new(), in_sentence: false }
    }

    /// The word's number, which is a new one if need be.
    fn number(&mut self, word: &str) -> u32 {
        let key = short_key(word.as_bytes(), word.len());
        self.find(word, key).unwrap_or_else(|| {
            let number = self.corpus.words.insert_full(word.into()).0 as u32;
            self.corpus.counts.push(0);
            self.short.extend(key.map(|key| (key, number)));
            number
        })
    }

    #[inline]
    fn find(&self, word: &str, key: Option<ShortKey>) -> Option<u32> {
        match key {
            Some(key) => self.short.get(&key).copied(),
            None => self.corpus.words.get_index_of(word).map(|number| number as u32),
        }
    }

    pub fn push_word(&mut self, word: &str) -> Result<()> {
        let number = self.number(word);
        self.push(number)
    }

    /// Adds a word's number or a [`SENTENCE_END`]. Empty sentences leave no trace.
    #[inline]
    pub fn push(&mut self, number: u32) -> Result<()> {
        let is_word = number != SENTENCE_END;
        if is_word {
            self.corpus.counts[number as usize] += 1;
        } else if !self.in_sentence {
            return Ok(());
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
        let run = self.corpus.numbers.append(&self.pending[..length])?;
        self.corpus.chunks.push(run);
        self.pending.drain(..length);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Corpus> {
        while !self.pending.is_empty() {
            self.cut_chunk()?;
        }
        Ok(self.corpus)
    }
}
