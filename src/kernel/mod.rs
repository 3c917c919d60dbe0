//! SIMD kernels, each written once and compiled for every instruction set.

mod bytes;
mod compensated;
mod dispatch;
mod embedding;
mod exponential;
mod float;
mod forces;
mod gram;
mod log_loss;
mod nearest;
mod nonnegative;
mod pages;
mod poisson;
mod prefetch;
mod product;
#[allow(unsafe_code)]
mod shared;
mod slices;
mod steps;
mod symmetric;
mod tile;
mod vector;

pub(crate) use bytes::{cell_ends, short_decimals};
pub(crate) use compensated::{Twofold, add_exact_gradient};
#[cfg(test)]
pub(crate) use dispatch::on_every_path;
pub(crate) use embedding::{
    AdaptiveRow, BlockStep, MAX_INPUTS, adapt_pair, combine_rows, merge_row, score_block,
    score_pairs,
};
pub use float::Float;
pub(crate) use float::TypedView;
pub(crate) use forces::{GROUP, Links, Source, attraction, guttman_row, repulsion};
pub(crate) use gram::{Gram, GramRows};
pub(crate) use log_loss::{
    binary_log_loss, exp_in_place, softmax, softmax_log_loss, softmax_with_log_sums,
};
pub(crate) use nearest::{
    CLOUD, GaussianSum, RANKING_ERROR, TwoLeast, gaussian_sum, ranked_together, squared_distance,
    two_least, weighted_squared_distances,
};
pub(crate) use nonnegative::{Sweeps, ratios};
pub(crate) use pages::{filled_by_bands, room_for, start_writeback, zeroed, zeros};
pub(crate) use poisson::poisson_loss;
pub(crate) use prefetch::{Upcoming, prefetch};
pub(crate) use product::{
    SparseRows, add_product, add_product_fetching, add_transposed_product,
    add_transposed_product_fetching, add_triangular_product,
};
pub(crate) use shared::{Row, Rows, SharedRows};
pub(crate) use slices::{
    BYTE_ROWS, add_column_sums, add_moments, add_moments_around, add_scaled, all, all_finite,
    byte_products, convert, dot, dots_with_rows, for_each_row, gather, place_of_largest,
    squared_length, squared_lengths, sum, transpose, transpose_rows, widen,
};
pub(crate) use steps::{Moving, Stretch, combine, squash};
pub(crate) use symmetric::{Triangle, symmetric};
