//! Works out from its first lines how a file is laid out.

use foldhash::HashMap;

use super::Csv;
use super::cells::{Reading, Role};
use super::numerals::{self, Evidence};
use super::records::Dialect;
use crate::error::{Error, Result};
use crate::io::chunks::Chunks;
use crate::table::{Column, Kind, Schema};

/// Of equals the first wins, since a comma may be a decimal mark and a space may be in a name.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// The records by which a separator is judged, and those from which the rest is found.
const TRIAL_RECORDS: usize = 50;
const SAMPLE_RECORDS: usize = 1000;

/// A record that is not blank.
struct Row {
    cells: Vec<String>,
    line: u64,
    start: usize,
    end: usize,
}

impl Row {
    /// The number of cells up to the last that holds something.
    fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }

    fn is_comment(&self) -> bool {
        self.cells.first().is_some_and(|first| first.starts_with("# "))
    }
}

fn is_number(cell: &str) -> bool {
    [b'.', b','].into_iter().any(|mark| numerals::parse(cell, mark).is_some())
}

/// Reads the top of the file, and leaves `chunks` at its first row of data.
pub(super) fn discover(options: &Csv, chunks: &mut Chunks) -> Result<Reading> {
    let (text, line) = (chunks.sample()?, chunks.line());
    let dialect =
        |separator| Dialect { path: chunks.path.clone(), separator, newline: chunks.newline };
    let dialect = dialect(match options.separator {
        Some(separator) => separator as u8,
        None => separator(text, dialect)?,
    });
    let rows = rows(&dialect, (text, line), SAMPLE_RECORDS)?;
    if rows.is_empty() {
        dialect.cut(&crate::io::chunks::Chunk { bytes: text.into(), line }, true)?;
        return Err(Error::NoRows { path: dialect.path });
    }
    let (names, first, start) = header(options, &dialect, &rows, text)?;
    let schema = Schema::named(names.into_iter().map(Column::numbers).collect())?;
    let (data, markers) = (&rows[first..], options.markers());
    let stated_mark = options.decimal_mark.map(|mark| mark as u8);

    let is_numeric = |j: usize| {
        let cells = data.iter().filter_map(|row| row.cells.get(j));
        let mut values =
            cells.filter(|cell| !cell.is_empty() && !markers.contains(cell)).peekable();
        values.peek().is_some() && values.all(|cell| is_number(cell))
    };
    let mut roles = Vec::from_iter(
        (0..schema.width()).map(|j| if is_numeric(j) { Role::Numbers } else { Role::Undecided }),
    );
    let expected = schema.find(options.expected.iter().map(|column| &column.name))?;
    for (j, column) in expected.into_iter().zip(&options.expected) {
        roles[j] = if matches!(column.kind, Kind::Text(_)) { Role::Text } else { Role::Numbers };
    }
    schema.find(&options.text)?.into_iter().for_each(|j| roles[j] = Role::Text);
    let mark =
        stated_mark.map_or_else(|| decimal_mark(&dialect, data, &roles), |mark| Ok(Some(mark)))?;
    chunks.skip(start);
    Ok(Reading::new(dialect, schema.names(), roles, mark, options))
}

fn rows(dialect: &Dialect, (text, line): (&[u8], u64), most: usize) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    dialect.for_each(text, line, |record| {
        if !record.is_blank() {
            let cells = record.cells().map(String::from).collect();
            rows.push(Row { cells, line: record.line, start: record.start, end: record.end });
        }
        Ok(rows.len() < most)
    })?;
    Ok(rows)
}

