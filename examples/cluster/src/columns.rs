//! Arrow's columns, as tercet's arrays.

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use serde::{Deserialize, Serialize};
use tercet::ndarray::{Array2, ShapeBuilder};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Names {
    pub features: Vec<String>,
    pub target: Option<String>,
}

pub struct Column<'a> {
    pub name: &'a str,
    pub values: &'a ArrayRef,
}

/// The features as a matrix, and the target if there is one.
pub fn split<'a>(
    names: &'a Names,
    arrays: &'a [ArrayRef],
) -> Result<(Array2<f64>, Option<Column<'a>>)> {
    let all = names.features.iter().chain(&names.target);
    let mut columns = all.zip(arrays).map(|(name, values)| Column { name, values });
    let shape = (arrays.first().map_or(0, |first| first.len()), names.features.len());
    let mut values = Vec::with_capacity(shape.0 * shape.1);
    for column in columns.by_ref().take(shape.1) {
        column.push_numbers(&mut values)?;
    }
    let x = Array2::from_shape_vec(shape.f(), values)
        .map_err(|_| exec_datafusion_err!("a column is missing"))?;
    Ok((x, columns.next()))
}

impl Column<'_> {
    pub fn push_numbers(&self, all: &mut Vec<f64>) -> Result<()> {
        let numbers = self.cast(&DataType::Float64)?;
        let numbers = numbers.as_primitive::<Float64Type>();
        if let Some(row) = numbers.iter().position(|number| !number.is_some_and(f64::is_finite)) {
            let (name, cell) = (self.name, array_value_to_string(self.values, row)?);
            return exec_err!(
                "column {name:?} holds {cell:?}, which is not a finite number; correct it, or leave it out with --ignore"
            );
        }
        all.extend_from_slice(numbers.values());
        Ok(())
    }

    pub fn labels(&self) -> Result<Vec<String>> {
        let text = self.cast(&DataType::Utf8)?;
        let label = |cell: Option<&str>| match cell.map(str::trim) {
            None | Some("" | "NA" | "NaN" | "null" | "NULL") => self.refuse_nulls(),
            Some(label) => Ok(label.to_owned()),
        };
        text.as_string::<i32>().iter().map(label).collect()
    }

    fn cast(&self, to: &DataType) -> Result<ArrayRef> {
        let (name, from) = (self.name, self.values.data_type());
        if self.values.logical_null_count() > 0 {
            return self.refuse_nulls();
        }
        cast(self.values, to).or_else(|_| {
            exec_err!("column {name:?} is of the type {from}; leave it out with --ignore")
        })
    }

    fn refuse_nulls<T>(&self) -> Result<T> {
        exec_err!("column {:?} holds a null; fill it, or leave those rows out", self.name)
    }
}
