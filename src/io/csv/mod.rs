//! Tables in text: CSV, TSV and their relatives.

mod assembly;
mod cells;
mod layout;
mod numerals;
mod recent;
mod records;
mod write;

use std::path::Path;

use self::assembly::Assembly;
use self::cells::{Reading, Role};
use super::batches::Handover;
use super::chunks::Chunks;
use crate::error::{Error, Result, require};
use crate::table::{Column, Kind, Table};

const MISSING: [&str; 14] = [
    "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "Null", "\\N",
    "?",
];

/// Reads a [`Table`] from delimited text, as people and programs save it.
///
/// It finds the separator, the decimal mark, the header below any title, and whether each column is
/// numbers or text. What is ambiguous is an error that names the line and the column, and a setter
/// here settles it. No row is passed over, except blank ones.
///
/// ```
/// use tercet::prelude::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("rents.csv");
/// # let write = |text| std::fs::write(&path, text).unwrap();
///
/// write("Rents in 2024\n\nArea;Postcode;Rent\n50,5;01000;700\nNA;06000;1.050,50\n");
/// let table = Csv::new().text(["postcode"]).read(&path)?;
/// assert_eq!(table.numbers("rent")?.to_vec(), [700.0, 1050.5]);
/// assert_eq!(table.labels("postcode")?[0], "01000");
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Csv {
    separator: Option<char>,
    decimal_mark: Option<char>,
    has_header: Option<bool>,
    skipped_lines: usize,
    text: Vec<String>,
    missing: Option<Vec<String>>,
    merges_spellings: bool,
    expected: Vec<Column>,
}

impl Csv {
    /// Leaves everything to be found from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// States the separator, an ASCII character. A space stands for any run of spaces.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// States the decimal mark: `'.'` or `','`.
    pub fn decimal_mark(self, mark: char) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }

    /// States whether the first row holds names. If not, the columns are `x0`, `x1`, …
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header: Some(has_header), ..self }
    }

    /// Passes over this many lines at the top, whatever they hold.
    pub fn skip_lines(self, lines: usize) -> Self {
        Self { skipped_lines: lines, ..self }
    }

    /// Reads these columns as text, exactly as typed, even where they look like numbers.
    pub fn text(self, columns: impl IntoIterator<Item: ToString>) -> Self {
        Self { text: columns.into_iter().map(|name| name.to_string()).collect(), ..self }
    }

    /// States which cells, apart from empty ones, are missing values. By default these are: `NA`,
    /// `na`, `N/A`, `n/a`, `#N/A`, `<NA>`, `NaN`, `nan`, `NAN`, `NULL`, `null`, `Null`, `\N` and `?`.
    pub fn missing(self, markers: impl IntoIterator<Item: ToString>) -> Self {
        Self { missing: Some(markers.into_iter().map(|cell| cell.to_string()).collect()), ..self }
    }

    /// Takes values of a column that differ only in letter case or a final point, like `Male` and
    /// `male.`, as the commonest of them.
    pub fn merge_spellings(self) -> Self {
        Self { merges_spellings: true, ..self }
    }

    /// Reads these columns as the kinds that they were in another table, or in a
    /// [pipeline's training](crate::pipeline::FittedPipeline::inputs). The file must have them all.
    pub fn like(self, columns: &[Column]) -> Self {
        Self { expected: columns.to_vec(), ..self }
    }

    /// Reads a file, on all threads.
    ///
    /// # Errors
    /// If it cannot be read, is not UTF-8 or UTF-16 text, has no rows, has a row of another
    /// length or a quote that is not closed, or is ambiguous.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        let (mut chunks, reading) = self.open(path.as_ref())?;
        let mut assembly = Assembly::new(&reading);
        reading.parse_all(&mut chunks, |parts, growth| {
            assembly.add(parts, growth);
            Ok(())
        })?;
        Some(assembly.finish()?)
            .filter(|table| table.rows() > 0)
            .ok_or(Error::NoRows { path: chunks.path })
    }

    /// Hands `take` the rows in order, a few megabytes at a time, while the next are parsed. Each
    /// batch has its own categories.
    ///
    /// # Errors
    /// Those of [`read`](Self::read), after any earlier batches; that of `take`, within
    /// [`Error::InBatch`]; and a column that is numbers in one batch and text in another.
    pub fn read_batches(
        &self,
        path: impl AsRef<Path>,
        mut take: impl FnMut(Table) -> Result<()> + Send,
    ) -> Result<()> {
        let (mut chunks, reading) = self.open(path.as_ref())?;
        let (mut handover, mut are_text) = (Handover::default(), vec![None; reading.roles.len()]);
        reading.parse_all(&mut chunks, |parts, _| {
            let mut assembly = Assembly::new(&reading);
            assembly.add(parts, 1.0);
            let table = assembly.finish()?;
            handover.hand(table.rows(), || {
                keep_kinds(&table, &reading.roles, &mut are_text)?;
                take(table)
            })
        })?;
        handover.finish(path.as_ref())
    }

    fn open(&self, path: &Path) -> Result<(Chunks, Reading)> {
        let (separator, mark) = (self.separator.unwrap_or(','), self.decimal_mark.unwrap_or('.'));
        let is_usable = separator.is_ascii()
            && !"\"\r\n.+-".contains(separator)
            && !separator.is_alphanumeric();
        require(
            is_usable,
            "separator",
            f64::from(u32::from(separator)),
            "the code of an ASCII character that no number holds",
        )?;
        require(
            ".,".contains(mark),
            "decimal_mark",
            f64::from(u32::from(mark)),
            "the code of a point or a comma",
        )?;
        let mut chunks = Chunks::open(path)?;
        chunks.skip_lines(self.skipped_lines)?;
        let reading = layout::discover(self, &mut chunks)?;
        Ok((chunks, reading))
    }

    fn markers(&self) -> Vec<String> {
        self.missing.clone().unwrap_or_else(|| MISSING.map(String::from).into())
    }
}

/// Refuses a batch that takes an undecided column otherwise than those before it did.
fn keep_kinds(table: &Table, roles: &[Role], are_text: &mut [Option<bool>]) -> Result<()> {
    for ((column, &role), known) in table.columns().iter().zip(roles).zip(are_text) {
        let is_text = match column.kind {
            _ if role != Role::Undecided => continue,
            Kind::Text(_) => true,
            Kind::Numbers if !table.complete_rows([&column.name])?.is_empty() => false,
            _ => continue,
        };
        if *known.get_or_insert(is_text) != is_text {
            return Err(Error::ChangingColumn { column: column.name.clone() });
        }
    }
    Ok(())
}

impl Table {
    /// Reads a CSV or TSV file with [`Csv::new`]'s settings.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Csv::new().read(path)
    }
}
