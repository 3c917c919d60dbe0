//! Writes a table as CSV.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::numerals;
use crate::error::Result;
use crate::file;
use crate::matrix::Matrix;
use crate::table::{Features, Table};

/// The cells that one thread turns into text at a time.
const RUN: usize = 1 << 13;

impl Table {
    /// Writes the table as CSV, gzipped if the name ends in `.gz`. Numbers read back exactly, and a
    /// missing value is `NA`.
    ///
    /// Text that a spreadsheet would run as a formula gets a `'` in front.
    ///
    /// # Errors
    /// If a column is [mixed](crate::table::Kind::Mixed), or writing fails. A file that was there
    /// before is then left as it was.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        self.schema.require_settled()?;
        let (x, width) = (self.table_view().matrix, self.schema.width());
        let (run, rows) = (RUN.div_ceil(width.max(1)), if width > 0 { x.rows() } else { 0 });
        file::save(path.as_ref(), |out| {
            let words = (0..width).map(|j| self.schema.categories(j).map(cells).transpose());
            let words = words.collect::<io::Result<Vec<_>>>()?;
            let lines = |&first: &usize| lines(&x, first..rows.min(first + run), &words);
            out.write_all(&cells(&self.names())?.join(&b','))?;
            out.write_all(b"\n")?;
            let firsts = Vec::from_iter((0..rows).step_by(run));
            let mut write =
                |texts: Vec<Vec<u8>>| texts.into_iter().try_for_each(|text| out.write_all(&text));
            // One round is written while the next is made.
            let mut ready = Vec::from_iter(firsts.iter().take(1).map(lines));
            for round in firsts[ready.len()..].chunks(16 * rayon::current_num_threads()) {
                let (written, next) =
                    rayon::join(|| write(ready), || round.par_iter().map(lines).collect());
                ready = written.map(|()| next)?;
            }
            write(ready)
        })
    }
}

/// Some rows as text, given the cell of each word of each column that has words.
fn lines(x: &Matrix, rows: Range<usize>, words: &[Option<Vec<Vec<u8>>>]) -> Vec<u8> {
    let values = x.dense_rows(None, &Vec::from_iter(rows));
    let (mut text, mut digits) = (Vec::with_capacity(24 * values.len()), zmij::Buffer::new());
    for row in values.rows() {
        for (&x, words) in row.iter().zip(words) {
            text.extend_from_slice(match words.as_ref().and_then(|words| words.get(x as usize)) {
                _ if x.is_nan() => b"NA",
                Some(word) => word,
                None => {
                    let number = digits.format(x).as_bytes();
                    number.strip_suffix(b".0").unwrap_or(number)
                }
            });
            text.push(b',');
        }
        text.pop();
        text.push(b'\n');
    }
    text
}

/// Each of `texts` as a cell, quoted if need be.
fn cells(texts: &[String]) -> io::Result<Vec<Vec<u8>>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let cell = |text: &String| {
        let start = writer.get_ref().len();
        writer.write_record([&*inert(text)])?;
        writer.flush()?;
        Ok(writer.get_ref()[start..writer.get_ref().len() - 1].to_vec())
    };
    texts.iter().map(cell).collect()
}

fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && numerals::parse(text, b'.').is_none();
    if is_formula { format!("'{text}").into() } else { text.into() }
}
