//! Dense or sparse input, and the threaded pass over its rows.

mod data;

pub use data::Data;
