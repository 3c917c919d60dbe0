//! tercet's summaries as DataFusion aggregates.
//!
//! A call is `aggregate(job, features…, target)`. The job is a constant: the columns' names and an
//! empty summary. States and results are summaries in MessagePack, or null for no rows.

use std::fmt::Debug;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::datatypes::Field;
use datafusion::common::{Result, ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, Signature, SimpleAggregateUDF, Volatility,
};
use datafusion::prelude::{Expr, ident, lit};
use serde::{Serialize, de::DeserializeOwned};
use tercet::logistic::Sweep;
use tercet::matrix::Digest;
use tercet::ndarray::Array2;

use crate::columns::{self, Column, Names};

/// What can be added up part by part.
pub trait Summary: Debug + Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &str;

    fn add_rows(&mut self, x: &Array2<f64>, target: Option<Column>) -> Result<()>;

    fn add_part(&mut self, other: &Self) -> tercet::Result<()>;
}

impl Summary for Digest {
    const NAME: &str = "tercet_digest";

    fn add_rows(&mut self, x: &Array2<f64>, target: Option<Column>) -> Result<()> {
        let Some(target) = target else { return self.add_unlabeled(x).map_err(failure) };
        let mut y = Vec::new();
        target.push_numbers(&mut y)?;
        self.add(x, &y).map_err(failure)
    }

    fn add_part(&mut self, other: &Self) -> tercet::Result<()> {
        self.merge(other)
    }
}

impl Summary for Sweep<f64, String> {
    const NAME: &str = "tercet_sweep";

    fn add_rows(&mut self, x: &Array2<f64>, target: Option<Column>) -> Result<()> {
        self.add(x, target.ok_or_else(|| failure("the labels are missing"))?.labels()?)
            .map_err(failure)
    }

    fn add_part(&mut self, other: &Self) -> tercet::Result<()> {
        self.merge(other)
    }
}

/// What client, scheduler and executors must all know.
pub fn all() -> [Arc<AggregateUDF>; 2] {
    [function::<Digest>(), function::<Sweep<f64, String>>()].map(Arc::new)
}

fn function<S: Summary>() -> AggregateUDF {
    let start = |_: AccumulatorArgs| {
        Ok(Box::new(Sum::<S> { names: None, summary: None }) as Box<dyn Accumulator>)
    };
    let state = Field::new("summary", DataType::LargeBinary, true);
    let signature = Signature::variadic_any(Volatility::Immutable);
    SimpleAggregateUDF::new_with_signature(
        S::NAME,
        signature,
        DataType::LargeBinary,
        Arc::new(start),
        vec![state.into()],
    )
    .into()
}

pub fn call<S: Summary>(names: &Names, empty: S) -> Result<Expr> {
    // DataFusion repeats a constant for each row, and the rows of a view share their bytes.
    let job = lit(ScalarValue::BinaryView(Some(encode(&(names, empty))?)));
    let columns = names.features.iter().chain(&names.target).map(ident);
    Ok(function::<S>().call([job].into_iter().chain(columns).collect()).alias(S::NAME))
}

/// What a query of one [`call`] found.
pub fn result<S: Summary>(batches: &[RecordBatch]) -> Result<Option<S>> {
    let mut sum = Sum { names: None, summary: None };
    batches.iter().try_for_each(|batch| sum.merge_batch(batch.columns()))?;
    Ok(sum.summary)
}

#[derive(Debug)]
struct Sum<S> {
    names: Option<Names>,
    summary: Option<S>,
}

impl<S: Summary> Accumulator for Sum<S> {
    fn update_batch(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        let Some(job) =
            arrays[0].as_binary_view_opt().and_then(|jobs| jobs.iter().flatten().next())
        else {
            return if arrays[0].is_empty() {
                Ok(())
            } else {
                Err(failure("the first argument is no job"))
            };
        };
        if self.names.is_none() {
            (self.names, self.summary) = Some(decode(job)?).unzip();
        }
        let (names, summary) =
            self.names.as_ref().zip(self.summary.as_mut()).expect("they come together");
        let (x, target) = columns::split(names, &arrays[1..])?;
        summary.add_rows(&x, target)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for part in states[0].as_binary::<i64>().iter().flatten() {
            match &mut self.summary {
                Some(summary) => summary.add_part(&decode(part)?).map_err(failure)?,
                none => *none = Some(decode(part)?),
            }
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::LargeBinary(self.summary.as_ref().map(encode).transpose()?))
    }

    /// About a number for each pair of columns.
    fn size(&self) -> usize {
        let columns = self.names.as_ref().map_or(0, |names| names.features.len());
        size_of::<Self>() + size_of::<f64>() * (columns + 2).pow(2)
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(failure)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(failure)
}

fn failure(cause: impl std::fmt::Display) -> datafusion::error::DataFusionError {
    exec_datafusion_err!("{cause}")
}
