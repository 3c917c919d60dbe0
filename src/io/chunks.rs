//! Cuts a text file into runs of whole lines, and parses them on all threads.

use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::file;

/// Small under test, so that the unit tests cross many seams.
const CHUNK_BYTES: usize = if cfg!(test) { 64 } else { 1 << 18 };
/// Enough to tell a file's layout from.
const SAMPLE_BYTES: usize = 1 << 18;
const SAMPLE_LINES: usize = 8;
/// Room for a row of several million numbers.
const LONGEST_ROW: usize = 128 << 20;

/// Whole lines of UTF-8.
#[derive(Default)]
pub(super) struct Chunk {
    pub bytes: Vec<u8>,
    /// The number of the first.
    pub line: u64,
}

/// Finds where the last whole row of a chunk ends, which is its end if the file ends there.
pub(super) type Cut<'a> = &'a (dyn Fn(&Chunk, bool) -> Result<usize> + Sync);

pub(super) struct Chunks {
    pub path: PathBuf,
    /// A line feed, or a carriage return in a file that has none.
    pub newline: u8,
    /// The bytes that have gone into chunks.
    consumed: usize,
    reader: Box<dyn Read + Send>,
    /// What has been read and is in no chunk yet.
    rest: Chunk,
    is_at_end: bool,
    /// The buffers of the last round, for the next.
    spare: Vec<Vec<u8>>,
}

impl Chunks {
    pub fn open(path: &Path) -> Result<Self> {
        let mut chunks = Self {
            path: path.to_owned(),
            newline: b'\n',
            consumed: 0,
            reader: Box::new(file::open(path)?),
            rest: Chunk { bytes: Vec::new(), line: 1 },
            is_at_end: false,
            spare: Vec::new(),
        };
        let lines =
            |bytes: &[u8]| memchr::memchr2_iter(b'\n', b'\r', bytes).take(2 * SAMPLE_LINES).count();
        while !chunks.is_at_end
            && chunks.rest.bytes.len() < LONGEST_ROW
            && lines(&chunks.rest.bytes) < 2 * SAMPLE_LINES
        {
            chunks.read_more(SAMPLE_BYTES.max(chunks.rest.bytes.len()))?;
        }
        let count = |byte| memchr::memchr_iter(byte, &chunks.rest.bytes).count();
        if count(b'\r') > 2 * count(b'\n') + 1 || count(b'\n') == 0 {
            chunks.newline = b'\r';
        }
        Ok(chunks)
    }

    /// The whole lines that have been read ahead.
    pub fn sample(&self) -> Result<&[u8]> {
        let sample = &self.rest.bytes[..self.last_line_end(&self.rest, self.is_at_end)];
        as_text(sample, self.rest.line, (&self.path, self.newline)).map(str::as_bytes)
    }

    /// Passes over the start of the sample.
    pub fn skip(&mut self, length: usize) {
        self.rest.line += lines_in(&self.rest.bytes[..length], self.newline);
        self.rest.bytes.drain(..length);
    }

    /// The number of the sample's first line.
    pub fn line(&self) -> u64 {
        self.rest.line
    }

    pub fn skip_lines(&mut self, lines: usize) -> Result<()> {
        let mut left = lines;
        while left > 0 && !(self.is_at_end && self.rest.bytes.is_empty()) {
            let ends = memchr::memchr_iter(self.newline, &self.rest.bytes).take(left);
            let (found, end) = ends.fold((0, 0), |(found, _), at| (found + 1, at + 1));
            left -= found;
            self.skip(if left == 0 { end } else { self.rest.bytes.len() });
            self.read_more(SAMPLE_BYTES)?;
        }
        Ok(())
    }

    fn last_line_end(&self, chunk: &Chunk, is_last: bool) -> usize {
        last_line_end(&chunk.bytes, self.newline, is_last)
    }

    /// Has `parse` turn each chunk and the number of its first line into a part, and shows `take`
    /// the parts in order, a few at a time, with how many times all so far the whole file is.
    ///
    /// One round is taken while the next is parsed. Parts are used again, which spares the faults of
    /// fresh pages.
    pub fn parse_all<T: Default + Send>(
        &mut self,
        cut: Cut,
        parse: impl Fn(&str, u64, &mut T) -> Result<()> + Sync,
        mut take: impl FnMut(&mut [T], f64) -> Result<()> + Send,
    ) -> Result<()> {
        let (mut ready, mut next) = (Vec::new(), Vec::new());
        let mut count = self.parse_round(cut, &mut ready, &parse)?;
        while !(self.is_at_end && self.rest.bytes.is_empty()) {
            let growth = self.growth();
            let (parsed, taken) = rayon::join(
                || self.parse_round(cut, &mut next, &parse),
                || take(&mut ready[..count], growth),
            );
            count = taken.and(parsed)?;
            std::mem::swap(&mut ready, &mut next);
        }
        take(&mut ready[..count], 1.0)
    }

