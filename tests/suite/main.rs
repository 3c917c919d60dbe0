//! The crate as its users meet it, in one test binary.

mod clustering;
mod density;
mod digests;
mod every_estimator;
mod inference;
mod least_squares;
mod logistic;
mod losses;
mod maps;
mod neural;
mod nmf;
mod online;
mod optimizers;
mod paths;
mod pca;
mod published;
mod routes;
mod support;
mod sweeps;
mod triad;
mod words;
mod workflow;
