//! Cuts text files into blocks of whole words, and blocks into words.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use crate::error::{Error, Result};
use crate::file;

const BLOCK_BYTES: u64 = 1 << 18;
const MAX_WORD_BYTES: usize = 1 << 20;

/// Files joined end to end carry their byte-order marks in the middle.
pub(super) fn separates_words(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

/// Whether a file that separates words by spaces can hold this one.
pub(super) fn is_one_word(word: &str) -> bool {
    !word.is_empty() && !word.contains(|c: char| c.is_ascii_whitespace() || c == '\0')
}

/// Calls `visit` with the place of each word in a block, and an empty place for each line end.
#[inline]
pub(super) fn split(block: &str, mut visit: impl FnMut(Range<usize>)) {
    let mut start = 0;
    for (first, bytes) in (0..).step_by(64).zip(block.as_bytes().chunks(64)) {
        // Marking bytes first spares a branch on each, which no processor could predict.
        let mut marks = mark_candidates(bytes);
        while marks != 0 {
            let at = first + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            let Some(character) = block[at..].chars().next().filter(|&c| separates_words(c)) else {
                continue;
            };
            if start < at {
                visit(start..at);
            }
            if matches!(character, '\n' | '\r') {
                visit(at..at);
            }
            start = at + character.len_utf8();
        }
    }
}

/// A bit for each of up to 64 bytes that may start a separator: ASCII up to the space, and the
/// first bytes of the ranges in which Unicode has white space or the byte-order mark.
#[inline]
fn mark_candidates(bytes: &[u8]) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(bytes) {
        *flag = u8::from(matches!(byte, 0..=b' ' | 0xc2 | 0xe1..=0xe3 | 0xef));
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather =
        |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |marks, flags| marks << 8 | gather(flags))
}

/// The text of one file in blocks that end between words, however long its lines are. The last
/// block ends in a line end.
pub(super) struct Blocks<'a> {
    path: &'a Path,
    reader: Option<Box<dyn Read + Send>>,
    /// What has been read but not handed out, and the line on which it starts.
    rest: Vec<u8>,
    line: u64,
    finished: bool,
}

impl<'a> Blocks<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, reader: None, rest: Vec::new(), line: 1, finished: false }
    }

    fn read_block(&mut self) -> Result<String> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            closed => closed.insert(Box::new(file::open(self.path)?)),
        };
        let read = reader.take(BLOCK_BYTES).read_to_end(&mut self.rest);
        if (read.map_err(file::at(self.path))? as u64) < BLOCK_BYTES {
            self.finished = true;
            self.rest.push(b'\n');
        }
        let text = self.decode()?;
        let block = text.trim_end_matches(|c| !separates_words(c)).to_owned();
        self.line += count_lines(block.as_bytes());
        self.rest.drain(..block.len());
        if self.rest.len() > MAX_WORD_BYTES {
            let (path, line) = (self.path.to_owned(), self.line);
            return Err(Error::LongWord { path, line, limit: MAX_WORD_BYTES });
        }
        Ok(block)
    }

    /// All that has been read, but for a character that the read cut in two.
    fn decode(&self) -> Result<&str> {
        let not_text = |at: usize| Error::NotText {
            path: self.path.to_owned(),
            line: self.line + count_lines(&self.rest[..at]),
        };
        let text = match str::from_utf8(&self.rest) {
            Err(cut) if cut.error_len().is_none() => {
                str::from_utf8(&self.rest[..cut.valid_up_to()])
            }
            whole => whole,
        };
        let text = text.map_err(|error| not_text(error.valid_up_to()))?;
        text.find('\0').map_or(Ok(text), |at| Err(not_text(at)))
    }
}

impl Iterator for Blocks<'_> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.finished).then(|| self.read_block())
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u64
}
