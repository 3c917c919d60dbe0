//! Reads a text file line by line, and says where it goes wrong.

use std::io::{BufRead, Read};
use std::path::Path;

use crate::error::{Error, Result};
use crate::file;

/// Far above a row of 10,000 numbers, and low enough to refuse a wrong file quickly.
const MAX_LINE_BYTES: u64 = 1 << 20;

pub(super) struct Lines<'a, R> {
    pub path: &'a Path,
    pub reader: R,
    /// The number of the current line, from 1, and the bytes read so far.
    pub number: u64,
    pub offset: u64,
    text: String,
}

impl<'a, R: BufRead> Lines<'a, R> {
    pub fn new(path: &'a Path, reader: R) -> Self {
        Self { path, reader, number: 0, offset: 0, text: String::new() }
    }

    /// Moves to the next line that is not blank, and says whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            let mut bytes = std::mem::take(&mut self.text).into_bytes();
            bytes.clear();
            let read = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
            let length = read.map_err(file::at(self.path))? as u64;
            if length == 0 {
                return Ok(false);
            }
            self.number += 1;
            self.offset += length;
            if length == MAX_LINE_BYTES {
                return Err(
                    self.expected("a line of under a megabyte", &String::from_utf8_lossy(&bytes))
                );
            }
            let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
            self.text = text
                .ok_or_else(|| Error::NotText { path: self.path.to_owned(), line: self.number })?;
            if self.text().contains('\r') {
                return Err(self.expected("a line feed after each carriage return", self.text()));
            }
            if !self.text().is_empty() {
                return Ok(true);
            }
        }
    }

    /// The current line. Other white space than ASCII's can be a word in a file of vectors.
    pub fn text(&self) -> &str {
        self.text.trim_ascii()
    }

    /// The error for finding `found` on the current line.
    pub fn expected(&self, expected: &'static str, found: &str) -> Error {
        let found = found.chars().take(60).collect();
        Error::Syntax { path: self.path.to_owned(), line: self.number.max(1), expected, found }
    }
}

/// A field's value, if it is a finite number.
pub(super) fn finite<F: crate::Float + std::str::FromStr>(field: &str) -> Option<F> {
    field.parse().ok().filter(|value: &F| value.is_finite())
}
