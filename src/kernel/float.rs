//! The floating-point types that the crate takes.

use std::iter::Sum;

use ndarray::ArrayView2;
use serde::{Serialize, de::DeserializeOwned};

use super::vector::Element;

/// `f32` or `f64`.
pub trait Float:
    ndarray::NdFloat + Sum + Default + Serialize + DeserializeOwned + Element + Precision
{
    /// The nearest value to `value`.
    fn from_f64(value: f64) -> Self;

    /// This value, exactly.
    fn as_f64(self) -> f64;
}

impl Float for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn as_f64(self) -> f64 {
        f64::from(self)
    }
}

impl Float for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn as_f64(self) -> f64 {
        self
    }
}

/// A view whose element type is known.
pub enum TypedView<'a> {
    Single(ArrayView2<'a, f32>),
    Double(ArrayView2<'a, f64>),
}

/// Tells generic code which float it has, so that it can call code compiled in this crate.
pub trait Precision: Sized {
    fn typed(view: ArrayView2<'_, Self>) -> TypedView<'_>;
}

impl Precision for f32 {
    fn typed(view: ArrayView2<'_, f32>) -> TypedView<'_> {
        TypedView::Single(view)
    }
}

impl Precision for f64 {
    fn typed(view: ArrayView2<'_, f64>) -> TypedView<'_> {
        TypedView::Double(view)
    }
}