    /// Parses a few chunks, one into each of `outputs`, and counts them.
    fn parse_round<T: Default + Send>(
        &mut self,
        cut: Cut,
        outputs: &mut Vec<T>,
        parse: &(impl Fn(&str, u64, &mut T) -> Result<()> + Sync),
    ) -> Result<usize> {
        let most = 12 * rayon::current_num_threads();
        outputs.resize_with(most, T::default);
        let (path, newline) = (self.path.clone(), self.newline);
        let parse = |(index, (chunk, output)): (usize, (Result<Chunk>, &mut T))| {
            let parsed = chunk.and_then(|chunk| {
                let text = as_text(&chunk.bytes, chunk.line, (&path, newline))?;
                parse(text, chunk.line, output).map(|()| chunk.bytes)
            });
            (index, parsed)
        };
        let is_small = self.is_at_end && self.rest.bytes.len() <= CHUNK_BYTES;
        let mut has_failed = false;
        let next = || {
            let chunk = if has_failed { None } else { self.next(cut).transpose() };
            has_failed = !matches!(chunk, Some(Ok(_)));
            chunk
        };
        // Each thread reads a chunk in turn and parses it while it is in its cache.
        let jobs = std::iter::from_fn(next).take(most).zip(outputs.iter_mut()).enumerate();
        let mut results: Vec<_> = match is_small {
            true => jobs.map(parse).collect(),
            false => jobs.par_bridge().map(parse).collect(),
        };
        results.sort_by_key(|&(index, _)| index);
        let count = results.len();
        self.spare = results.into_iter().map(|(_, bytes)| bytes).collect::<Result<_>>()?;
        Ok(count)
    }

    fn next(&mut self, cut: Cut) -> Result<Option<Chunk>> {
        self.read_more(CHUNK_BYTES.saturating_sub(self.rest.bytes.len()))?;
        let end = loop {
            match cut(&self.rest, self.is_at_end)? {
                0 if self.is_at_end => return Ok(None),
                0 if self.rest.bytes.len() >= LONGEST_ROW => {
                    let (path, line, found) =
                        (self.path.clone(), self.rest.line, super::excerpt(&self.rest.bytes));
                    return Err(Error::Syntax {
                        path,
                        line,
                        expected: "a row that ends within 128 MB",
                        found,
                    });
                }
                0 => self.read_more(self.rest.bytes.len())?,
                end => break end,
            }
        };
        let mut bytes = self.spare.pop().unwrap_or_default();
        bytes.clear();
        bytes.extend_from_slice(&self.rest.bytes[end..]);
        let line = self.rest.line + lines_in(&self.rest.bytes[..end], self.newline);
        let mut chunk = std::mem::replace(&mut self.rest, Chunk { bytes, line });
        chunk.bytes.truncate(end);
        self.consumed += end;
        Ok(Some(chunk))
    }

    fn read_more(&mut self, length: usize) -> Result<()> {
        if !self.is_at_end {
            self.rest.bytes.reserve(length);
            let read = self.reader.by_ref().take(length as u64).read_to_end(&mut self.rest.bytes);
            self.is_at_end = read.map_err(file::at(&self.path))? < length;
        }
        Ok(())
    }

    /// How many times what has been consumed the whole file is, with a margin.
    fn growth(&self) -> f64 {
        (1.02 * file::length(&self.path) as f64 / self.consumed.max(1) as f64).max(1.0)
    }
}

pub(super) fn last_line_end(bytes: &[u8], newline: u8, is_last: bool) -> usize {
    if is_last { bytes.len() } else { memchr::memrchr(newline, bytes).map_or(0, |at| at + 1) }
}

pub(super) fn lines_in(bytes: &[u8], newline: u8) -> u64 {
    memchr::memchr_iter(newline, bytes).count() as u64
}

fn as_text<'a>(bytes: &'a [u8], first_line: u64, (path, newline): (&Path, u8)) -> Result<&'a str> {
    let text = memchr::memchr(0, bytes)
        .map_or_else(|| str::from_utf8(bytes).map_err(|error| error.valid_up_to()), Err);
    text.map_err(|at| Error::NotText {
        path: path.to_owned(),
        line: first_line + lines_in(&bytes[..at], newline),
    })
}
