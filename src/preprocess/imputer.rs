//! Fills in missing values.

use serde::{Deserialize, Serialize};

use super::tallies::Tally;
use super::{Training, step};
use crate::error::{Error, Result, consistent, require};
use crate::file::{Check, Checked, numbers};
use crate::matrix::{Block, Pass};
use crate::table::{Entry, RowMap, Schema};

/// Replaces each missing value, NaN in a matrix, by one learned from the rest of its column.
///
/// The constructor names the rule for numbers. Text always gets its commonest value; of equals, the
/// first in sorted order.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[1.0], [f64::NAN], [2.0], [9.0]];
/// assert_eq!(Imputer::median().fit(&x)?.transform(&x)?[[1, 0]], 2.0);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// A column with no values to learn from, and infinite values.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Imputer(Rule);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    Mean,
    Median,
    MostFrequent,
    Constant(f64),
}

impl Imputer {
    /// Fills numbers with their mean.
    pub fn mean() -> Self {
        Self(Rule::Mean)
    }

    /// Fills numbers with their median.
    pub fn median() -> Self {
        Self(Rule::Median)
    }

    /// Fills numbers with their commonest value; of equals, the least.
    pub fn most_frequent() -> Self {
        Self(Rule::MostFrequent)
    }

    /// Fills numbers with `value`.
    pub fn constant(value: f64) -> Self {
        Self(Rule::Constant(value))
    }

    pub(crate) fn learn(&self, training: &Training) -> Result<FittedImputer> {
        let schema = training.schema;
        let (mut values, tallied) = match self.0 {
            Rule::Constant(value) => {
                require(value.is_finite(), "the constant", value, "finite")?;
                (vec![value; schema.width()], schema.places(true))
            }
            Rule::Mean => (means(training)?, training.categorical.clone()),
            _ => (vec![0.0; schema.width()], (0..schema.width()).collect()),
        };
        let fill = |j, Tally { values, .. }| {
            let commonest = |order: &dyn Fn(f64, f64) -> std::cmp::Ordering| {
                values
                    .iter()
                    .min_by(|a, b| b.1.total_cmp(&a.1).then_with(|| order(a.0, b.0)))
                    .map(|entry| entry.0)
            };
            Ok(match schema.categories(j) {
                Some(words) => commonest(&|a, b| words[a as usize].cmp(&words[b as usize])),
                None if self.0 == Rule::Median && !training.is_categorical(j) => median(&values),
                None => commonest(&|a, b| a.total_cmp(&b)),
            })
        };
        for (&j, value) in tallied.iter().zip(training.tallies(&tallied, fill)?) {
            values[j] = value.unwrap_or(f64::NAN);
        }
        match values.iter().position(|value| !value.is_finite()) {
            Some(j) => Err(Error::NoValues { column: schema.name(j) }),
            None => Ok(FittedImputer(Checked(Filling { inputs: schema.clone(), values }))),
        }
    }
}

/// NaN for a column with no values.
fn means(training: &Training) -> Result<Vec<f64>> {
    let (x, weights) = (training.data.input(), training.data.row_weights());
    let add = |block: &Block, totals: &mut [f64]| {
        let first = block.range().start;
        block.for_each_entry(|i, j, value| match value.is_nan() {
            true => totals[2 * j + 1] += weights.share(first + i),
            false => totals[2 * j] += weights.share(first + i) * value,
        })
    };
    let totals = Pass::new(x, 1).sum(2 * x.columns(), add);
    if let Some(j) = totals.iter().position(|total| !total.is_finite()) {
        // This names the infinite value.
        training.tallies(&[j / 2], |_, _| Ok(()))?;
    }
    let mean = |&[sum, missing]: &[f64; 2]| {
        if missing < 1.0 - 1e-10 { sum / (1.0 - missing) } else { f64::NAN }
    };
    Ok(totals.as_chunks().0.iter().map(mean).collect())
}

/// The value with half of the weight on each side, or the middle of the two that have.
fn median(values: &[(f64, f64)]) -> Option<f64> {
    let (half, mut below) = (0.5 * values.iter().map(|entry| entry.1).sum::<f64>(), 0.0);
    let at = values.iter().position(|(_, weight)| {
        below += weight;
        below >= half
    })?;
    let next = values.get(at + 1).filter(|_| below == half).unwrap_or(&values[at]);
    Some(values[at].0.midpoint(next.0))
}

/// A fitted [`Imputer`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FittedImputer(Checked<Filling>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Filling {
    inputs: Schema,
    #[serde(with = "numbers")]
    values: Vec<f64>,
}

impl FittedImputer {
    /// What each column is filled with, as text.
    pub fn values(&self) -> Vec<String> {
        self.0
            .values
            .iter()
            .enumerate()
            .map(|(j, &value)| self.0.inputs.text(j, value).into())
            .collect()
    }
}

impl Filling {
    fn outputs(&self, given: &Schema) -> Schema {
        given.clone()
    }
}

impl Check for Filling {
    fn check(&self) -> Result<()> {
        let is_known = |(j, &code): (usize, &f64)| {
            self.inputs.categories(j).is_none_or(|words| {
                code.fract() == 0.0 && (0.0..words.len() as f64).contains(&code)
            })
        };
        let fits = self.values.len() == self.inputs.width()
            && self.values.iter().enumerate().all(is_known);
        consistent(fits, "a value for each column")
    }
}

impl RowMap for Filling {
    fn map(
        &self,
        row: impl Iterator<Item = Entry>,
        mut emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry> {
        row.for_each(|(j, x)| emit(j, if x.is_nan() { self.values[j] } else { x }));
        Ok(())
    }
}

step!(fit Imputer => FittedImputer);
step!(transform FittedImputer);
