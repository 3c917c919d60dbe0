//! The sparse text format of LIBSVM and SVMlight.

use std::path::Path;

use ndarray::Array1;
use sprs::CsMat;

use super::batches::Handover;
use super::chunks::{Chunk, Chunks, last_line_end};
use super::decimal::leading_number;
use super::excerpt;
use crate::error::{Error, Result};
use crate::kernel;

/// A fit needs several numbers a column, so a slip of the finger must not ask for billions.
const WIDEST_UNSTATED: usize = 1 << 27;

/// Reads lines of `target index:value index:value …` into a CSR matrix and its targets.
///
/// ```no_run
/// use tercet::prelude::*;
///
/// let (x, y) = Libsvm::new().read("train.txt")?;
/// let (test_x, test_y) = Libsvm::new().width(x.cols()).read("test.txt")?;
/// let fit = LogisticRegression::new().fit(&x, &y.mapv(|y| y > 0.0))?;
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// Indices may come in any order. `qid:` entries, blank lines and all after a `#` are passed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Libsvm {
    width: Option<usize>,
    zero_based: bool,
}

/// Rows in compressed form, without the 0 at which the first starts.
#[derive(Default)]
struct Rows {
    ends: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
    targets: Vec<f64>,
    width: usize,
}

impl Rows {
    /// Adds `parts`. The first ones make room for `growth` times their size.
    fn add(&mut self, parts: &[Rows], growth: f64) {
        if self.targets.is_empty() {
            let entries = parts.iter().map(|part| part.values.len()).sum::<usize>();
            let expected = (entries as f64 * growth) as usize;
            (self.columns, self.values) = (kernel::room_for(expected), kernel::room_for(expected));
        }
        for part in parts {
            self.ends.extend(part.ends.iter().map(|end| self.values.len() + end));
            self.targets.extend_from_slice(&part.targets);
            self.columns.extend_from_slice(&part.columns);
            self.values.extend_from_slice(&part.values);
            self.width = self.width.max(part.width);
        }
    }
}

/// What was expected, and the text from where it was not found.
type Complaint<'a> = (&'static str, &'a [u8]);

impl Libsvm {
    /// Indices count from 1, and the matrix is as wide as the largest.
    pub fn new() -> Self {
        Self::default()
    }

    /// States the number of columns, so that a training and a test file agree. A larger index is
    /// then an error.
    pub fn width(self, width: usize) -> Self {
        Self { width: Some(width), ..self }
    }

    /// Indices count from 0.
    pub fn zero_based(self) -> Self {
        Self { zero_based: true, ..self }
    }

