//! Word vectors: training them with word2vec, and everything that is done with them afterwards.
//!
//! - [`Corpus`] reads text, and [`Phrases`] joins words such as `new_york` in it.
//! - [`Word2Vec`] trains on it.
//! - [`WordVectors`] answers queries, and reads and writes the usual files.

pub(crate) mod corpus;
mod encoding;
pub(crate) mod epochs;
mod estimator;
mod evaluate;
mod formats;
mod hogwild;
mod hot;
mod huffman;
mod lines;
mod loss;
pub(crate) mod model;
pub(crate) mod pairs;
mod phrases;
mod questions;
mod saved;
mod search;
mod sketch;
mod text;
mod vectors;
pub(crate) mod vocabulary;
mod windows;
mod worker;

pub use corpus::Corpus;
pub use estimator::{FittedWord2Vec, Word2Vec};
pub use evaluate::{Accuracy, AnalogyScore, SimilarityScore};
pub use hogwild::Hogwild;
pub use huffman::{Branch, Huffman};
pub use loss::{HierarchicalSoftmax, NegativeSampling, Outputs, Sampled, SampledLoss};
pub use model::{Embeddings, Text, WordModel};
pub use phrases::{FittedPhrases, Phrases};
pub use vectors::{Neighbors, WordVectors};
