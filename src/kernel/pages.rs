//! Large buffers on huge pages, which spare most page faults and most misses of the TLB.

use bytemuck::Pod;
use ndarray::Array2;

use super::Float;

/// A row-major matrix of zeros, none of which has been touched yet.
pub(crate) fn zeros<F: Float>((rows, columns): (usize, usize)) -> Array2<F> {
    Array2::from_shape_vec((rows, columns), zeroed(rows * columns)).expect("sized above")
}

/// The symmetric matrix with this `lower` triangle, filled in tiles that stay in cache.
pub(crate) fn symmetric(side: usize, lower: impl Fn(usize, usize) -> f64) -> Array2<f64> {
    const TILE: usize = 16;
    let mut values = zeroed(side * side);
    for first in (0..side).step_by(TILE) {
        for j in 0..side.min(first + TILE) {
            for i in first.max(j)..side.min(first + TILE) {
                values[i * side + j] = lower(i, j);
                values[j * side + i] = values[i * side + j];
            }
        }
    }
    Array2::from_shape_vec((side, side), values).expect("sized above")
}

pub(crate) fn zeroed<T: Pod>(length: usize) -> Vec<T> {
    let values = bytemuck::zeroed_vec(length);
    prefer_huge_pages(&values);
    values
}

/// An empty list with room for about `length` values, if the system grants it.
pub(crate) fn room_for<T>(length: usize) -> Vec<T> {
    let mut values = Vec::new();
    if values.try_reserve_exact(length).is_ok() {
        prefer_huge_pages(values.spare_capacity_mut());
    }
    values
}

pub(super) fn prefer_huge_pages<T>(values: &[T]) {
    // Advice on a part would split the mapping, which the allocator could then not grow in place.
    const PAGE: usize = 4096;
    if size_of_val(values) >= 4 << 20 {
        let start = values.as_ptr().cast::<u8>();
        let before = start.addr() % PAGE;
        advise(start.wrapping_sub(before), before + size_of_val(values));
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise(start: *const u8, length: usize) {
    // SAFETY: this advice changes no contents, of any range. If it is refused, the pages stay small.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise(_: *const u8, _: usize) {}
