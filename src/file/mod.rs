//! Opening, saving and spilling to files.

mod checked;
pub(crate) mod numbers;
mod persist;
mod spool;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::{Compression, bufread::MultiGzDecoder, write::GzEncoder};

pub(crate) use self::checked::{Check, Checked};
pub use self::persist::Persist;
pub(crate) use self::persist::{kind_in, persist, stored_as};
pub(crate) use self::spool::{Run, Spool};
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

/// The size of a file as it is stored, as a hint; 0 if it has none.
pub(crate) fn length(path: &Path) -> usize {
    fs::metadata(path).map_or(0, |file| file.len().try_into().unwrap_or(0))
}

/// Writes a file, gzipped if its name ends in `.gz`. The new file takes the old one's place only
/// once it is whole, so a failure leaves the old one as it was.
pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<()> {
    let gzip = path.extension().is_some_and(|ending| ending == "gz");
    let fill = |file: &File| {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, Draining { file, waiting: 0 });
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

/// Has the disk start on a large file while the rest is made, so that the final wait is short.
struct Draining<'a> {
    file: &'a File,
    waiting: usize,
}

impl Write for Draining<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const RUN: usize = 4 << 20;
        let written = self.file.write(&bytes[..bytes.len().min(RUN)])?;
        self.waiting += written;
        if self.waiting >= RUN {
            self.waiting = 0;
            crate::kernel::start_writeback(self.file);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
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
