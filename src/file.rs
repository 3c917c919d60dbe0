//! Opening, saving and spilling to files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::{Compression, bufread::MultiGzDecoder, write::GzEncoder};
use tempfile::SpooledTempFile;

use crate::error::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Names the file in an error of the operating system's.
pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}

/// Opens a file that may be gzipped. Text that starts with a byte-order mark comes out as UTF-8
/// without it; anything else comes out as it is.
pub(crate) fn open(path: &Path) -> Result<impl BufRead + Send + use<>> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path).map_err(at(path))?);
    let is_gzip = file.fill_buf().map_err(at(path))?.starts_with(&GZIP_MAGIC);
    let bytes: Box<dyn Read + Send> = match is_gzip {
        true => Box::new(MultiGzDecoder::new(file)),
        false => Box::new(file),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(BUFFER_BYTES, text))
}

/// Writes a file, gzipped if its name ends in `.gz`. The new file takes the old one's place only
/// once it is whole, so a failure leaves the old one as it was.
pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let gzip = path.extension().is_some_and(|ending| ending == "gz");
    let fill = |file: &File| {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
        if gzip {
            let mut packed = BufWriter::new(GzEncoder::new(&mut file, Compression::default()));
            write(&mut packed)?;
            packed.into_inner()?.finish()?;
        } else {
            write(&mut file)?;
        }
        file.flush()
    };
    replace(path, fill).map_err(at(path))
}

fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A pipe or a device has no contents to protect, and must not be renamed over.
        return fill(&File::create(path)?);
    }
    // Saving through a symbolic link changes its target, as a plain write would.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}

/// Runs of records that stay in memory while they are few, and move to an unnamed temporary file
/// when they are many.
#[derive(Debug)]
pub(crate) struct Spool<T> {
    bytes: Mutex<SpooledTempFile>,
    records: PhantomData<T>,
}

/// Where a [`Spool`] put a run, in records.
pub(crate) type Run = Range<u64>;

impl<T: Pod> Spool<T> {
    /// Small under test, so that the unit tests reach the file.
    const MEMORY_BYTES: usize = if cfg!(test) { 1 << 12 } else { 16 << 20 };
    const RECORD_BYTES: u64 = size_of::<T>() as u64;

    pub fn new() -> Self {
        let bytes = Mutex::new(SpooledTempFile::new(Self::MEMORY_BYTES));
        Self { bytes, records: PhantomData }
    }

    pub fn append(&self, records: &[T]) -> Result<Run> {
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))? / Self::RECORD_BYTES;
            file.write_all(bytemuck::cast_slice(records))?;
            Ok(start..start + records.len() as u64)
        })
    }

    /// Adds the records of `run` to the end of `records`.
    pub fn read(&self, run: &Run, records: &mut Vec<T>) -> Result<()> {
        let start = records.len();
        records.resize(start + (run.end - run.start) as usize, T::zeroed());
        self.with_file(|file| {
            file.seek(SeekFrom::Start(run.start * Self::RECORD_BYTES))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut records[start..]))
        })
    }

    fn with_file<R>(&self, act: impl FnOnce(&mut SpooledTempFile) -> io::Result<R>) -> Result<R> {
        // Every use seeks first, so a panic elsewhere leaves nothing half done.
        let mut file = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        act(&mut file).map_err(|cause| Error::Spill { folder: tempfile::env::temp_dir(), cause })
    }
}
