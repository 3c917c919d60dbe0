//! Saves a whole fit, so that another process can predict with it or resume it.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use flate2::{CrcReader, CrcWriter};
use ndarray::{Array2, ArrayView2};

use super::model::Architecture;
use super::{Embeddings, FittedWord2Vec, Huffman, WordModel, WordVectors};
use crate::error::{Error, Result};
use crate::file;
use crate::optimizer::{Report, Stop};

/// After this come little-endian u64s, lists (a length in bytes, then the bytes) and a CRC-32.
const MAGIC: &[u8] = b"tercet word2vec 1\n";
const ARCHITECTURES: [Architecture; 3] =
    [Architecture::SkipGram, Architecture::CbowMean, Architecture::CbowSum];

impl FittedWord2Vec {
    /// Writes everything that [`predict`](Self::predict) and
    /// [`resume`](super::Word2Vec::resume) need, in a format of this crate's own. For other
    /// programs, save the [vectors](WordVectors::save_binary).
    ///
    /// # Errors
    ///
    /// If writing fails. A file that was there before is then left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        file::save(path.as_ref(), |out| self.write(&mut CrcWriter::new(out)))
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is of another kind, or is damaged.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut input = Input { reader: CrcReader::new(file::open(path)?), offset: 0 };
        input.read_fit().map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => Error::Binary {
                path: path.to_owned(),
                offset: input.offset,
                expected: "a whole, undamaged file from `FittedWord2Vec::save`",
            },
            _ => file::at(path)(error),
        })
    }

    fn write(&self, out: &mut CrcWriter<&mut dyn Write>) -> io::Result<()> {
        let (model, params, report) = (&self.model, &self.params, &self.report);
        out.write_all(MAGIC)?;
        let architecture = ARCHITECTURES.iter().take_while(|&&a| a != model.architecture).count();
        let sizes =
            [model.dimension, architecture, model.window, model.min_count].map(|n| n as u64);
        let cancelled = u64::from(report.stop == Stop::Cancelled);
        let (negatives, word_rows) =
            params.word_rows.as_ref().map(|(k, rows)| (*k as u64, rows)).unzip();
        let others = [model.sample.to_bits(), model.seed, report.objective.to_bits(), cancelled];
        write_list(
            out,
            [&sizes[..], &others, &[negatives.unwrap_or(0)]].concat().iter(),
            u64::to_le_bytes,
        )?;
        write_list(out, report.history.iter(), f64::to_le_bytes)?;
        write_list(out, params.counts.iter(), u64::to_le_bytes)?;
        for word in params.vectors.words() {
            write_list(out, word.as_bytes().iter(), u8::to_le_bytes)?;
        }
        let (tree, node_rows) = params.node_rows.as_ref().map(|(tree, rows)| (tree, rows)).unzip();
        write_list(out, tree.map_or(Vec::new(), Huffman::to_numbers).iter(), u32::to_le_bytes)?;
        let none = ArrayView2::from(&[[0.0; 0]; 0]);
        let layers = [word_rows, node_rows].map(|rows| rows.map_or(none, |rows| rows.view()));
        for matrix in [params.vectors.matrix(), layers[0], layers[1]] {
            write_list(out, matrix.iter(), f32::to_le_bytes)?;
        }
        out.write_all(&out.crc().sum().to_le_bytes())
    }
}

fn write_list<'a, T: Copy + 'a, const N: usize>(
    out: &mut impl Write,
    items: impl ExactSizeIterator<Item = &'a T>,
    encode: fn(T) -> [u8; N],
) -> io::Result<()> {
    let mut bytes = ((items.len() * N) as u64).to_le_bytes().to_vec();
    for &item in items {
        bytes.extend(encode(item));
        if bytes.len() > PIECE_BYTES {
            out.write_all(&bytes)?;
            bytes.clear();
        }
    }
    out.write_all(&bytes)
}

/// Lists go in pieces, so that no length in a damaged file can cause a huge allocation.
const PIECE_BYTES: usize = 1 << 16;

struct Input<R> {
    reader: CrcReader<R>,
    offset: u64,
}

fn intact<T>(value: Option<T>) -> io::Result<T> {
    value.ok_or(io::ErrorKind::InvalidData.into())
}

impl<R: BufRead> Input<R> {
    fn read_fit(&mut self) -> io::Result<FittedWord2Vec> {
        intact((self.bytes(MAGIC.len())? == MAGIC).then_some(()))?;
        let settings: [u64; 9] = intact(self.list(u64::from_le_bytes)?.try_into().ok())?;
        let [
            dimension,
            architecture,
            window,
            min_count,
            sample,
            seed,
            objective,
            cancelled,
            negatives,
        ] = settings;
        let model = WordModel {
            dimension: dimension as usize,
            architecture: *intact(ARCHITECTURES.get(architecture as usize))?,
            window: window as usize,
            min_count: min_count as usize,
            sample: f64::from_bits(sample),
            seed,
        };
        let stop = if cancelled == 0 { Stop::BudgetSpent } else { Stop::Cancelled };
        let report = Report::new(stop, f64::from_bits(objective), self.list(f64::from_le_bytes)?);
        let params = self.read_params(model.dimension, negatives as usize)?;
        let sum = self.reader.crc().sum();
        intact((self.bytes(4)? == sum.to_le_bytes()).then_some(FittedWord2Vec {
            model,
            params,
            report,
        }))
    }

    fn read_params(&mut self, dimension: usize, negatives: usize) -> io::Result<Embeddings> {
        let counts = self.list(u64::from_le_bytes)?;
        intact((counts.len() > 1 && !counts.contains(&0)).then_some(()))?;
        let words =
            counts.iter().map(|_| intact(String::from_utf8(self.list(u8::from_le_bytes)?).ok()));
        let words = words.collect::<io::Result<Vec<_>>>()?;
        let tree = self.list(u32::from_le_bytes)?;
        let mut matrix = |rows: usize| match self.list(f32::from_le_bytes)? {
            numbers if numbers.is_empty() => Ok(None),
            numbers => intact(Array2::from_shape_vec((rows, dimension), numbers).ok()).map(Some),
        };
        let vectors = intact(WordVectors::new(words, intact(matrix(counts.len())?)?).ok())?;
        let word_rows = matrix(counts.len())?.map(|rows| (negatives, rows));
        let node_rows = match matrix(counts.len() - 1)? {
            Some(rows) => Some((intact(Huffman::from_numbers(counts.len(), &tree))?, rows)),
            None => None,
        };
        Ok(Embeddings { vectors, counts, word_rows, node_rows })
    }

    fn list<T, const N: usize>(&mut self, decode: fn([u8; N]) -> T) -> io::Result<Vec<T>> {
        let mut left = u64::from_le_bytes(self.bytes(8)?.as_chunks().0[0]);
        let mut items = Vec::new();
        while left > 0 {
            let piece = self.bytes(left.min(PIECE_BYTES as u64) as usize)?;
            items.extend(piece.as_chunks().0.iter().map(|&bytes| decode(bytes)));
            left -= piece.len() as u64;
        }
        Ok(items)
    }

    fn bytes(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.reader.read_exact(&mut bytes)?;
        self.offset += length as u64;
        Ok(bytes)
    }
}
