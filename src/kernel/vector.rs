//! One SIMD register of either float type, with ordinary operators.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;

use super::Float;

/// pulp's per-type operations under one name. Private, which also seals [`Float`].
pub trait Element: Pod {
    type Raw<S: Simd>: Pod;
    const IS_SINGLE: bool;

    fn simd_splat<S: Simd>(simd: S, value: Self) -> Self::Raw<S>;
    fn simd_add<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn simd_sub<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn simd_mul<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn simd_div<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn simd_abs<S: Simd>(simd: S, a: Self::Raw<S>) -> Self::Raw<S>;
    fn simd_sqrt<S: Simd>(simd: S, a: Self::Raw<S>) -> Self::Raw<S>;
    fn simd_mul_add<S: Simd>(simd: S, terms: [Self::Raw<S>; 3]) -> Self::Raw<S>;
    fn simd_if_less<S: Simd>(simd: S, terms: [Self::Raw<S>; 4]) -> Self::Raw<S>;
    fn simd_sum<S: Simd>(simd: S, a: Self::Raw<S>) -> Self;
    fn simd_load_partial<S: Simd>(simd: S, values: &[Self]) -> Self::Raw<S>;
    fn simd_store_partial<S: Simd>(simd: S, values: &mut [Self], a: Self::Raw<S>);
    /// Shifts every 32-bit word left.
    fn simd_shift_words<S: Simd>(simd: S, a: Self::Raw<S>, bits: u32) -> Self::Raw<S>;
}

macro_rules! element {
    ($float:ty, $raw:ident, $splat:ident, $add:ident, $sub:ident, $mul:ident, $div:ident,
     $abs:ident, $mul_add:ident, $less:ident, $select:ident, $sum:ident, $load:ident,
     $store:ident, $sqrt:ident) => {
        impl Element for $float {
            type Raw<S: Simd> = S::$raw;
            const IS_SINGLE: bool = size_of::<$float>() == 4;

            element!(@binary $raw: simd_add = $add, simd_sub = $sub, simd_mul = $mul, simd_div = $div);

            #[inline(always)]
            fn simd_splat<S: Simd>(simd: S, value: Self) -> S::$raw {
                simd.$splat(value)
            }
            #[inline(always)]
            fn simd_abs<S: Simd>(simd: S, a: S::$raw) -> S::$raw {
                simd.$abs(a)
            }
            #[inline(always)]
            fn simd_sqrt<S: Simd>(simd: S, a: S::$raw) -> S::$raw {
                simd.$sqrt(a)
            }
            #[inline(always)]
            fn simd_mul_add<S: Simd>(simd: S, [a, b, c]: [S::$raw; 3]) -> S::$raw {
                simd.$mul_add(a, b, c)
            }
            #[inline(always)]
            fn simd_if_less<S: Simd>(simd: S, [a, b, yes, no]: [S::$raw; 4]) -> S::$raw {
                simd.$select(simd.$less(a, b), yes, no)
            }
            #[inline(always)]
            fn simd_sum<S: Simd>(simd: S, a: S::$raw) -> Self {
                simd.$sum(a)
            }
            #[inline(always)]
            fn simd_load_partial<S: Simd>(simd: S, values: &[Self]) -> S::$raw {
                simd.$load(values)
            }
            #[inline(always)]
            fn simd_store_partial<S: Simd>(simd: S, values: &mut [Self], a: S::$raw) {
                simd.$store(values, a)
            }
            #[inline(always)]
            fn simd_shift_words<S: Simd>(simd: S, a: S::$raw, bits: u32) -> S::$raw {
                if size_of::<S::$raw>() == size_of::<S::u32s>() {
                    let words = bytemuck::cast(a);
                    return bytemuck::cast(simd.wrapping_dyn_shl_u32s(words, simd.splat_u32s(bits)));
                }
                // The portable path's f64 is two of its words wide.
                bytemuck::cast(bytemuck::cast::<_, [u32; 2]>(a).map(|word| word << bits))
            }
        }
    };
    (@binary $raw:ident: $($name:ident = $op:ident),*) => {$(
        #[inline(always)]
        fn $name<S: Simd>(simd: S, a: S::$raw, b: S::$raw) -> S::$raw {
            simd.$op(a, b)
        }
    )*};
}

