//! Named columns of numbers and text, with missing values: [`Table`].

mod mapping;
mod matching;
mod schema;
mod view;

use std::fmt;

use indexmap::IndexSet;
use ndarray::{Array1, Array2};
use sprs::CsMat;

pub(crate) use self::mapping::{Entry, Mapping, RowMap, Unchanged};
pub use self::schema::{Column, Kind};
pub(crate) use self::schema::{Schema, same_text};
pub use self::view::{Features, TableView};
use crate::error::{Error, Result};
use crate::kernel::Float;
use crate::matrix::{AsMatrix, AsVector, Matrix};

/// Named columns of numbers or text, in which any cell may be missing.
///
/// [`Table::read`] makes one from a file. A [`Pipeline`](crate::pipeline::Pipeline) takes it as it
/// is, and [`matrix`](Self::matrix) lends one that is all numbers to any estimator. Columns are
/// found by name, in another letter case too.
///
/// ```
/// use tercet::prelude::*;
///
/// let mut table = Table::new()
///     .with_numbers("Area", [50.0, 80.0, 110.0])?
///     .with_text("City", ["Lyon", "Nice", "Lyon"])?
///     .with_numbers("Rent", [700.0, 1000.0, 1300.0])?;
/// let rent = table.take_numbers("rent")?;
/// let fit = LinearRegression::new().fit(table.select(["area"])?.matrix()?, &rent)?;
/// assert!((fit.coefficients()[0] - 10.0).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) schema: Schema,
    pub(crate) values: Values,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    /// Row-major.
    Dense(Array2<f64>),
    Sparse(CsMat<f64>),
}

impl Values {
    fn as_matrix(&self) -> Matrix<'_> {
        match self {
            Self::Dense(values) => values.as_matrix(),
            Self::Sparse(values) => values.as_matrix(),
        }
    }
}

impl Default for Table {
    fn default() -> Self {
        Self::new()
    }
}

