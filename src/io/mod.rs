//! Reading data: [`Csv`] for tables, [`Libsvm`] for sparse rows, and NumPy's arrays.
//!
//! Any file may be gzipped. `docs/files.md` gives the rules by which each is read.

mod batches;
mod chunks;
mod csv;
mod decimal;
mod libsvm;
#[cfg(feature = "npy")]
mod npy;

pub use self::csv::Csv;
pub use self::libsvm::Libsvm;
#[cfg(feature = "npy")]
pub use self::npy::{read_npy, read_npy_vector};

/// The start of some text from a file, to quote in an error.
fn excerpt(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(240)]).chars().take(60).collect()
}
