//! The floating-point types that the crate takes.

use std::iter::Sum;

use super::vector::Element;

/// `f32` or `f64`.
pub trait Float: ndarray::NdFloat + Sum + Default + Element {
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
