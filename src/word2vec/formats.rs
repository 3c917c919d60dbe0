//! The files in which word vectors travel: word2vec's binary and text, GloVe's and fastText's.

use std::io::{BufRead, Cursor, Read};
use std::path::Path;

use ndarray::Array2;

use super::corpus::Words;
use super::lines::{Lines, finite};
use super::{WordVectors, text};
use crate::error::{Error, Result};
use crate::file;

/// Holds the first row of any file, and enough binary to tell it from text.
const PROBE_BYTES: u64 = 1 << 18;
const MAX_WORD_BYTES: u64 = 1 << 20;

impl WordVectors {
    /// Reads word2vec's binary or text format, GloVe's text or fastText's `.vec`, gzipped or not.
    ///
    /// The contents tell which it is, whatever the name. If a word comes twice, its first vector
    /// counts.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, a row is cut short or of the wrong width, a number is not
    /// finite, or the rows are not as many as the header says. The error names the line, or the
    /// byte in a binary file. Memory is taken as rows arrive, never on the header's word.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read(path.as_ref(), usize::MAX)
    }

    /// As [`load`](Self::load), but stops after `words` rows: in most files, the commonest words.
    pub fn load_first(path: impl AsRef<Path>, words: usize) -> Result<Self> {
        read(path.as_ref(), words)
    }

    /// Writes word2vec's binary format, gzipped if the name ends in `.gz`.
    ///
    /// # Errors
    ///
    /// If a word is empty or holds a space, tab or line end, which the format cannot hold, or if
    /// writing fails. A file that was there before is then left as it was.
    pub fn save_binary(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), |row, bytes| {
            bytes.push(b' ');
            bytes.extend(row.iter().flat_map(|value| value.to_le_bytes()));
        })
    }

    /// Writes word2vec's text format, with the digits that it takes to read back the same numbers.
    /// Otherwise as [`save_binary`](Self::save_binary).
    pub fn save_text(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), |row, bytes| {
            for &value in row {
                bytes.push(b' ');
                bytes.extend(zmij::Buffer::new().format_finite(value).as_bytes());
            }
        })
    }

    fn write(&self, path: &Path, encode: fn(&[f32], &mut Vec<u8>)) -> Result<()> {
        if let Some(word) = self.words().find(|word| !text::is_one_word(word)) {
            return Err(Error::UnsavableWord { word: word.into() });
        }
        file::save(path, |out| {
            writeln!(out, "{} {}", self.len(), self.dimension())?;
            let mut bytes = Vec::new();
            for (word, row) in self.words().zip(self.index().rows()) {
                bytes.clear();
                bytes.extend(word.as_bytes());
                encode(row, &mut bytes);
                bytes.push(b'\n');
                out.write_all(&bytes)?;
            }
            Ok(())
        })
    }
}

fn read(path: &Path, limit: usize) -> Result<WordVectors> {
    let mut reader = file::open(path)?;
    let mut probe = Vec::new();
    reader.by_ref().take(PROBE_BYTES).read_to_end(&mut probe).map_err(file::at(path))?;
    let mut lines = Lines::new(path, Cursor::new(&probe).chain(reader));
    lines.advance()?;
    let header = parse_header(lines.text());
    let after_word = lines.text().split_ascii_whitespace().skip(1);
    let dimension = header.map_or_else(|| after_word.count(), |(_, dimension)| dimension);
    if WordVectors::require_dimension(dimension).is_err() {
        let expected = "a count and a dimension, or a word and its numbers, with spaces between \
                        and a dimension of 1 to 10000";
        return Err(lines.expected(expected, lines.text()));
    }

    let mut table = Table { words: Words::default(), numbers: Vec::new(), dimension, rows: 0 };
    let Some((promised, _)) = header else {
        while table.rows < limit && (table.rows == 0 || lines.advance()?) {
            table.push_text(&lines)?;
        }
        return Ok(table.finish());
    };
    let binary = is_binary(probe.get(lines.offset as usize..).unwrap_or_default(), dimension);
    while table.rows < promised.min(limit) {
        let found = match binary {
            true => table.push_binary(&mut lines)?,
            false => lines.advance()? && table.push_text(&lines).map(|()| true)?,
        };
        if !found {
            let (path, found, offset) = (path.to_owned(), table.rows, lines.offset);
            return Err(Error::MissingRows { path, promised, found, offset });
        }
    }
    // Reading on to the end also makes gzip check its sum.
    let offset = lines.offset;
    if limit > promised && !only_white_space(lines.reader).map_err(file::at(path))? {
        return Err(Error::ExtraRows { path: path.to_owned(), promised, offset });
    }
    Ok(table.finish())
}