/// The commonest number of cells, and how many rows have it. Of equals, the later wins, since
/// titles come first.
fn usual_length(rows: &[Row]) -> (usize, usize) {
    let mut counts = HashMap::default();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    let lengths = rows.iter().map(|row| (row.cells.len(), counts[&row.cells.len()]));
    lengths.max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// The separator that gives the most rows the same length.
fn separator(text: &[u8], dialect: impl Fn(u8) -> Dialect) -> Result<u8> {
    let mut best = (0.0, b',');
    for separator in SEPARATORS.into_iter().filter(|&byte| memchr::memchr(byte, text).is_some()) {
        let rows = rows(&dialect(separator), (text, 1), TRIAL_RECORDS)?;
        let (length, count) = usual_length(&rows);
        let share = count as f64 / rows.len() as f64;
        let usual = rows.iter().filter(|row| row.cells.len() == length);
        // Spaces separate only where nothing else does, and where they are not those of a phrase.
        let is_plausible = separator != b' '
            || (best.0 == 0.0 && 3 * usual.map(Row::numbers).sum::<usize>() >= length * count);
        if length > 1 && share > best.0 && is_plausible {
            best = (share, separator);
        }
    }
    Ok(best.1)
}

/// The names, the first row of data, and the byte at which the data starts.
fn header(
    options: &Csv,
    dialect: &Dialect,
    rows: &[Row],
    text: &[u8],
) -> Result<(Vec<String>, usize, usize)> {
    let (length, _) = usual_length(rows);
    let used =
        rows.iter().filter(|row| row.cells.len() == length).map(Row::used).max().unwrap_or(0);
    if options.has_header == Some(false) {
        let is_title = |row: &&Row| {
            row.is_comment() || (row.cells.len() == 1 && length > 1 && row.numbers() == 0)
        };
        let first = rows.iter().take_while(is_title).count().min(rows.len() - 1);
        return Ok((Schema::Unnamed(used).names(), first, rows[first].start));
    }

    // A title has few cells, even if a spreadsheet has padded it to the table's length.
    let spans_table = |row: &Row| {
        (row.cells.len() == length || row.used() >= used)
            && (2 * row.filled() > used || row.used() >= used)
    };
    let is_words = |row: &Row| row.numbers() == 0;
    let is_title = |at: usize| match &rows[at..] {
        [row, ..] if !spans_table(row) => true,
        [row, next, data, ..] if spans_table(next) && is_words(next) && !is_words(data) => {
            row.is_comment()
                || next.line > row.line + 1
                || next.filled() > row.filled() + 1
                || row.cells.len() != length
        }
        _ => false,
    };
    let at = (0..rows.len()).find(|&at| !is_title(at)).unwrap_or(0);
    let (found, data) = (&rows[at], &rows[at + 1..]);

    // R leaves out the name of its column of row names, and quotes both.
    let is_quoted = |row: &Row| text.get(row.start) == Some(&b'"');
    if let Some(above) = rows[..at].last().filter(|above| {
        above.cells.len() + 1 == length && is_quoted(above) && is_quoted(found) && !is_words(found)
    }) {
        return Ok((names([&[String::new()], &above.cells[..]].concat(), length), at, above.end));
    }
    let has_numbers =
        |j: usize| data.iter().any(|row| row.cells.get(j).is_some_and(|cell| is_number(cell)));
    if let Some(above) =
        rows[..at].last().filter(|above| above.filled() > 1 && above.line + 1 == found.line)
        && (!is_words(found) || !(0..used).any(has_numbers))
    {
        // Nothing shows that what is below it is not the first row.
        return Err(dialect.ragged(found.line, above.cells.len(), found.cells.len()));
    }
    if options.has_header.is_none()
        && let Some(j) = (0..found.cells.len())
            .find(|&j| is_number(&found.cells[j]) && (data.is_empty() || has_numbers(j)))
    {
        let doubt = "is a number where a name is expected; say whether the file has a header, or skip any lines above it";
        return Err(dialect.ambiguous(found.line, j, &found.cells[j], doubt));
    }
    let width =
        if found.used() == 0 { used } else { found.used().max(used.min(found.cells.len())) };
    Ok((names(found.cells.clone(), width), at + 1, found.end))
}

fn names(mut cells: Vec<String>, width: usize) -> Vec<String> {
    cells.resize(width, String::new());
    let name = |(j, cell): (usize, &String)| {
        // NumPy writes its header as a comment.
        let cell = cell.strip_prefix("# ").filter(|_| j == 0).unwrap_or(cell);
        let cell = cell.strip_prefix('\'').and_then(|cell| cell.strip_suffix('\'')).unwrap_or(cell);
        if cell.is_empty() { format!("x{j}") } else { cell.into() }
    };
    cells.iter().enumerate().map(name).collect()
}

/// The mark that most cells need; `None` if none of them has one.
fn decimal_mark(dialect: &Dialect, rows: &[Row], roles: &[Role]) -> Result<Option<u8>> {
    let (mut evidence, mut doubtful) = (Evidence::default(), None);
    for row in rows {
        for (j, cell) in row
            .cells
            .iter()
            .enumerate()
            .filter(|&(j, _)| roles.get(j).is_some_and(|&role| role != Role::Text))
        {
            if evidence.add(cell) && super::cells::is_doubtful(cell, dialect) {
                doubtful.get_or_insert((row.line, j, cell));
            }
        }
    }
    match (evidence.mark(), doubtful) {
        (None, Some((line, j, cell))) => {
            Err(dialect.ambiguous(line, j, cell, super::cells::MARK_DOUBT))
        }
        (mark, _) => Ok(mark),
    }
}
