//! NumPy's `.npy` files.

use std::io::Read;
use std::path::Path;

use ndarray::{Array, Array1, Array2, ArrayD, Dimension, IxDyn, ShapeBuilder};
use ndarray_npy::{ReadableElement, npy::header::Header};

use crate::error::{Error, Result};
use crate::file;
use crate::kernel::{self, Float};

/// NumPy's own limit on a header that it will parse.
const LONGEST_HEADER: usize = 10_000;
/// Values are read in pieces, so that a wrong shape cannot ask for more memory than the file fills.
const PIECE: usize = 1 << 15;

/// Reads a two-dimensional NumPy array of floats, integers or booleans, in either byte or memory
/// order, as `F`. Needs the feature `npy`.
///
/// # Errors
/// If the file cannot be read, is damaged, or holds another type or number of dimensions.
pub fn read_npy<F: Float>(path: impl AsRef<Path>) -> Result<Array2<F>> {
    read(path.as_ref())
}

/// The same for a one-dimensional array, such as the targets.
pub fn read_npy_vector<F: Float>(path: impl AsRef<Path>) -> Result<Array1<F>> {
    read(path.as_ref())
}

fn read<F: Float, D: Dimension>(path: &Path) -> Result<Array<F, D>> {
    let mut input = file::open(path)?;
    let array = header(&mut input).and_then(|header| {
        if Some(header.shape.len()) != D::NDIM {
            return Err(format!(
                "its shape is {:?}, not one of {} dimensions",
                header.shape,
                D::NDIM.unwrap_or(0)
            )
            .into());
        }
        Ok(body(&mut input, &header, file::length(path))?.into_dimensionality()?)
    });
    array.map_err(|cause: Cause| Error::Npy { path: path.to_owned(), cause: cause.to_string() })
}

type Cause = Box<dyn std::error::Error>;

fn header(input: &mut impl Read) -> Result<Header, Cause> {
    let mut bytes = vec![0; 12];
    input.read_exact(&mut bytes)?;
    let length = match bytes[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, _, _] => {
            usize::from(u16::from_le_bytes([a, b])).saturating_sub(2)
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d] => {
            u32::from_le_bytes([a, b, c, d]) as usize
        }
        _ => return Err("it does not start as one; an .npz archive must be unpacked first".into()),
    };
    input.take(length.min(LONGEST_HEADER) as u64).read_to_end(&mut bytes)?;
    // The parser of Python's literals takes time exponential in their nesting.
    if length > LONGEST_HEADER
        || bytes[10..].iter().filter(|byte| b"([{".contains(byte)).count() > 4
    {
        return Err("its header is not that of a plain array".into());
    }
    Ok(Header::from_reader(&mut &bytes[..])?)
}

fn body<F: Float>(
    input: &mut impl Read,
    header: &Header,
    file_bytes: usize,
) -> Result<ArrayD<F>, Cause> {
    let native =
        format!("{}f{}", if cfg!(target_endian = "big") { '>' } else { '<' }, size_of::<F>());
    let count = header.shape.iter().try_fold(1_usize, |count, &side| count.checked_mul(side));
    let count = count.ok_or("its shape is too large")?;
    macro_rules! by_type {
        ($($code:literal => $type:ty),*) => {
            match header.type_descriptor.as_string().and_then(|name| name.get(1..)) {
                $(Some($code) => values(input, header, (count, file_bytes), |x: $type| x as f64),)*
                Some("b1") => values(input, header, (count, file_bytes), |x: bool| f64::from(x)),
                _ => Err(format!("it holds {}, not plain numbers", header.type_descriptor).into()),
            }
        };
    }
    let values = if header.type_descriptor.as_string() == Some(&native)
        && count <= file_bytes / size_of::<F>()
    {
        let mut values = kernel::zeroed(count);
        input
            .read_exact(bytemuck::cast_slice_mut(&mut values))
            .map_err(|cause| format!("it ends before its data does: {cause}"))?;
        values
    } else {
        by_type!(
            "f8" => f64, "f4" => f32, "i8" => i64, "i4" => i32, "i2" => i16, "i1" => i8,
            "u8" => u64, "u4" => u32, "u2" => u16, "u1" => u8
        )?
    };
    if input.read(&mut [0])? > 0 {
        return Err("there is more data than its shape holds".into());
    }
    Ok(ArrayD::from_shape_vec(IxDyn(&header.shape).set_f(header.layout.is_fortran()), values)?)
}

fn values<T: ReadableElement, F: Float>(
    input: &mut impl Read,
    header: &Header,
    (count, file_bytes): (usize, usize),
    widen: impl Fn(T) -> f64,
) -> Result<Vec<F>, Cause> {
    let mut values = kernel::room_for(count.min(file_bytes / size_of::<T>()));
    while values.len() < count {
        let length = PIECE.min(count - values.len());
        let bytes = input.take((length * size_of::<T>()) as u64);
        let piece = T::read_to_end_exact_vec(bytes, &header.type_descriptor, length)?;
        values.extend(piece.into_iter().map(|x| F::from_f64(widen(x))));
    }
    Ok(values)
}
