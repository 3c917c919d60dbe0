//! Labels of any type, as class indices.

use ndarray::ArrayView1;

use crate::error::{Error, Result};
use crate::loss::{Class, ClassWeights};
use crate::matrix::Data;

pub(crate) const MOST_CLASSES: usize = 10_000;

/// The data with its classes as targets and their weights applied, and the sorted labels.
pub(crate) fn label<'a, C: Ord + Clone>(
    data: Data<'a>,
    labels: ArrayView1<C>,
    class_weights: &ClassWeights,
) -> Result<(Data<'a, Class>, Vec<C>)> {
    data.check_length("y", labels.len())?;
    let (classes, indices) = distinct(labels, data.weights())?;
    if classes.len() < 2 {
        return Err(Error::OneClass);
    }
    let data = data.with_targets(indices)?;
    if *class_weights == ClassWeights::Equal {
        return Ok((data, classes));
    }
    let totals = Vec::from_iter(data.class_totals(classes.len()).iter().map(|total| total.1));
    Ok((data.with_class_factors(&class_weights.factors(&totals)?)?, classes))
}

/// The sorted labels, and each row's place among them. Rows without weight are absent: their
/// labels make no class, and their index is never used.
pub(crate) fn distinct<C: Ord + Clone>(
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
    let index = |label| classes.binary_search(label).unwrap_or(0) as Class;
    let indices = labels.iter().map(index).collect();
    Ok((classes, indices))
}
