//! Records that spill to a temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;
use tempfile::SpooledTempFile;

use crate::error::{Error, Result};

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
