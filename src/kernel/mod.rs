//! SIMD kernels, each written once over [`Vector`] and compiled for every instruction set.

mod dispatch;
mod exponential;
mod float;
mod log_loss;
mod vector;

pub use float::Float;
pub(crate) use log_loss::{binary_log_loss, softmax_log_loss};
