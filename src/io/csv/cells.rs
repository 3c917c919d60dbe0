//! Turns a chunk of records into numbers and categories.

use indexmap::IndexMap;

use super::recent::Recent;
use super::records::{Dialect, Record};
use super::{Csv, numerals};
use crate::error::Result;
use crate::io::chunks::{Chunk, Chunks};
use crate::io::decimal::leading_number;
use crate::kernel;

pub(super) const MARK_DOUBT: &str =
    "may have a decimal mark or a mark between thousands; state the decimal mark";

/// Whether a cell that is a number under either mark leaves a doubt. Points are decimal wherever
/// commas are not hinted at.
pub(super) fn is_doubtful(cell: &str, dialect: &Dialect) -> bool {
    cell.contains(',') || dialect.separator == b';'
}

/// How a column's cells are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Numbers,
    Text,
    /// As text, until all of it has been seen.
    Undecided,
}

/// All that is needed to parse any chunk of a file.
pub(super) struct Reading {
    pub dialect: Dialect,
    pub merges_spellings: bool,
    pub names: Vec<String>,
    pub roles: Vec<Role>,
    /// Unknown if the first rows have only whole numbers.
    mark: Option<u8>,
    markers: Vec<String>,
    /// The mark with which a cell that starts as a number needs no second look, if there is one.
    plain_mark: Option<u8>,
}

/// The first line on which a word stands, and how often it does.
#[derive(Clone, Copy)]
pub(super) struct Sightings {
    pub line: u64,
    pub count: usize,
}

pub(super) type Words = IndexMap<Box<str>, Sightings, foldhash::fast::RandomState>;

/// A parsed chunk. Text is its place among the chunk's own words.
#[derive(Default)]
pub(super) struct Part {
    pub values: Vec<f64>,
    /// For each column, or empty if none has a word. A column of numbers keeps only its first.
    pub words: Vec<Words>,
    /// Where each cell ends, and its value if that was quick to find.
    cells: (Vec<u32>, Vec<f64>),
    recent: Recent,
}

/// A cell without its quotes and padding, unless it holds other quotes.
fn plain_cell(cell: &str) -> Option<&str> {
    let cell = match cell.strip_prefix('"') {
        Some(quoted) => quoted.strip_suffix('"').filter(|cell| !cell.contains('"'))?,
        None => cell,
    };
    Some(cell.trim()).filter(|cell| !cell.starts_with('"'))
}

impl Reading {
    pub fn new(
        dialect: Dialect,
        names: Vec<String>,
        roles: Vec<Role>,
        mark: Option<u8>,
        options: &Csv,
    ) -> Self {
        let (markers, merges_spellings) = (options.markers(), options.merges_spellings);
        let has_numeric_marker =
            markers.iter().any(|marker| marker.contains(|c: char| c.is_ascii_digit()));
        // Text has no zero byte, so as a mark it admits whole numbers only.
        let plain_mark = mark.unwrap_or(if dialect.separator == b';' { 0 } else { b'.' });
        let plain_mark =
            Some(plain_mark).filter(|&mark| !has_numeric_marker && mark != dialect.separator);
        Self { dialect, merges_spellings, names, roles, mark, markers, plain_mark }
    }

    pub fn parse_all(
        &self,
        chunks: &mut Chunks,
        take: impl FnMut(&mut [Part], f64) -> Result<()> + Send,
    ) -> Result<()> {
        let cut = |chunk: &Chunk, is_last| self.dialect.cut(chunk, is_last);
        chunks.parse_all(&cut, |text, line, part| self.parse(text, line, part), take)
    }

    fn parse(&self, text: &str, first: u64, part: &mut Part) -> Result<()> {
        part.values.clear();
        part.words.clear();
        part.recent.clear();
        let (mut start, mut line) = (0, first);
        if let Some(mark) = self.plain_mark {
            let (mut ends, mut numbers) = std::mem::take(&mut part.cells);
            kernel::cell_ends(text.as_bytes(), self.dialect.separator, &mut ends);
            kernel::short_decimals(text.as_bytes(), &ends, mark, &mut numbers);
            let mut cells = ends.iter().zip(&numbers).map(|(&end, &number)| (end as usize, number));
            while let Some(next) = self.take_plain_row((text, start), &mut cells, line, part) {
                (start, line) = (next, line + 1);
            }
            part.cells = (ends, numbers);
        }
        part.values.truncate((line - first) as usize * self.roles.len());
        if start == text.len() {
            return Ok(());
        }
        self.dialect.for_each(&text.as_bytes()[start..], line, |record| {
            self.take(record, part).map(|()| true)
        })
    }

