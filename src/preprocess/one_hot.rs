//! Turns categories into columns of 0 and 1.

use serde::{Deserialize, Serialize};

use super::tallies::Tally;
use super::{MOST_COLUMNS, Training, step};
use crate::error::{Error, Result, consistent};
use crate::file::{Check, Checked};
use crate::table::{Entry, RowMap, Schema};

/// A table is made sparse if it is wider than this, and under a tenth of it would be filled.
const WIDEST_DENSE: usize = 200;

/// Replaces each column of text by one for each of its categories, in sorted order: 1 in the rows
/// that have it, and 0 in the others. They are named like `island=Dream`.
///
/// **A category that was not seen in training is an error**, unless you
/// [`ignore_unseen`](Self::ignore_unseen). A missing value counts as the category `NA`, which comes
/// last. With hundreds of categories, the table that it makes is sparse.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let table = Table::new().with_text("size", ["S", "L", "S"])?;
/// let encoded = OneHot::new().fit(&table)?.transform(&table)?;
/// assert_eq!(encoded.names(), ["size=L", "size=S"]);
/// assert_eq!(encoded.to_array()?, array![[0.0, 1.0], [1.0, 0.0], [0.0, 1.0]]);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct OneHot {
    pub(crate) also: Vec<String>,
    drops_first: bool,
    ignores_unseen: bool,
}

impl OneHot {
    /// Encodes every column of text.
    pub fn new() -> Self {
        Self::default()
    }

    /// Encodes these columns of numbers too. A matrix's are named `x0`, `x1`, …
    pub fn also(self, columns: impl IntoIterator<Item: ToString>) -> Self {
        Self { also: columns.into_iter().map(|name| name.to_string()).collect(), ..self }
    }

    /// Makes no column for each first category, which becomes the baseline. A summary needs this,
    /// since otherwise the columns add up to the intercept's.
    pub fn drop_first(self) -> Self {
        Self { drops_first: true, ..self }
    }

    /// Encodes a category that was not seen in training as all zeros: the same as the baseline, if
    /// there is one.
    pub fn ignore_unseen(self) -> Self {
        Self { ignores_unseen: true, ..self }
    }

    pub(crate) fn learn(&self, training: &Training) -> Result<FittedOneHot> {
        let schema = training.schema;
        let mut encoded = [schema.places(true), schema.find(&self.also)?].concat();
        encoded.sort_unstable();
        encoded.dedup();
        let mut tallies =
            encoded.iter().zip(training.tallies(&encoded, |_, tally| Ok(tally))?).peekable();
        let (mut names, mut columns) = (Vec::new(), Vec::new());
        for j in 0..schema.width() {
            columns.push(match tallies.next_if(|(next, _)| **next == j) {
                Some((_, tally)) => self.encode(schema, j, tally, &mut names)?,
                None => {
                    names.push(schema.name(j));
                    Encoding::Kept(names.len() - 1)
                }
            });
        }
        let outputs = Schema::of_numbers(names.into_iter());
        let indicators = Indicators {
            inputs: schema.clone(),
            outputs,
            columns,
            ignores_unseen: self.ignores_unseen,
        };
        Ok(FittedOneHot(Checked(indicators)))
    }

    /// Adds the names of the new columns for column `j`.
    fn encode(
        &self,
        schema: &Schema,
        j: usize,
        tally: Tally,
        names: &mut Vec<String>,
    ) -> Result<Encoding> {
        if names.len() + tally.values.len() > MOST_COLUMNS {
            let cause = Error::TooWide {
                what: "one-hot encoding",
                limit: MOST_COLUMNS,
                remedy: "leave out identifiers",
            };
            return Err(Error::InColumn { name: schema.name(j), cause: Box::new(cause) });
        }
        let mut values: Vec<f64> = tally.values.into_iter().map(|(value, _)| value).collect();
        schema.require_distinct(j, &values)?;
        if let Some(words) = schema.categories(j) {
            values.sort_by_key(|&code| &words[code as usize]);
        }
        values.extend(tally.has_missing.then_some(f64::NAN));
        let name = schema.name(j);
        let place = |(at, value): (usize, f64)| {
            let is_kept = at > 0 || !self.drops_first;
            names.extend(is_kept.then(|| format!("{name}={}", schema.text(j, value))));
            (key(value), is_kept.then(|| names.len() - 1))
        };
        let mut places: Vec<_> = values.into_iter().enumerate().map(place).collect();
        places.sort_unstable();
        Ok(Encoding::Categories(places))
    }
}

/// The same number for all values that are one category.
fn key(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

/// A fitted [`OneHot`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FittedOneHot(Checked<Indicators>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Indicators {
    inputs: Schema,
    outputs: Schema,
    columns: Vec<Encoding>,
    ignores_unseen: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Encoding {
    /// The column's new place.
    Kept(usize),
    /// Each category's key, in order, and its column unless it is the baseline.
    Categories(Vec<(u64, Option<usize>)>),
}

impl FittedOneHot {
    /// Each column that is not encoded, and its new place.
    pub(crate) fn kept(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.columns.iter().enumerate().filter_map(|(j, encoding)| match encoding {
            Encoding::Kept(place) => Some((j, *place)),
            Encoding::Categories(_) => None,
        })
    }
}

impl Indicators {
    fn outputs(&self, _: &Schema) -> Schema {
        self.outputs.clone()
    }
}

impl Check for Indicators {
    fn check(&self) -> Result<()> {
        let mut places = Vec::new();
        for encoding in &self.columns {
            match encoding {
                Encoding::Kept(place) => places.push(*place),
                Encoding::Categories(each) => {
                    places.extend(each.iter().filter_map(|entry| entry.1))
                }
            }
        }
        places.sort_unstable();
        let fits = self.columns.len() == self.inputs.width()
            && places.into_iter().eq(0..self.outputs.width());
        consistent(
            fits && self.outputs.places(true).is_empty(),
            "a column of its own for each category",
        )
    }
}

impl RowMap for Indicators {
    fn map(
        &self,
        row: impl Iterator<Item = Entry>,
        mut emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry> {
        for (j, x) in row {
            match &self.columns[j] {
                Encoding::Kept(place) => emit(*place, x),
                Encoding::Categories(places) => {
                    match places.binary_search_by_key(&key(x), |entry| entry.0) {
                        Ok(at) => places[at].1.into_iter().for_each(|place| emit(place, 1.0)),
                        Err(_) if self.ignores_unseen && !x.is_infinite() => {}
                        Err(_) => return Err((j, x)),
                    }
                }
            }
        }
        Ok(())
    }

    fn reads_zeros(&self) -> bool {
        self.columns.iter().any(|encoding| matches!(encoding, Encoding::Categories(_)))
    }

    fn makes_sparse(&self) -> bool {
        self.outputs.width() > WIDEST_DENSE.max(10 * self.columns.len())
    }
}

step!(fit OneHot => FittedOneHot);
step!(transform FittedOneHot);
