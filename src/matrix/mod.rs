//! Dense or sparse input, and the threaded pass over its rows.

mod block;
mod centered;
mod covariance;
mod data;
pub(crate) mod folds;
mod input;
mod moments;
mod pass;
mod product;
mod projection;
mod reader;
mod spectrum;

pub use block::Block;
pub(crate) use centered::{Centered, Target};
pub(crate) use covariance::Covariance;
pub use data::Data;
pub(crate) use data::finite_values;
pub use input::{AsMatrix, AsVector, Matrix};
pub use moments::Origin;
pub(crate) use moments::{Moments, RowWeights};
pub(crate) use pass::Pass;
pub(crate) use projection::Projection;
pub(crate) use reader::ColumnSubset;
pub(crate) use spectrum::Decomposition;
