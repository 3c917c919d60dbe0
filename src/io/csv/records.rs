//! Splits text into records, and records into cells.

use std::path::PathBuf;

use csv::{ReaderBuilder, StringRecord};

use crate::error::{Error, Result};
use crate::io::chunks::{Chunk, last_line_end, lines_in};
use crate::io::excerpt;
use crate::kernel;

#[derive(Clone)]
pub(super) struct Dialect {
    pub path: PathBuf,
    pub separator: u8,
    pub newline: u8,
}

/// A record, and where it is in its text.
pub(super) struct Record<'a> {
    fields: &'a StringRecord,
    separator: u8,
    pub line: u64,
    pub start: usize,
    pub end: usize,
}

impl Record<'_> {
    /// The cells, without padding.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let in_runs = self.separator == b' ';
        self.fields.iter().filter(move |field| !(in_runs && field.is_empty())).map(|field| {
            let cell = field.trim();
            // Quotes after padding are not the format's, but mean the same.
            let inside =
                || cell.strip_prefix('"')?.strip_suffix('"').filter(|_| !field.starts_with('"'));
            inside().map_or(cell, str::trim)
        })
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }
}

impl Dialect {
    /// Shows `visit` each record of `text`, which starts on `line`, for as long as it says `true`.
    pub fn for_each(
        &self,
        text: &[u8],
        mut line: u64,
        mut visit: impl FnMut(&Record) -> Result<bool>,
    ) -> Result<()> {
        let mut builder = ReaderBuilder::new();
        let mut reader =
            builder.delimiter(self.separator).has_headers(false).flexible(true).from_reader(text);
        let (mut fields, mut counted, mut end) = (StringRecord::new(), 0, 0);
        let not_text = |line| Error::NotText { path: self.path.clone(), line };
        while reader.read_record(&mut fields).map_err(|_| not_text(line))? {
            let start = end + text[end..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            line += lines_in(&text[counted..start], self.newline);
            (counted, end) = (start, (reader.position().byte() as usize).max(start));
            if !visit(&Record { fields: &fields, separator: self.separator, line, start, end })? {
                break;
            }
        }
        Ok(())
    }

    /// Where the last whole record of a chunk ends.
    ///
    /// The `csv` crate lets a stray quote take in all the rows up to the next one. That is an
    /// error here, told by a cell of several lines whose closing quote does not end it.
    pub fn cut(&self, Chunk { bytes, line }: &Chunk, is_last: bool) -> Result<usize> {
        let is_boundary = |byte: &u8| [self.separator, b'\n', b'\r'].contains(byte);
        if memchr::memchr(b'"', bytes).is_none() {
            return Ok(last_line_end(bytes, self.newline, is_last));
        }
        // One pass finds the quotes and the line ends, of which a search for each would be slower.
        let mut marks = Vec::new();
        kernel::cell_ends(bytes, b'"', &mut marks);
        let (mut marks, mut end) = (marks.into_iter().map(|at| at as usize).peekable(), 0);
        while let Some(open) = marks.next() {
            if bytes[open] != b'"' || !bytes[..open].last().is_none_or(is_boundary) {
                end = if bytes[open] == self.newline { open + 1 } else { end };
                continue;
            }
            let close = loop {
                match marks.find(|&at| bytes[at] == b'"') {
                    Some(at)
                        if marks
                            .next_if(|&next| next == at + 1 && bytes[next] == b'"')
                            .is_some() => {}
                    close => break close,
                }
            };
            let is_sound = |close: usize| {
                bytes[close + 1..]
                    .iter()
                    .find(|&&byte| byte != b' ' || self.separator == b' ')
                    .is_none_or(is_boundary)
                    || memchr::memchr(self.newline, &bytes[open..close]).is_none()
            };
            match close {
                None if !is_last => return Ok(end),
                Some(close) if is_sound(close) => {}
                _ => {
                    let line = line + lines_in(&bytes[..open], self.newline);
                    let cell =
                        bytes[open..].split(|byte| b"\r\n".contains(byte)).next().unwrap_or(&[]);
                    let (path, expected) = (self.path.clone(), "a quoted cell to be closed");
                    return Err(Error::Syntax { path, line, expected, found: excerpt(cell) });
                }
            }
        }
        Ok(if is_last { bytes.len() } else { end })
    }

    pub fn ragged(&self, line: u64, expected: usize, found: usize) -> Error {
        Error::RaggedRow {
            path: self.path.clone(),
            line,
            expected,
            found,
            separator: self.separator.into(),
        }
    }

    /// The error for a `cell` of column `j` that could be read in two ways.
    pub fn ambiguous(&self, line: u64, j: usize, cell: &str, doubt: &'static str) -> Error {
        Error::Ambiguous {
            path: self.path.clone(),
            line,
            column: j + 1,
            cell: excerpt(cell.as_bytes()),
            doubt,
        }
    }
}
