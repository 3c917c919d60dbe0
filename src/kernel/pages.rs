//! Advice to the system on pages. Huge ones spare most page faults and most misses of the TLB.

use bytemuck::Pod;
use ndarray::Array2;
use rayon::prelude::*;

use super::Float;

/// A row-major matrix of zeros, none of which has been touched yet.
pub(crate) fn zeros<F: Float>((rows, columns): (usize, usize)) -> Array2<F> {
    Array2::from_shape_vec((rows, columns), zeroed(rows * columns)).expect("sized above")
}

/// A square whose rows `fill` writes over zeros, a few at a time from the row with a given index.
/// The first touch of a large one's pages is most of the work, and the threads share it.
pub(crate) fn filled_by_bands(side: usize, fill: impl Fn(usize, &mut [f64]) + Sync) -> Array2<f64> {
    const BAND: usize = 16;
    let (mut values, length) = (zeroed(side * side), BAND * side.max(1));
    let fill = |(band, rows): (usize, &mut [f64])| fill(band * BAND, rows);
    match side >= 512 {
        true => values.par_chunks_mut(length).enumerate().for_each(fill),
        false => values.chunks_mut(length).enumerate().for_each(fill),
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

/// Sends a file's changed pages to the disk, without waiting for them.
#[cfg_attr(target_os = "linux", allow(unsafe_code))]
pub(crate) fn start_writeback(_file: &std::fs::File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and no memory is passed. If the call is refused, the pages wait.
    unsafe {
        libc::sync_file_range(
            std::os::fd::AsRawFd::as_raw_fd(_file),
            0,
            0,
            libc::SYNC_FILE_RANGE_WRITE,
        )
    };
}
