//! What a model learns from.

use std::borrow::Cow;

/// An input with its targets and sample weights, checked against each other.
#[derive(Clone, Debug)]
pub struct Data<'a, T: Clone, I> {
    input: I,
    targets: Cow<'a, [T]>,
    weights: Option<Cow<'a, [f64]>>,
    total_weight: f64,
}

impl<T: Clone, I> Data<'_, T, I> {
    /// An input that is not a matrix and holds its own targets, as a corpus does. It has no
    /// sample weights, and counts as `samples` samples.
    pub fn from_input(input: I, samples: usize) -> Self {
        Self {
            input,
            targets: Cow::Borrowed(&[]),
            weights: None,
            total_weight: samples as f64,
        }
    }

    /// The input.
    pub fn input(&self) -> &I {
        &self.input
    }

    /// One target per row, or none if the input holds its own.
    pub fn targets(&self) -> &[T] {
        &self.targets
    }

    /// One weight per row, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }
}
