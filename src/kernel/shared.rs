//! Rows that many threads read and write at once, without locks.
//!
//! # Why this is sound
//!
//! Lock-free SGD races by design. A race on plain loads and stores is undefined behaviour, and
//! the compiler does not vectorise relaxed atomics. So a [`SharedRows`] borrows its numbers as
//! atomics, and the only way to reach them is [`Lanes::get`] and [`Lanes::set`]. Those either use
//! relaxed atomics, or one vector move written in assembly. The compiler must treat that move as
//! opaque, and the processor does with it what relaxed accesses to each aligned lane could have
//! done. A race can therefore lose an update, which SGD tolerates, and nothing worse.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ndarray::{Array2, ArrayViewMut2, s};
use pulp::Simd;

use super::pages::prefer_huge_pages;
use super::vector::Vector;

/// The numbers in a cache line, which is also the widest SIMD register.
const LINE: usize = 16;

/// A matrix whose rows start on cache lines and are padded with zeros to whole lines.
#[derive(Debug)]
pub struct Rows {
    numbers: Vec<f32>,
    /// Where the first cache line of `numbers` starts.
    start: usize,
    rows: usize,
    width: usize,
}

impl Rows {
    pub fn zeros(rows: usize, width: usize) -> Self {
        let numbers = vec![0.0; rows * width.next_multiple_of(LINE) + LINE];
        prefer_huge_pages(&numbers);
        let start = numbers.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LINE;
        Self { numbers, start, rows, width }
    }

    pub fn from_array(matrix: Array2<f32>) -> Self {
        let mut rows = Self::zeros(matrix.nrows(), matrix.ncols());
        rows.view_mut().assign(&matrix);
        rows
    }

    fn stride(&self) -> usize {
        self.width.next_multiple_of(LINE)
    }

    pub fn view_mut(&mut self) -> ArrayViewMut2<'_, f32> {
        ArrayViewMut2::from_shape((self.rows, self.stride()), &mut self.numbers[self.start..])
            .expect("the buffer holds every padded row")
            .slice_move(s![.., ..self.width])
    }

    /// Closes up the padding in place, so that the matrix is never held twice.
    pub fn into_array(mut self) -> Array2<f32> {
        for row in 0..self.rows {
            let from = self.start + row * self.stride();
            self.numbers.copy_within(from..from + self.width, row * self.width);
        }
        self.numbers.truncate(self.rows * self.width);
        self.numbers.shrink_to_fit();
        Array2::from_shape_vec((self.rows, self.width), self.numbers)
            .expect("the buffer was cut to this shape")
    }

    pub fn share(&mut self) -> SharedRows<'_> {
        let stride = self.stride();
        let numbers = &mut self.numbers[self.start..][..self.rows * stride];
        // SAFETY: `AtomicU32` has the size and alignment of `f32`, every bit pattern is valid for
        // both, and the exclusive borrow rules out any other access while the atomics live.
        let cells = unsafe { &*(std::ptr::from_mut(numbers) as *const [AtomicU32]) };
        SharedRows { cells, stride }
    }
}

/// [`Rows`] on loan to any number of threads.
#[derive(Clone, Copy)]
pub struct SharedRows<'a> {
    cells: &'a [AtomicU32],
    stride: usize,
}

impl<'a> SharedRows<'a> {
    #[inline(always)]
    pub fn row(self, index: usize) -> Row<'a> {
        Row(&self.cells[index * self.stride..][..self.stride])
    }
}

/// One padded row of a [`SharedRows`]: whole, aligned cache lines.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a [AtomicU32]);

impl<'a> Row<'a> {
    /// Asks for the row to be brought into cache, ready to be written. Asking only to read it
    /// would cost a second exchange with the core that wrote it last.
    #[inline(always)]
    pub fn prefetch(self) {
        #[cfg(target_arch = "x86_64")]
        for line in self.0.chunks_exact(LINE) {
            // SAFETY: a prefetch accesses nothing; processors without this one pass over it.
            unsafe {
                std::arch::asm!("prefetchw [{}]", in(reg) line.as_ptr(),
                    options(readonly, nostack, preserves_flags));
            }
        }
    }

    /// The first `registers` registers of the first `N` rows. The last row stands in for any
    /// that are missing.
    #[inline(always)]
    pub(super) fn tile<S: Simd, const N: usize>(
        rows: &[Self],
        registers: usize,
    ) -> [&'a [Lanes<S>]; N] {
        let mut tile = [&[][..]; N];
        for (n, lanes) in tile.iter_mut().enumerate() {
            *lanes = &rows[n.min(rows.len() - 1)].lanes()[..registers];
        }
        tile
    }

