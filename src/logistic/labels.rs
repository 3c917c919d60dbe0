//! Labels of any type, as class indices.

use ndarray::ArrayView1;

use crate::error::{Error, Result};
use crate::loss::Class;

const MOST_CLASSES: usize = 10_000;

/// The sorted labels, and each row's place among them. Rows without weight are absent: their
/// labels make no class, and their index is never used.
pub(super) fn encode<C: Ord + Clone>(
    labels: ArrayView1<C>,
    weights: Option<&[f64]>,
) -> Result<(Vec<C>, Vec<Class>)> {
    let mut classes: Vec<C> = Vec::new();
    for (row, label) in labels.iter().enumerate() {
        if let Err(place) = classes.binary_search(label)
            && weights.is_none_or(|weights| weights[row] > 0.0)
        {
            if classes.len() == MOST_CLASSES {
                return Err(Error::TooManyClasses { limit: MOST_CLASSES });
            }
            classes.insert(place, label.clone());
        }
    }
    if classes.len() < 2 {
        return Err(Error::OneClass);
    }
    let index = |label| classes.binary_search(label).unwrap_or(0) as Class;
    let indices = labels.iter().map(index).collect();
    Ok((classes, indices))
}