    /// Takes the row at `start`, and returns where the next starts. At anything unusual, an error
    /// included, it gives up, and the `csv` crate splits the rest of the chunk.
    #[inline]
    fn take_plain_row(
        &self,
        (text, mut start): (&str, usize),
        cells: &mut impl Iterator<Item = (usize, f64)>,
        line: u64,
        part: &mut Part,
    ) -> Option<usize> {
        let (bytes, separator, mark) = (text.as_bytes(), self.dialect.separator, self.plain_mark?);
        let (mut ended_by, mut is_blank) = (separator, true);
        for (j, &role) in self.roles.iter().enumerate() {
            let (mut end, mut number) = cells.next().filter(|_| ended_by == separator)?;
            if role == Role::Numbers && number.is_nan() {
                let whole = leading_number(&bytes[start..], mark)
                    .filter(|&(_, length)| start + length == end);
                number = whole.map_or(number, |(number, _)| number);
            }
            if role == Role::Numbers && !number.is_nan() {
                part.values.push(number);
                is_blank = false;
            } else {
                if bytes[start] == b'"' {
                    while bytes[end] == separator && (end == start + 1 || bytes[end - 1] != b'"') {
                        end = cells.next()?.0;
                    }
                }
                let key =
                    Recent::key(&bytes[start..], end - start, j).filter(|_| role != Role::Numbers);
                let value = match key.and_then(|key| part.recent.get(key)) {
                    Some(place) => {
                        part.words[j][place].count += 1;
                        is_blank = false;
                        place as f64
                    }
                    None => {
                        let cell = plain_cell(&text[start..end])
                            .filter(|cell| separator != b' ' || !cell.is_empty())?;
                        let value = self.value(cell, (line, j), &mut part.words).ok()?;
                        key.filter(|_| !value.is_nan())
                            .into_iter()
                            .for_each(|key| part.recent.set(key, value as usize));
                        is_blank &= cell.is_empty();
                        value
                    }
                };
                part.values.push(value);
            }
            (start, ended_by) = (end + 1, bytes[end]);
        }
        match bytes[start - 1..] {
            _ if is_blank => None,
            [b'\r', b'\n', ..] => cells.next().map(|(end, _)| end + 1),
            _ => (ended_by == self.dialect.newline).then_some(start),
        }
    }

    fn take(&self, record: &Record, part: &mut Part) -> Result<()> {
        if record.is_blank() {
            return Ok(());
        }
        let (width, mut found) = (self.roles.len(), 0);
        for (j, cell) in record.cells().enumerate() {
            if j < width {
                let value = self.value(cell, (record.line, j), &mut part.words)?;
                part.values.push(value);
            }
            // Separators may trail.
            found = if j < width || !cell.is_empty() { j + 1 } else { found };
        }
        if found == width { Ok(()) } else { Err(self.dialect.ragged(record.line, width, found)) }
    }

    fn value(&self, cell: &str, (line, j): (u64, usize), words: &mut Vec<Words>) -> Result<f64> {
        let is_numeric = self.roles[j] == Role::Numbers;
        if !is_numeric
            && let Some((place, _, seen)) =
                words.get_mut(j).and_then(|words| words.get_full_mut(cell))
        {
            seen.count += 1;
            return Ok(place as f64);
        }
        if cell.is_empty() || self.markers.iter().any(|marker| marker == cell) {
            return Ok(f64::NAN);
        }
        if self.mark.is_none()
            && self.roles[j] != Role::Text
            && cell.contains(['.', ','])
            && is_doubtful(cell, &self.dialect)
            && numerals::parse(cell, b',').is_some()
        {
            return Err(self.dialect.ambiguous(line, j, cell, MARK_DOUBT));
        }
        if is_numeric && let Some(number) = self.number(cell) {
            return Ok(number);
        }
        words.resize_with(self.roles.len(), Words::default);
        if !is_numeric || words[j].is_empty() {
            words[j].insert(cell.into(), Sightings { line, count: 0 });
        }
        let place = words[j].len() - 1;
        words[j][place].count += 1;
        Ok(if is_numeric { f64::NAN } else { place as f64 })
    }

    pub fn number(&self, cell: &str) -> Option<f64> {
        numerals::parse(cell, self.mark.unwrap_or(b'.'))
    }
}
