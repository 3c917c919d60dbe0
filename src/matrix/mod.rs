//! Dense or sparse input, and the threaded pass over its rows.

mod block;
mod centered;
mod covariance;
mod data;
mod input;
mod moments;
mod pass;
mod product;
mod reader;

pub use block::Block;
pub(crate) use centered::{Centered, Columns, Target};
pub(crate) use covariance::Covariance;
pub use data::Data;
pub use input::{AsMatrix, AsVector, Matrix};
pub use moments::Origin;
pub(crate) use moments::{Moments, RowWeights};
pub(crate) use pass::Pass;
