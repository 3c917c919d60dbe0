//! Writes a table as CSV.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::path::Path;

use csv::{ByteRecord, Writer};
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
        let lines = |&first: &usize| self.lines(&x, first..rows.min(first + run));
        file::save(path.as_ref(), |out| {
            let mut header = Writer::from_writer(Vec::new());
            header.write_record(self.names().iter().map(|name| inert(name).into_owned()))?;
            out.write_all(&finish(header)?)?;
            let firsts = Vec::from_iter((0..rows).step_by(run));
            let mut write = |texts: Vec<io::Result<Vec<u8>>>| {
                texts.into_iter().try_for_each(|text| out.write_all(&text?))
            };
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

    fn lines(&self, x: &Matrix, rows: Range<usize>) -> io::Result<Vec<u8>> {
        let values = x.dense_rows(None, &Vec::from_iter(rows));
        let mut out = Writer::from_writer(Vec::with_capacity(20 * values.len()));
        let (mut record, mut digits) = (ByteRecord::new(), zmij::Buffer::new());
        for row in values.rows() {
            record.clear();
            for (j, &x) in row.iter().enumerate() {
                match self.schema.categories(j) {
                    None if !x.is_nan() => {
                        let number = digits.format(x).as_bytes();
                        record.push_field(number.strip_suffix(b".0").unwrap_or(number));
                    }
                    _ => record.push_field(inert(&self.schema.text(j, x)).as_bytes()),
                }
            }
            out.write_byte_record(&record)?;
        }
        finish(out)
    }
}

fn finish(writer: Writer<Vec<u8>>) -> io::Result<Vec<u8>> {
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && numerals::parse(text, b'.').is_none();
    if is_formula { format!("'{text}").into() } else { text.into() }
}
