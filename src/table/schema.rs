//! The names and kinds of columns.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};

/// What a [`Table`](super::Table) knows of a column, apart from its values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Column {
    /// As in the header, without padding.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
}

/// What a column holds. Any of its cells may also be missing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// Numbers.
    Numbers,
    /// Text, with each distinct value once.
    Text(Arc<[String]>),
    /// Numbers and words, so that neither reading is safe. Any use of it is an error.
    Mixed {
        /// The first word's line.
        line: u64,
        /// That word.
        word: String,
        /// How many cells are words.
        words: usize,
    },
    /// Text in which two values may be one, like `Male` and `male`. Any use of it is an error.
    Misspelt {
        /// The line of the rarer spelling.
        line: u64,
        /// That spelling, and the commoner one.
        spellings: [String; 2],
    },
}

impl Column {
    pub(crate) fn numbers(name: String) -> Self {
        Self { name, kind: Kind::Numbers }
    }

    pub(crate) fn require_settled(&self) -> Result<()> {
        let column = || self.name.clone();
        match &self.kind {
            Kind::Numbers | Kind::Text(_) => Ok(()),
            Kind::Mixed { line, word, .. } => {
                Err(Error::MixedColumn { column: column(), line: *line, word: word.clone() })
            }
            Kind::Misspelt { line, spellings } => Err(Error::TwoSpellings {
                column: column(),
                line: *line,
                spellings: Box::new(spellings.clone()),
            }),
        }
    }

    pub(crate) fn require_numbers(&self) -> Result<()> {
        match &self.kind {
            // Without a word, it is a column of missing numbers as well.
            Kind::Text(words) if !words.is_empty() => {
                Err(Error::NotNumbers { column: self.name.clone(), example: words[0].clone() })
            }
            _ => self.require_settled(),
        }
    }
}

/// In a matrix, text is its place among the column's categories, and a missing value is NaN.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Schema {
    /// This many columns of numbers, which go by `x0`, `x1`, …
    Unnamed(usize),
    Named(Arc<[Column]>),
}

impl Schema {
    pub fn named(columns: Vec<Column>) -> Result<Self> {
        let mut seen = foldhash::HashSet::default();
        if let Some(twin) = columns.iter().find(|column| !seen.insert(&column.name)) {
            return Err(Error::RepeatedColumn { name: twin.name.clone() });
        }
        Ok(Self::Named(columns.into()))
    }

    pub fn of_numbers(names: impl Iterator<Item = String>) -> Self {
        Self::Named(names.map(Column::numbers).collect())
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Unnamed(width) => *width,
            Self::Named(columns) => columns.len(),
        }
    }

    /// Empty if they have no names.
    pub fn columns(&self) -> &[Column] {
        match self {
            Self::Unnamed(_) => &[],
            Self::Named(columns) => columns,
        }
    }

    pub fn column(&self, j: usize) -> Cow<'_, Column> {
        let unnamed = || Cow::Owned(Column::numbers(format!("x{j}")));
        self.columns().get(j).map_or_else(unnamed, Cow::Borrowed)
    }

    pub fn name(&self, j: usize) -> String {
        self.column(j).name.clone()
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.width()).map(|j| self.name(j)).collect()
    }

    pub fn categories(&self, j: usize) -> Option<&[String]> {
        match &self.columns().get(j)?.kind {
            Kind::Text(categories) => Some(categories),
            _ => None,
        }
    }

    /// The columns that are text, or those that are not.
    pub fn places(&self, text: bool) -> Vec<usize> {
        (0..self.width()).filter(|&j| self.categories(j).is_some() == text).collect()
    }

    /// A value of column `j` as the user wrote it.
    pub fn text(&self, j: usize, value: f64) -> Cow<'_, str> {
        match self.categories(j).and_then(|categories| categories.get(value as usize)) {
            _ if value.is_nan() => "NA".into(),
            Some(category) => category.into(),
            None => (value + 0.0).to_string().into(),
        }
    }

    /// For numbers that are to serve as categories. Long identifiers were rounded as they were read,
    /// so different ones could pass for the same.
    pub fn require_distinct(&self, j: usize, values: &[f64]) -> Result<()> {
        const FIRST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        match values.iter().find(|x| x.abs() >= FIRST_INEXACT) {
            Some(&value) => Err(Error::LongIdentifier { column: self.name(j), value }),
            None => Ok(()),
        }
    }

    /// The column of each name: the one that has it exactly, or else in another letter case.
    pub fn find(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<usize>> {
        let own = self.names();
        let exact: HashMap<&str, usize> = own.iter().map(String::as_str).zip(0..).collect();
        let mut folded = HashMap::default();
        let mut find = |name: &str| {
            if let Some(&j) = exact.get(name) {
                return Ok(j);
            }
            if folded.is_empty() {
                for (j, name) in own.iter().enumerate() {
                    folded.entry(fold(name)).and_modify(|only| *only = None).or_insert(Some(j));
                }
            }
            match folded.get(&fold(name)) {
                Some(only) => only.ok_or_else(|| Error::RepeatedColumn { name: name.into() }),
                None => Err(Error::UnknownColumn { name: name.into(), known: listed(&own) }),
            }
        };
        names.into_iter().map(|name| find(name.as_ref())).collect()
    }

    pub fn require_settled(&self) -> Result<()> {
        self.columns().iter().try_for_each(Column::require_settled)
    }

    pub fn require_numbers(&self) -> Result<()> {
        self.columns().iter().try_for_each(Column::require_numbers)
    }

    /// The error for a cell that cannot be used.
    pub fn fault(&self, row: usize, column: usize, value: f64) -> Error {
        if value.is_finite() {
            let category = self.text(column, value).into();
            return Error::UnseenCategory { column: self.name(column), row, category };
        }
        self.explain(Error::NonFiniteMatrix { row, column, value })
    }

    /// Names the column that an error of a matrix counts to.
    pub fn explain(&self, error: Error) -> Error {
        match error {
            _ if self.columns().is_empty() => error,
            Error::NonFiniteMatrix { row, column, value } if value.is_nan() => {
                Error::MissingValue { column: self.name(column), row }
            }
            Error::NonFiniteMatrix { column, .. }
            | Error::Collinear { column }
            | Error::ColumnScale { column } => {
                Error::InColumn { name: self.name(column), cause: Box::new(error) }
            }
            other => other,
        }
    }
}

/// A name without what people vary in typing it.
fn fold(name: &str) -> String {
    same_text(&name.replace('_', " ")).to_lowercase()
}

/// One form for all texts that look the same: of accents, of spaces, and of wide letters.
pub(crate) fn same_text(text: &str) -> String {
    let text: Cow<str> = if text.is_ascii() { text.into() } else { text.nfkc().collect() };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn listed(names: &[String]) -> String {
    const SHOWN: usize = 30;
    let more = if names.len() > SHOWN { " and more" } else { "" };
    format!("{:?}{more}", &names[..names.len().min(SHOWN)])
}
