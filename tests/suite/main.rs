//! The crate as its users meet it, in one test binary.

mod every_estimator;
mod least_squares;
mod logistic;
mod pca;
mod published;
mod support;
mod triad;
mod words;
