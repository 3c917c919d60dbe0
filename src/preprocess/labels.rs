//! Numbers the labels of a target.

use std::collections::BTreeSet;
use std::fmt::Debug;

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::file::Persist;
use crate::matrix::AsVector;

/// Numbers labels from 0, in sorted order. A label that it was not fitted on is an error.
///
/// Classifiers take labels as they are, so this is for code of your own.
///
/// ```
/// use tercet::prelude::*;
///
/// let encoder = LabelEncoder::fit(["dog", "cat", "dog"]);
/// assert_eq!(encoder.transform(["cat", "dog"])?.to_vec(), [0, 1]);
/// assert_eq!(encoder.inverse_transform([1])?[0], "dog");
/// assert!(encoder.transform(["owl"]).is_err());
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelEncoder<C> {
    classes: Vec<C>,
}

impl<C: Ord + Clone + Debug> LabelEncoder<C> {
    /// Finds the distinct labels.
    pub fn fit(labels: impl AsVector<Elem = C>) -> Self {
        Self::of(labels.as_vector())
    }

    pub(crate) fn of<'a>(labels: impl IntoIterator<Item = &'a C>) -> Self
    where
        C: 'a,
    {
        let mut distinct = BTreeSet::new();
        distinct.extend(labels);
        Self { classes: distinct.into_iter().cloned().collect() }
    }

    /// The labels, in the order of their numbers.
    pub fn classes(&self) -> &[C] {
        &self.classes
    }

    /// The number of each label.
    pub fn transform(&self, labels: impl AsVector<Elem = C>) -> Result<Array1<usize>> {
        labels.as_vector().iter().map(|label| self.number(label)).collect()
    }

    /// The label of each number.
    pub fn inverse_transform(&self, numbers: impl AsVector<Elem = usize>) -> Result<Array1<C>> {
        let label =
            |&number: &usize| self.classes.get(number).cloned().ok_or_else(|| unknown(number));
        numbers.as_vector().iter().map(label).collect()
    }

    pub(crate) fn number(&self, label: &C) -> Result<usize> {
        self.classes.binary_search(label).map_err(|_| unknown(label))
    }
}

pub(crate) fn unknown(label: impl Debug) -> Error {
    Error::UnknownLabel { label: format!("{label:?}") }
}

impl<C> Persist for LabelEncoder<C> {
    fn kind() -> String {
        "LabelEncoder".into()
    }
}
