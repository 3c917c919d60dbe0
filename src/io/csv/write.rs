//! Writes a table as CSV.

use std::borrow::Cow;
use std::path::Path;

use super::numerals;
use crate::error::Result;
use crate::file;
use crate::matrix::Pass;
use crate::table::{Features, Table};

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
        file::save(path.as_ref(), |out| {
            let (mut out, mut digits) = (csv::Writer::from_writer(out), ryu::Buffer::new());
            let mut written =
                out.write_record(self.names().iter().map(|name| inert(name).into_owned()));
            let mut write_row = |row: &[f64]| {
                for (j, &x) in row.iter().enumerate() {
                    match self.schema.categories(j) {
                        None if !x.is_nan() => {
                            out.write_field(digits.format(x).trim_end_matches(".0"))?
                        }
                        _ => out.write_field(&*inert(&self.schema.text(j, x)))?,
                    }
                }
                out.write_record(None::<&str>)
            };
            Pass::new(&x, 1).block_rows(8).for_each(|block| {
                if written.is_ok() && width > 0 {
                    written = block.to_dense().chunks(width).try_for_each(&mut write_row);
                }
            });
            written?;
            out.flush()
        })
    }
}

fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && numerals::parse(text, b'.').is_none();
    if is_formula { format!("'{text}").into() } else { text.into() }
}