fn parse_header(line: &str) -> Option<(usize, usize)> {
    let (count, dimension) = line.split_once([' ', '\t'])?;
    Some((count.parse().ok()?, dimension.trim_ascii().parse().ok()?))
}

/// Rows are text if the first reads as text. They are also text, with a fault to report by its
/// line, if they hold no control characters, which raw floats are full of.
fn is_binary(rows: &[u8], dimension: usize) -> bool {
    let first = rows.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let first = String::from_utf8_lossy(first);
    let numbers = first.split_ascii_whitespace().skip(1).map(str::parse::<f32>);
    let is_text_row =
        numbers.collect::<Result<Vec<_>, _>>().is_ok_and(|row| row.len() == dimension);
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    !is_text_row
        && (rows.iter().any(is_control)
            || first.split(' ').skip(1).any(|field| field.contains('\u{fffd}')))
}

fn only_white_space(reader: impl BufRead) -> std::io::Result<bool> {
    for byte in reader.bytes() {
        if !byte?.is_ascii_whitespace() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The rows read so far.
struct Table {
    words: Words,
    numbers: Vec<f32>,
    dimension: usize,
    /// Counts repeated words too, as a header does.
    rows: usize,
}

impl Table {
    fn push_text(&mut self, lines: &Lines<'_, impl BufRead>) -> Result<()> {
        let (line, start) = (lines.text(), self.numbers.len());
        let mut fields = line.split_ascii_whitespace().peekable();
        let mut word = fields.next().unwrap_or_default().to_owned();
        // Stanford's larger GloVe files have a few words with spaces in them, such as ". . .".
        while let Some(&field) = fields.peek()
            && field.parse::<f32>().is_err()
            && fields.clone().count() > self.dimension
        {
            word.extend([" ", field]);
            fields.next();
        }
        for field in fields {
            self.numbers
                .push(finite(field).ok_or_else(|| lines.expected("a finite number", field))?);
        }
        let found = self.numbers.len() - start;
        if found != self.dimension {
            let (path, line) = (lines.path.to_owned(), lines.number);
            return Err(Error::RowWidth { path, line, expected: self.dimension, found });
        }
        self.name_last_row(word);
        Ok(())
    }

    /// Says whether there was a whole row left to read.
    fn push_binary(&mut self, input: &mut Lines<'_, impl BufRead>) -> Result<bool> {
        let (path, offset) = (input.path, input.offset);
        let fault = |expected| Error::Binary { path: path.to_owned(), offset, expected };
        let mut bytes = Vec::new();
        let read = input.reader.by_ref().take(MAX_WORD_BYTES).read_until(b' ', &mut bytes);
        let length = read.map_err(file::at(path))?;
        let start = self.numbers.len();
        self.numbers.resize(start + self.dimension, 0.0);
        let row = &mut self.numbers[start..];
        match input.reader.read_exact(bytemuck::cast_slice_mut(row)) {
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => return Ok(false),
            read => read.map_err(file::at(path))?,
        }
        row.iter_mut().for_each(|value| *value = f32::from_bits(u32::from_le(value.to_bits())));
        // word2vec.c ends each row with a line feed, and gensim does not.
        let word = bytes.strip_suffix(b" ").map(|word| word.strip_prefix(b"\n").unwrap_or(word));
        let word = word
            .and_then(|word| str::from_utf8(word).ok())
            .filter(|word| !word.contains(['\0', '\n']));
        let word = word.ok_or_else(|| {
            fault("a word in UTF-8 and a space; is the header's dimension right?")
        })?;
        if !row.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Err(fault("finite numbers"));
        }
        input.offset += (length + size_of_val(row)) as u64;
        self.name_last_row(word);
        Ok(true)
    }

    fn name_last_row(&mut self, word: impl Into<Box<str>>) {
        self.rows += 1;
        self.words.insert(word.into());
        self.numbers.truncate(self.words.len() * self.dimension);
    }

    fn finish(mut self) -> WordVectors {
        self.numbers.shrink_to_fit();
        let matrix = Array2::from_shape_vec((self.words.len(), self.dimension), self.numbers);
        WordVectors::from_parts(self.words, matrix.expect("each word has one whole row"))
    }
}
