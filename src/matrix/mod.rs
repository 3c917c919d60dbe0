//! Dense or sparse input, and the threaded pass over its rows.

mod block;
mod centered;
mod covariance;
mod data;
mod distances;
pub(crate) mod folds;
mod input;
mod lanczos;
mod moments;
mod pairs;
mod pass;
mod principal;
mod product;
mod projection;
mod reader;
mod spectrum;
pub(crate) mod tall;

pub use block::Block;
pub(crate) use centered::{Centered, Target};
pub(crate) use covariance::Covariance;
pub use data::Data;
pub(crate) use data::finite_values;
pub(crate) use distances::Points;
pub use input::{AsMatrix, AsVector, Matrix};
pub(crate) use lanczos::{Eigenpairs, Lanczos, RESOLUTION};
pub use moments::Origin;
pub(crate) use moments::{Moments, RowWeights};
pub(crate) use pairs::Rows;
pub(crate) use pass::Pass;
pub(crate) use principal::{ITERATIVE_TOLERANCE, PrincipalAxes, Route, Wanted};
pub(crate) use product::narrowed;
pub(crate) use projection::Projection;
pub(crate) use reader::ColumnSubset;
pub(crate) use spectrum::Decomposition;
