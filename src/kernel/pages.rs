//! Large buffers on huge pages, which spare most page faults and most misses of the TLB.

use ndarray::Array2;

use super::Float;

/// A row-major matrix of zeros, none of which has been touched yet.
pub(crate) fn zeros<F: Float>((rows, columns): (usize, usize)) -> Array2<F> {
    let values = bytemuck::zeroed_vec(rows * columns);
    prefer_huge_pages(&values);
    Array2::from_shape_vec((rows, columns), values).expect("sized above")
}

pub(super) fn prefer_huge_pages<F: Float>(numbers: &[F]) {
    const HUGE_PAGE: usize = 2 << 20;
    let bytes: &[u8] = bytemuck::cast_slice(numbers);
    let skipped = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    if let Some(pages) = bytes.get(skipped..).filter(|pages| pages.len() >= HUGE_PAGE) {
        advise(&pages[..pages.len() - pages.len() % HUGE_PAGE]);
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise(pages: &[u8]) {
    // SAFETY: the range lies within a live allocation, and this advice changes no contents. If it
    // is refused, the pages stay small.
    unsafe { libc::madvise(pages.as_ptr() as *mut _, pages.len(), libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise(_: &[u8]) {}
