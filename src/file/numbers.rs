//! Long lists of floats under serde: a run of little-endian bytes in binary formats, which is many
//! times faster than one by one, and a plain list in those that people read.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::de::{Error as _, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, Result, consistent};
use crate::kernel::{self, Float};

pub fn serialize<F: Float, S: Serializer>(values: &[F], out: S) -> Result<S::Ok, S::Error> {
    if out.is_human_readable() {
        return values.serialize(out);
    }
    if u32::try_from(size_of_val(values)).is_err() {
        return Err(serde::ser::Error::custom("one part of the model is over the limit of 4 GB"));
    }
    let mut values = Cow::from(values);
    if cfg!(target_endian = "big") {
        swap_bytes(values.to_mut());
    }
    out.serialize_bytes(bytemuck::cast_slice(&values))
}

pub fn deserialize<'de, F: Float, D: Deserializer<'de>>(input: D) -> Result<Vec<F>, D::Error> {
    let values = match input.is_human_readable() {
        true => Vec::deserialize(input)?,
        false => input.deserialize_byte_buf(Bytes(PhantomData))?,
    };
    consistent(kernel::all_finite(&values), "finite numbers").map_err(D::Error::custom)?;
    Ok(values)
}

fn swap_bytes<F: Float>(values: &mut [F]) {
    bytemuck::cast_slice_mut::<F, u8>(values).chunks_mut(size_of::<F>()).for_each(<[u8]>::reverse);
}

struct Bytes<F>(PhantomData<F>);

impl<F: Float> Visitor<'_> for Bytes<F> {
    type Value = Vec<F>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "numbers of {} bytes each", size_of::<F>())
    }

    fn visit_bytes<E: serde::de::Error>(self, bytes: &[u8]) -> Result<Vec<F>, E> {
        if !bytes.len().is_multiple_of(size_of::<F>()) {
            return Err(E::invalid_length(bytes.len(), &self));
        }
        let mut values = kernel::zeroed(bytes.len() / size_of::<F>());
        // Most of the time goes on fresh pages, which the threads can share.
        const RUN: usize = 1 << 22;
        let (to, copy) =
            (bytemuck::cast_slice_mut(&mut values), |(to, from): (&mut [u8], &[u8])| {
                to.copy_from_slice(from)
            });
        match bytes.len() > RUN {
            true => to.par_chunks_mut(RUN).zip(bytes.par_chunks(RUN)).for_each(copy),
            false => copy((to, bytes)),
        }
        if cfg!(target_endian = "big") {
            swap_bytes(&mut values);
        }
        Ok(values)
    }
}

/// A matrix as it is stored: in pieces of whole rows, since MessagePack's runs end at 4 GB.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Rows<'a, F: Float> {
    columns: usize,
    pieces: Vec<Piece<'a, F>>,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
struct Piece<'a, F: Float>(
    #[serde(serialize_with = "serialize", deserialize_with = "owned")] Cow<'a, [F]>,
);

fn owned<'de, 'a, F: Float, D: Deserializer<'de>>(input: D) -> Result<Cow<'a, [F]>, D::Error> {
    deserialize(input).map(Cow::Owned)
}

impl<'a, F: Float> From<ArrayView2<'a, F>> for Rows<'a, F> {
    fn from(matrix: ArrayView2<'a, F>) -> Self {
        let piece = |rows: ArrayView2<'a, F>| {
            Piece(rows.to_slice().map_or_else(|| rows.iter().copied().collect(), Cow::from))
        };
        let (columns, mut rest, mut pieces) = (matrix.ncols(), matrix, Vec::new());
        let most_rows = ((1 << 28) / columns.max(1)).max(1);
        while rest.nrows() > 0 {
            let (first, others) = rest.split_at(ndarray::Axis(0), rest.nrows().min(most_rows));
            pieces.push(piece(first));
            rest = others;
        }
        Self { columns, pieces }
    }
}

impl<F: Float> TryFrom<Rows<'_, F>> for Array2<F> {
    type Error = Error;

    fn try_from(Rows { columns, pieces }: Rows<F>) -> Result<Self> {
        let pieces = pieces.into_iter().map(|piece| piece.0.into_owned());
        let values = pieces.reduce(|mut all, piece| {
            all.extend(piece);
            all
        });
        let values = values.unwrap_or_default();
        let rows = values.len().checked_div(columns);
        let matrix = rows.and_then(|rows| Array2::from_shape_vec((rows, columns), values).ok());
        matrix.ok_or(Error::Inconsistent { needs: "whole rows" })
    }
}

/// For `#[serde(with = "numbers::matrix")]`.
pub mod matrix {
    use super::*;

    pub fn serialize<F: Float, S: Serializer>(x: &Array2<F>, out: S) -> Result<S::Ok, S::Error> {
        Rows::from(x.view()).serialize(out)
    }

    pub fn deserialize<'de, F: Float, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Array2<F>, D::Error> {
        Rows::deserialize(input)?.try_into().map_err(D::Error::custom)
    }
}
