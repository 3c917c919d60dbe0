//! The crate as its users meet it, in one test binary.
