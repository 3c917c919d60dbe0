//! The one format in which models are saved. `docs/files.md` describes it.

use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use flate2::{Crc, CrcWriter};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::error::{Error, Result};
use crate::kernel::{self, Float};

const MAGIC: &[u8; 8] = b"\x89tercet\n";
const VERSION: u32 = 1;
/// Far deeper than any model, and too shallow to overflow a stack.
const DEEPEST_NESTING: usize = 64;

/// Saving and loading, for every fitted model and pipeline.
///
/// A loaded model predicts the same bits as the one that was saved, and a file opens in every later
/// release. The same types have serde's traits, for formats of your choice.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.tercet");
///
/// let x = array![[1.0], [2.0], [3.0], [4.0]];
/// LogisticRegression::new().fit(&x, &["low", "low", "high", "high"])?.save(&path)?;
/// let fit = LogisticFit::<f64, String>::load(&path)?;
/// assert_eq!(fit.predict(&array![[5.0]])?[0], "high");
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// For a type of your own, derive serde's traits and implement [`kind`](Self::kind).
pub trait Persist: Sized {
    /// The name under which the type is saved, and by which a file of another type is refused.
    fn kind() -> String;

    /// Writes the model, gzipped if the name ends in `.gz`.
    ///
    /// # Errors
    /// If writing fails. A file that was there before is then left as it was.
    fn save(&self, path: impl AsRef<Path>) -> Result<()>
    where
        Self: Serialize,
    {
        write(path.as_ref(), &Self::kind(), &|mut out| {
            rmp_serde::encode::write_named(&mut out, self).map_err(io::Error::other)
        })
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// If the file cannot be read, is damaged, holds another kind of model, or is of a later format.
    fn load(path: impl AsRef<Path>) -> Result<Self>
    where
        Self: DeserializeOwned,
    {
        let (path, kind) = (path.as_ref(), Self::kind());
        let (bytes, start) = read(path, &kind)?;
        let mut decoder = rmp_serde::Deserializer::from_read_ref(&bytes[start..]);
        decoder.set_max_depth(DEEPEST_NESTING);
        let invalid = |cause: String| Error::InvalidModel { path: path.to_owned(), kind, cause };
        Self::deserialize(&mut decoder).map_err(|cause| invalid(cause.to_string()))
    }
}

/// The kind of a model that comes in both precisions.
pub(crate) fn kind_in<F: Float>(name: &str) -> String {
    format!("{name}<{}>", if F::IS_SINGLE { "f32" } else { "f64" })
}

/// Saves a type under its own name.
macro_rules! persist {
    ($name:ident<F>) => {
        impl<F: $crate::Float> $crate::Persist for $name<F> {
            fn kind() -> String {
                $crate::file::kind_in::<F>(stringify!($name))
            }
        }
    };
    ($name:ident) => {
        impl $crate::Persist for $name {
            fn kind() -> String {
                stringify!($name).into()
            }
        }
    };
}
pub(crate) use persist;

/// Implements serde's traits through a `stored` form that borrows, so that saving copies nothing.
macro_rules! stored_as {
    ($model:ty, $stored:ident) => {
        impl serde::Serialize for $model {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                $stored::of(self).serialize(out)
            }
        }

        impl<'de> serde::Deserialize<'de> for $model {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $stored::deserialize(input)?.restore().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use stored_as;

fn write(path: &Path, kind: &str, model: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    super::save(path, |out| {
        let mut out = BufWriter::new(CrcWriter::new(out));
        out.write_all(MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        rmp_serde::encode::write(&mut out, kind).map_err(io::Error::other)?;
        model(&mut out)?;
        let mut out = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        out.write_all(&out.crc().sum().to_le_bytes())
    })
}

/// The bytes of an intact file of this `kind`, and where in them the model starts.
fn read(path: &Path, kind: &str) -> Result<(Vec<u8>, usize)> {
    let (mut file, path) = (super::open(path)?, path.to_owned());
    let mut start = Vec::new();
    file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start).map_err(super::at(&path))?;
    if start != MAGIC {
        return Err(Error::NotAModel { path });
    }
    let mut bytes = kernel::room_for(super::length(&path));
    bytes.extend(MAGIC);
    file.read_to_end(&mut bytes).map_err(super::at(&path))?;
    let Some((version, mut rest)) = intact(&bytes) else { return Err(Error::Damaged { path }) };
    if version > VERSION {
        return Err(Error::NewerFormat { path, version, supported: VERSION });
    }
    match String::deserialize(&mut rmp_serde::Deserializer::new(&mut rest)) {
        Ok(found) if found == kind => {}
        Ok(found) => return Err(Error::WrongModel { path, expected: kind.into(), found }),
        Err(_) => return Err(Error::NotAModel { path }),
    }
    let start = bytes.len() - size_of::<u32>() - rest.len();
    Ok((bytes, start))
}

/// The version and what follows it, if the checksum holds.
fn intact(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (covered, sum) = bytes.split_last_chunk()?;
    let (version, rest) = covered.strip_prefix(MAGIC)?.split_first_chunk()?;
    let mut crc = Crc::new();
    crc.update(covered);
    (crc.sum().to_le_bytes() == *sum).then_some((u32::from_le_bytes(*version), rest))
}
