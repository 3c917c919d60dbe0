//! Asking for memory before it is needed.

const LINE: usize = 64;

/// Memory that the next block will read, to be fetched bit by bit during this one's arithmetic.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Upcoming<'a> {
    bytes: &'a [u8],
    share: usize,
}

impl<'a> Upcoming<'a> {
    pub fn new<T: bytemuck::Pod>(values: &'a [T]) -> Self {
        let bytes = bytemuck::cast_slice(values);
        Self { bytes, share: 0 }
    }

    /// Plans to have fetched everything after this many calls of `fetch_some`.
    #[inline(always)]
    pub(super) fn spread_over(&mut self, calls: usize) {
        self.share = (self.bytes.len() / calls.max(1)).next_multiple_of(LINE);
    }

    #[inline(always)]
    pub(super) fn fetch_some(&mut self) {
        let (now, later) = self.bytes.split_at(self.share.min(self.bytes.len()));
        now.iter().step_by(LINE).for_each(prefetch);
        self.bytes = later;
    }
}

/// Starts moving the cache line of `value` towards the processor.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch reads and writes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
