//! SIMD kernels, each written once over [`Vector`] and compiled for every instruction set.

mod dispatch;
mod embedding;
mod exponential;
mod float;
mod log_loss;
#[allow(unsafe_code)]
mod shared;
mod vector;

pub(crate) use embedding::{BlockStep, MAX_INPUTS, combine_rows, merge_row, score_block};
pub use float::Float;
pub(crate) use log_loss::{binary_log_loss, softmax_log_loss};
pub(crate) use shared::{Row, Rows, SharedRows};
