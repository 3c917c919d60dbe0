//! GloVe: word vectors fitted to the logarithms of co-occurrence counts.
//!
//! It reads the same [`Corpus`](crate::word2vec::Corpus) and gives the same
//! [`WordVectors`](crate::word2vec::WordVectors) as word2vec.

mod adagrad;
mod cooccurrences;
mod estimator;
mod model;
mod saved;

pub use adagrad::AdaGrad;
pub use cooccurrences::Cooccurrences;
pub use estimator::{FittedGlove, Glove};
pub use model::{Factors, GloveModel};

#[cfg(test)]
mod tests;
