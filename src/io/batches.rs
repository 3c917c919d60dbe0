//! Counts the rows that a reader hands over.

use std::path::Path;

use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Handover {
    rows: u64,
}

impl Handover {
    /// Has `take` use a batch of this many `rows`, if there are any.
    pub fn hand(&mut self, rows: usize, take: impl FnOnce() -> Result<()>) -> Result<()> {
        if rows > 0 {
            // The error counts rows from the start of its batch.
            take().map_err(|cause| Error::InBatch { first_row: self.rows, cause: cause.into() })?;
        }
        self.rows += rows as u64;
        Ok(())
    }

    pub fn finish(self, path: &Path) -> Result<()> {
        if self.rows > 0 { Ok(()) } else { Err(Error::NoRows { path: path.into() }) }
    }
}
