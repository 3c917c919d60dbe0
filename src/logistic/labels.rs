//! Labels of any type, as class indices.

use ndarray::ArrayView1;

use crate::error::{Error, Result, require_positive};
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
    let (classes, indices) = encode(labels, data.weights())?;
    let data = weigh_classes(data.with_targets(indices)?, classes.len(), class_weights)?;
    Ok((data, classes))
}

fn weigh_classes<'a>(
    data: Data<'a, Class>,
    classes: usize,
    class_weights: &ClassWeights,
) -> Result<Data<'a, Class>> {
    let own = |row: usize| data.weights().map_or(1.0, |weights| weights[row]);
    let rows = || data.targets().iter().enumerate().map(|(row, &class)| (own(row), class as usize));
    let factors = match class_weights {
        ClassWeights::Equal => return Ok(data),
        ClassWeights::Each(factors) if factors.len() != classes => {
            return Err(Error::WrongCount {
                input: "class weights",
                expected: classes,
                found: factors.len(),
            });
        }
        ClassWeights::Each(factors) => factors.clone(),
        ClassWeights::Balanced => {
            let mut totals = vec![0.0; classes];
            rows().for_each(|(weight, class)| totals[class] += weight);
            totals.iter().map(|total| data.total_weight() / (classes as f64 * total)).collect()
        }
    };
    factors.iter().try_for_each(|&factor| require_positive("a class weight", factor))?;
    let weights = rows().map(|(weight, class)| weight * factors[class]).collect();
    data.with_weights(weights)
}

/// The sorted labels, and each row's place among them. Rows without weight are absent: their
/// labels make no class, and their index is never used.
fn encode<C: Ord + Clone>(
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
