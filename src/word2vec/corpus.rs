//! Text, read once and kept as word numbers.

use std::fmt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::encoding::{Encoded, Writer};
use super::text::{self, Blocks};
use crate::error::{Error, Result};
use crate::file::{self, Run, Spool};

/// Distinct words, numbered in the order of their insertion.
pub(crate) type Words = indexmap::IndexSet<Box<str>, foldhash::fast::RandomState>;

/// Stands after each sentence among the word numbers.
pub(crate) const SENTENCE_END: u32 = u32::MAX;

/// Sentences of words, ready to train on.
///
/// The text is read once and kept as four bytes a word: in memory up to 16 MB, and beyond that in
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
    pub(super) words: Words,
    pub(super) counts: Vec<u64>,
    pub(super) numbers: Spool<u32>,
    pub(super) chunks: Vec<Run>,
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
            writer.end_sentence()?;
        }
        writer.finish()
    }

    /// Threads look up the words of one wave of blocks while the last wave is stored and the next
    /// is read. New words are numbered between waves, in the order of the text, so no number
    /// depends on the threads.
    fn from_paths(paths: &[PathBuf]) -> Result<Self> {
        let mut blocks = paths.iter().flat_map(|path| Blocks::new(path));
        let mut read = |count| blocks.by_ref().take(count).collect::<Result<Vec<_>>>();
        let Writer { mut dictionary, mut store } = Writer::new();
        let (mut wave, mut numbered) = (read(1)?, Vec::<Vec<u32>>::new());
        while !(wave.is_empty() && numbered.is_empty()) {
            // Waves start small, because at first every word is new.
            let next_length = (2 * wave.len()).min(4 * rayon::current_num_threads());
            let store_and_read = || {
                numbered.drain(..).flatten().try_for_each(|number| store.push(number))?;
                read(next_length)
            };
            let encode = || wave.par_iter().map(|block| Encoded::new(block, &dictionary)).collect();
            let (next, encoded): (_, Vec<_>) = rayon::join(store_and_read, encode);
            for Encoded { mut numbers, unknown } in encoded {
                unknown.into_iter().for_each(|(at, word)| numbers[at] = dictionary.number(word));
                numbered.push(numbers);
            }
            wave = next?;
        }
        Writer { dictionary, store }.finish()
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