    /// Reads a file, on all threads.
    ///
    /// # Errors
    /// If it cannot be read or has no rows, or a line is malformed, which the error names.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<(CsMat<f64>, Array1<f64>)> {
        let (path, mut all) = (path.as_ref(), Rows::default());
        self.parse_file(path, |parts, growth| {
            all.add(parts, growth);
            Ok(())
        })?;
        if all.targets.is_empty() {
            return Err(Error::NoRows { path: path.into() });
        }
        Ok(self.assemble(all))
    }

    /// Hands `take` the rows in order, a few megabytes at a time, while the next are parsed.
    ///
    /// # Errors
    /// Those of [`read`](Self::read), after any earlier batches; that of `take`, within
    /// [`Error::InBatch`]; and if no [`width`](Self::width) is stated, since batches could differ in it.
    pub fn read_batches(
        &self,
        path: impl AsRef<Path>,
        mut take: impl FnMut(CsMat<f64>, Array1<f64>) -> Result<()> + Send,
    ) -> Result<()> {
        if self.width.is_none() {
            return Err(Error::Undefined {
                what: "the width of a batch",
                when: "`Libsvm::width` does not state it",
            });
        }
        let mut handover = Handover::default();
        self.parse_file(path.as_ref(), |parts, _| {
            let mut rows = Rows::default();
            rows.add(parts, 1.0);
            let (x, y) = self.assemble(rows);
            handover.hand(y.len(), || take(x, y))
        })?;
        handover.finish(path.as_ref())
    }

    fn parse_file(
        &self,
        path: &Path,
        take: impl FnMut(&mut [Rows], f64) -> Result<()> + Send,
    ) -> Result<()> {
        let mut chunks = Chunks::open(path)?;
        let newline = chunks.newline;
        let cut = |chunk: &Chunk, is_last| Ok(last_line_end(&chunk.bytes, newline, is_last));
        chunks.parse_all(
            &cut,
            |text, line, rows| self.parse((text.as_bytes(), line), (path, newline), rows),
            take,
        )
    }

    fn assemble(&self, mut rows: Rows) -> (CsMat<f64>, Array1<f64>) {
        let shape = (rows.targets.len(), self.width.unwrap_or(rows.width));
        rows.ends.insert(0, 0);
        rows.columns.shrink_to_fit();
        rows.values.shrink_to_fit();
        (CsMat::new(shape, rows.ends, rows.columns, rows.values), rows.targets.into())
    }

    fn parse(
        &self,
        (text, first): (&[u8], u64),
        (path, newline): (&Path, u8),
        rows: &mut Rows,
    ) -> Result<()> {
        rows.ends.clear();
        rows.columns.clear();
        rows.values.clear();
        rows.targets.clear();
        rows.width = 0;
        let mut start = 0;
        for (line, end) in (first..).zip(memchr::memchr_iter(newline, text).chain([text.len()])) {
            self.parse_line(&text[start..end], rows).map_err(|(expected, text)| {
                let found = excerpt(text.split(u8::is_ascii_whitespace).next().unwrap_or(text));
                Error::Syntax { path: path.to_owned(), line, expected, found }
            })?;
            start = end + 1;
        }
        Ok(())
    }

    fn parse_line<'a>(&self, line: &'a [u8], rows: &mut Rows) -> Result<(), Complaint<'a>> {
        let is_over = |text: &[u8]| matches!(text.first(), None | Some(b'#'));
        let whole = line.trim_ascii_start();
        if is_over(whole) {
            return Ok(());
        }
        let (target, mut text) = number(whole).ok_or(("one number as the target", whole))?;
        let (first, mut is_sorted, mut least) = (rows.columns.len(), true, 0);
        let limit = self.width.unwrap_or(WIDEST_UNSTATED);
        while !is_over(text) {
            let Some((index, (value, rest))) =
                index(text).and_then(|(index, rest)| Some((index, number(rest)?)))
            else {
                text = text
                    .strip_prefix(b"qid:")
                    .and_then(number)
                    .ok_or(("index:value, with a finite value", text))?
                    .1;
                continue;
            };
            let column = index.wrapping_sub(usize::from(!self.zero_based));
            if column >= limit {
                return Err((self.expected_index(index), text));
            }
            (is_sorted, least) = (is_sorted && column >= least, column + 1);
            rows.columns.push(column);
            rows.values.push(value);
            text = rest;
        }
        if !is_sorted && !sort(&mut rows.columns[first..], &mut rows.values[first..]) {
            return Err(("each index once in the row that starts", whole));
        }
        rows.width =
            rows.columns[first..].last().map_or(rows.width, |last| rows.width.max(last + 1));
        rows.targets.push(target);
        rows.ends.push(rows.columns.len());
        Ok(())
    }

    fn expected_index(&self, found: usize) -> &'static str {
        match self.width {
            _ if found == 0 && !self.zero_based => "an index from 1, unless read with `zero_based`",
            Some(_) => "an index within the stated width",
            None => "an index up to 134,217,728, unless the width is stated",
        }
    }
}

/// The digits before a colon, and the text after it.
#[inline]
fn index(text: &[u8]) -> Option<(usize, &[u8])> {
    let mut index = 0_usize;
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => {
                index = index.saturating_mul(10).saturating_add(usize::from(byte - b'0'))
            }
            b':' if at > 0 => return Some((index, &text[at + 1..])),
            _ => break,
        }
    }
    None
}

/// The finite number that is the first word of `text`, and the words after it.
#[inline]
fn number(text: &[u8]) -> Option<(f64, &[u8])> {
    let (value, length) = leading_number(text, b'.')?;
    let rest = &text[length..];
    let is_whole = rest.first().is_none_or(|&next| next.is_ascii_whitespace() || next == b'#');
    is_whole.then(|| (value, rest.trim_ascii_start()))
}

/// Sorts a row by column, and says whether no column comes twice.
fn sort(columns: &mut [usize], values: &mut [f64]) -> bool {
    let mut entries: Vec<_> = columns.iter().copied().zip(values.iter().copied()).collect();
    entries.sort_unstable_by_key(|&(column, _)| column);
    for (at, entry) in entries.into_iter().enumerate() {
        (columns[at], values[at]) = entry;
    }
    columns.is_sorted_by(|a, b| a < b)
}
