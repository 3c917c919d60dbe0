//! Chooses the instruction set at run time.

#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(super) enum Path {
    Portable,
    /// Lanes as wide as AVX-512's in plain code, to test that width on any processor.
    #[cfg(test)]
    Emulated512,
    #[cfg(target_arch = "x86_64")]
    Avx2(V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(V4),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
}

impl Path {
    #[inline]
    pub(super) fn best() -> Self {
        #[cfg(test)]
        if let Some(path) = FORCED.get() {
            return path;
        }
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => Self::Avx512(simd),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => Self::Avx2(simd),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => Self::Neon(simd),
            _ => Self::Portable,
        }
    }
}

/// The bound makes `body` a plain `FnOnce`. A closure that could be called twice is reached
/// through a shim, which is not inlined and so loses the instruction set.
#[inline(always)]
pub(super) fn vectorize<R>(simd: impl pulp::Simd, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// Runs `body` with the best instruction set enabled and its token bound to `simd`.
///
/// Only code inlined into `body` gets those instructions, so whatever it calls must be
/// `#[inline(always)]`, closures included.
macro_rules! dispatch {
    (|$simd:ident| $body:expr) => {{
        use $crate::kernel::dispatch::{Path, dispatch};
        match Path::best() {
            Path::Portable => dispatch!(@with pulp::Scalar, $simd, $body),
            #[cfg(test)]
            Path::Emulated512 => dispatch!(@with pulp::Scalar512b, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(token) => dispatch!(@with token, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            Path::Avx512(token) => dispatch!(@with token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            Path::Neon(token) => dispatch!(@with token, $simd, $body),
        }
    }};
    (@with $token:expr, $simd:ident, $body:expr) => {{
        let $simd = $token;
        $crate::kernel::dispatch::vectorize($simd, #[inline(always)] move || $body)
    }};
}
pub(super) use dispatch;

#[cfg(test)]
thread_local! {
    static FORCED: std::cell::Cell<Option<Path>> = const { std::cell::Cell::new(None) };
}

/// Runs `test` once for each path that this processor can take, on this thread.
#[cfg(test)]
pub(crate) fn on_every_path(mut test: impl FnMut()) {
    let paths = [
        Some(Path::Portable),
        Some(Path::Emulated512),
        #[cfg(target_arch = "x86_64")]
        V3::try_new().map(Path::Avx2),
        None,
    ];
    for path in paths {
        FORCED.set(path);
        test();
    }
}