element! {
    f32, f32s, splat_f32s, add_f32s, sub_f32s, mul_f32s, div_f32s, abs_f32s, mul_add_e_f32s,
    less_than_f32s, select_f32s, reduce_sum_f32s, partial_load_f32s, partial_store_f32s, sqrt_f32s
}
element! {
    f64, f64s, splat_f64s, add_f64s, sub_f64s, mul_f64s, div_f64s, abs_f64s, mul_add_e_f64s,
    less_than_f64s, select_f64s, reduce_sum_f64s, partial_load_f64s, partial_store_f64s, sqrt_f64s
}

/// As many values of `F` as a register of the instruction set `S` holds.
#[derive(Clone, Copy)]
pub(super) struct Vector<F: Float, S: Simd> {
    simd: S,
    raw: F::Raw<S>,
}

impl<F: Float, S: Simd> Vector<F, S> {
    pub const LANES: usize = size_of::<F::Raw<S>>() / size_of::<F>();

    /// The same, where `S` has no name.
    #[inline(always)]
    pub fn lanes(_: S) -> usize {
        Self::LANES
    }

    #[inline(always)]
    fn with(self, raw: F::Raw<S>) -> Self {
        Self { raw, ..self }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: F) -> Self {
        let raw = F::simd_splat(simd, value);
        Self { simd, raw }
    }

    /// `value` in every lane of a vector like this one.
    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, F::from_f64(value))
    }

    /// The first `LANES` values.
    #[inline(always)]
    pub fn load(simd: S, values: &[F]) -> Self {
        let raw = *bytemuck::from_bytes(bytemuck::cast_slice(&values[..Self::LANES]));
        Self { simd, raw }
    }

    /// The first `LANES` values, or all of them followed by zeros.
    #[inline(always)]
    pub fn load_up_to(simd: S, values: &[F]) -> Self {
        if values.len() >= Self::LANES {
            return Self::load(simd, values);
        }
        let raw = F::simd_load_partial(simd, values);
        Self { simd, raw }
    }

    #[inline(always)]
    pub fn store(self, values: &mut [F]) {
        *bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut values[..Self::LANES])) = self.raw;
    }

    /// Stores as many lanes as `values` has room for.
    #[inline(always)]
    pub fn store_up_to(self, values: &mut [F]) {
        if values.len() >= Self::LANES {
            self.store(values);
        } else {
            F::simd_store_partial(self.simd, values, self.raw);
        }
    }

    /// `self · factor + addend`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.with(F::simd_mul_add(self.simd, [self.raw, factor.raw, addend.raw]))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.with(F::simd_abs(self.simd, self.raw))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.with(F::simd_sqrt(self.simd, self.raw))
    }

    /// `yes` in the lanes where `self < bound`, and `no` in the others (NaN among them).
    #[inline(always)]
    pub fn if_less(self, bound: Self, yes: Self, no: Self) -> Self {
        let terms = [self.raw, bound.raw, yes.raw, no.raw];
        self.with(F::simd_if_less(self.simd, terms))
    }

    #[inline(always)]
    pub fn shift_words(self, bits: u32) -> Self {
        self.with(F::simd_shift_words(self.simd, self.raw, bits))
    }

    /// The same vector, which the compiler must finish computing before any later load.
    ///
    /// A tile of sums fills AVX2's sixteen registers. Left to itself the compiler loads the next
    /// factor early and keeps one sum in memory, which halves the speed.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn pinned(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if std::any::TypeId::of::<S>() == std::any::TypeId::of::<pulp::x86::V3>() {
            use std::arch::{asm, x86_64::__m256};
            #[inline]
            #[target_feature(enable = "avx")]
            fn pin(mut value: __m256) -> __m256 {
                // SAFETY: there is no instruction.
                unsafe {
                    asm!("/* {} */", inout(ymm_reg) value, options(nostack, preserves_flags))
                };
                value
            }
            // SAFETY: holding a `V3` proves that the processor has AVX.
            return self.with(bytemuck::cast(unsafe { pin(bytemuck::cast(self.raw)) }));
        }
        self
    }

    #[inline(always)]
    pub fn sum(self) -> F {
        F::simd_sum(self.simd, self.raw)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $primitive:ident),*) => {$(
        impl<F: Float, S: Simd> $operator for Vector<F, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(F::$primitive(self.simd, self.raw, other.raw))
            }
        }
    )*};
}

operators!(Add add simd_add, Sub sub simd_sub, Mul mul simd_mul, Div div simd_div);
