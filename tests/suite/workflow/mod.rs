//! From a file to a saved model.

mod any_bytes;
mod csv;
mod jobs;
mod metrics;
mod pipelines;
mod plots;
mod preparation;
mod saving;
mod sparse_and_npy;