    /// `C` registers of the row, from the `first`.
    #[inline(always)]
    pub(super) fn span<S: Simd, const C: usize>(self, first: usize) -> &'a [Lanes<S>] {
        &self.lanes()[first..first + C]
    }

    #[inline(always)]
    fn lanes<S: Simd>(self) -> &'a [Lanes<S>] {
        // SAFETY: `Lanes` is `UnsafeCell` around lanes of `f32`, so it is laid out as that many
        // atomics and allows the same shared mutation. A row starts on a cache line, which is
        // enough alignment for any register, and the length is rounded down.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / S::F32_LANES) }
    }
}

/// One SIMD register's worth of a shared row.
#[repr(transparent)]
pub(super) struct Lanes<S: Simd>(std::cell::UnsafeCell<S::f32s>);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn get(&self, simd: S) -> Vector<f32, S> {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the pointer is valid and aligned for the register, and `simd` proves that the
        // processor has the instruction.
        unsafe {
            match x86::proven_lanes::<S>() {
                8 => return Vector::load(simd, &x86::load_256(self.0.get().cast())),
                16 => return Vector::load(simd, &x86::load_512(self.0.get().cast())),
                _ => {}
            }
        }
        let mut lanes = [0.0; LINE];
        for (lane, cell) in lanes.iter_mut().zip(self.cells()) {
            *lane = f32::from_bits(cell.load(Relaxed));
        }
        Vector::load(simd, &lanes)
    }

    #[inline(always)]
    pub fn set(&self, value: Vector<f32, S>) {
        let mut lanes = [0.0; LINE];
        value.store(&mut lanes);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as in `get`; a vector holds the same proof.
        unsafe {
            match x86::proven_lanes::<S>() {
                8 => return x86::store_256(self.0.get().cast(), &lanes[..8]),
                16 => return x86::store_512(self.0.get().cast(), &lanes),
                _ => {}
            }
        }
        for (lane, cell) in lanes.iter().zip(self.cells()) {
            cell.store(lane.to_bits(), Relaxed);
        }
    }

    #[inline(always)]
    fn cells(&self) -> &[AtomicU32] {
        // SAFETY: `Row::lanes` made `self` out of exactly these atomics.
        unsafe { std::slice::from_raw_parts(self.0.get().cast(), S::F32_LANES) }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::any::TypeId;
    use std::arch::asm;
    use std::arch::x86_64::{__m256, __m512};
    use std::mem::transmute;

    use pulp::x86::{V3, V4};

    /// The lanes of `S` if holding one proves that the processor has AVX or AVX-512, else 0.
    #[inline(always)]
    pub fn proven_lanes<S: pulp::Simd>() -> usize {
        let id = TypeId::of::<S>();
        let is_proof = id == TypeId::of::<V3>() || id == TypeId::of::<V4>();
        if is_proof { S::F32_LANES } else { 0 }
    }

    macro_rules! moves {
        ($load:ident, $store:ident, $lanes:literal, $vector:ty, $class:ident, $feature:literal) => {
            #[inline]
            #[target_feature(enable = $feature)]
            pub unsafe fn $load(from: *const $vector) -> [f32; $lanes] {
                let value: $vector;
                // SAFETY: the caller passes a valid, aligned pointer; any bits are valid lanes.
                unsafe {
                    asm!("vmovaps {}, [{}]", out($class) value, in(reg) from,
                        options(readonly, nostack, preserves_flags));
                    transmute::<$vector, [f32; $lanes]>(value)
                }
            }

            #[inline]
            #[target_feature(enable = $feature)]
            pub unsafe fn $store(to: *mut $vector, lanes: &[f32]) {
                let lanes: [f32; $lanes] = lanes.try_into().expect("one register of lanes");
                // SAFETY: the caller passes a valid, aligned pointer into atomics.
                unsafe {
                    let value = transmute::<[f32; $lanes], $vector>(lanes);
                    asm!("vmovaps [{}], {}", in(reg) to, in($class) value,
                        options(nostack, preserves_flags));
                }
            }
        };
    }
    moves!(load_256, store_256, 8, __m256, ymm_reg, "avx");
    moves!(load_512, store_512, 16, __m512, zmm_reg, "avx512f");
}