impl Table {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::dense(Schema::Named([].into()), Array2::zeros((0, 0)))
    }

    pub(crate) fn dense(schema: Schema, values: Array2<f64>) -> Self {
        Self { schema, values: Values::Dense(values) }
    }

    /// A copy of a dense or sparse matrix, with a name for each column. NaN is a missing value.
    pub fn from_matrix(names: impl IntoIterator<Item: ToString>, x: impl AsMatrix) -> Result<Self> {
        let schema = Schema::named(
            names.into_iter().map(|name| Column::numbers(name.to_string())).collect(),
        )?;
        let (matrix, found) = (x.as_matrix(), schema.width());
        if found != matrix.columns() {
            return Err(Error::WrongCount { input: "names", expected: matrix.columns(), found });
        }
        Mapping::new(&TableView { schema: schema.clone(), matrix }, &Unchanged, schema).table()
    }

    /// Adds a column of numbers, in which NaN is a missing value. It copies the table.
    pub fn with_numbers(self, name: &str, values: impl AsVector<Elem: Float>) -> Result<Self> {
        let values = values.as_vector().iter().map(|x| x.as_f64()).collect();
        self.with_column(Column::numbers(name.into()), values)
    }

    /// Adds a column of text, in which `""` is a missing value. It copies the table.
    pub fn with_text(self, name: &str, values: impl IntoIterator<Item: ToString>) -> Result<Self> {
        let mut words = IndexSet::<String, foldhash::fast::RandomState>::default();
        let code = |word: String| {
            if word.is_empty() { f64::NAN } else { words.insert_full(word).0 as f64 }
        };
        let codes = values.into_iter().map(|word| word.to_string()).map(code).collect();
        self.with_column(
            Column { name: name.into(), kind: Kind::Text(words.into_iter().collect()) },
            codes,
        )
    }

    fn with_column(self, column: Column, values: Vec<f64>) -> Result<Self> {
        let (x, width) = (self.table_view(), self.schema.width());
        if width > 0 && values.len() != self.rows() {
            return Err(Error::WrongCount {
                input: "values",
                expected: self.rows(),
                found: values.len(),
            });
        }
        let own = (0..width).map(|j| self.schema.column(j).into_owned());
        let schema = Schema::named(own.chain([column]).collect())?;
        let mut all = match width {
            0 => Array2::zeros((values.len(), 1)),
            _ => Mapping::new(&x, &Unchanged, schema.clone()).dense()?,
        };
        all.column_mut(width).assign(&Array1::from(values));
        Ok(Self::dense(schema, all))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.as_matrix().rows()
    }

    /// The columns' names.
    pub fn names(&self) -> Vec<String> {
        self.schema.names()
    }

    /// The columns' names and kinds; none if the table was prepared from a bare matrix.
    pub fn columns(&self) -> &[Column] {
        self.schema.columns()
    }

    /// The values, uncopied, for any `fit` or `predict`. It fails if one is text or is missing.
    pub fn matrix(&self) -> Result<Matrix<'_>> {
        self.table_view().matrix()
    }

    /// A dense copy of the values. It fails if one is text or is missing.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        self.table_view().to_array()
    }

    /// A column as numbers. It fails if one is text or is missing.
    pub fn numbers(&self, name: &str) -> Result<Array1<f64>> {
        let j = self.find(name)?;
        self.schema.column(j).require_numbers()?;
        self.complete_column(j).map(Array1::from)
    }

    /// A column as text, whatever it holds. It fails if a value is missing, or is a whole number too
    /// long for f64 to tell from its neighbours.
    pub fn labels(&self, name: &str) -> Result<Array1<String>> {
        let j = self.find(name)?;
        let values = self.complete_column(j)?;
        self.schema.require_distinct(j, &values)?;
        Ok(values.into_iter().map(|x| self.schema.text(j, x).into_owned()).collect())
    }

    /// Takes a column out as [`numbers`](Self::numbers): a target to predict from the rest.
    pub fn take_numbers(&mut self, name: &str) -> Result<Array1<f64>> {
        let numbers = self.numbers(name)?;
        self.remove([name]).map(|()| numbers)
    }

    /// Takes a column out as [`labels`](Self::labels): classes to predict from the rest.
    pub fn take_labels(&mut self, name: &str) -> Result<Array1<String>> {
        let labels = self.labels(name)?;
        self.remove([name]).map(|()| labels)
    }

    /// A copy of these columns, in this order.
    pub fn select(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.table_view().pick(&self.schema.find(names)?)
    }

    /// Removes these columns, in place.
    pub fn remove(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let mut is_kept = vec![true; self.schema.width()];
        self.schema.find(names)?.into_iter().for_each(|j| is_kept[j] = false);
        let kept: Vec<usize> = (0..is_kept.len()).filter(|&j| is_kept[j]).collect();
        let Values::Dense(values) = &mut self.values else {
            *self = self.table_view().pick(&kept)?;
            return Ok(());
        };
        let (rows, width) = values.dim();
        let mut all = std::mem::take(values).into_raw_vec_and_offset().0;
        let (runs, mut end) = (Vec::from_iter(kept.chunk_by(|a, b| a + 1 == *b)), 0);
        for start in (0..rows).map(|row| row * width) {
            for run in &runs {
                all.copy_within(start + run[0]..start + run[0] + run.len(), end);
                end += run.len();
            }
        }
        all.truncate(end);
        *values = Array2::from_shape_vec((rows, kept.len()), all).expect("whole rows are left");
        self.schema =
            Schema::Named(kept.iter().map(|&j| self.schema.column(j).into_owned()).collect());
        Ok(())
    }

    /// The rows that have a value in each of these columns, for [`Features::select_rows`].
    pub fn complete_rows(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<usize>> {
        let mut rows: Vec<usize> = (0..self.rows()).collect();
        for j in self.schema.find(names)? {
            self.schema.column(j).require_settled()?;
            let values = self.table_view().column(j);
            rows.retain(|&row| !values[row].is_nan());
        }
        Ok(rows)
    }

    fn find(&self, name: &str) -> Result<usize> {
        Ok(self.schema.find([name])?[0])
    }

    fn complete_column(&self, j: usize) -> Result<Vec<f64>> {
        self.schema.column(j).require_settled()?;
        let values = match &self.values {
            Values::Dense(values) => values.column(j).to_vec(),
            Values::Sparse(_) => self.table_view().column(j),
        };
        match values.iter().position(|x| !x.is_finite()) {
            Some(row) => Err(self.schema.fault(row, j, values[row])),
            None => Ok(values),
        }
    }
}

impl PartialEq for Table {
    /// The same names and the same cells.
    fn eq(&self, other: &Self) -> bool {
        let same = |j: usize| {
            let cells = [self, other].map(|table| table.table_view().column(j));
            let mut pairs = cells[0].iter().zip(&cells[1]);
            std::mem::discriminant(&self.schema.column(j).kind)
                == std::mem::discriminant(&other.schema.column(j).kind)
                && pairs.all(|(&a, &b)| self.schema.text(j, a) == other.schema.text(j, b))
        };
        self.rows() == other.rows()
            && self.names() == other.names()
            && (0..self.schema.width()).all(same)
    }
}

/// A line for each column: what it holds, and how much is missing.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} rows, {} columns", self.rows(), self.schema.width())?;
        let mut missing = vec![0; self.schema.width()];
        crate::matrix::Pass::new(&self.values.as_matrix(), 1).for_each(|block| {
            block.for_each_entry(|_, j, x| missing[j] += usize::from(x.is_nan()))
        });
        let width = self
            .columns()
            .iter()
            .map(|column| column.name.chars().count())
            .max()
            .unwrap_or(0)
            .min(60);
        for (Column { name, kind }, missing) in self.columns().iter().zip(missing) {
            write!(f, "\n  {name:width$}  ")?;
            match kind {
                Kind::Numbers => write!(f, "numbers")?,
                Kind::Text(words) => write!(f, "text, {} distinct", words.len())?,
                Kind::Mixed { line, word, .. } => {
                    write!(f, "numbers mixed with words ({word:?} on line {line})")?;
                    continue;
                }
                Kind::Misspelt { line, spellings: [rare, common] } => {
                    write!(f, "text, with both {common:?} and {rare:?} (line {line})")?;
                    continue;
                }
            }
            if missing > 0 {
                write!(f, ", {missing} missing")?;
            }
        }
        Ok(())
    }
}
