//! The jobs on rows that come in batches. Those with a quality leave their result for the judge.

use std::path::Path;

use ndarray::{Array2, Axis, concatenate};
use ndarray_npy::write_npy;
use tercet::io::{read_npy, read_npy_vector};
use tercet::prelude::*;

use crate::Outcome;
use crate::matrices::sparse;
use crate::measure::measure;

const BATCH_ROWS: usize = 5000;

/// Reads a file of numbers, and fits what the task says.
pub fn file(task: &str, path: &Path) -> Outcome {
    let read =
        |take: &mut (dyn FnMut(&Table, ndarray::Array1<f64>) -> tercet::Result<()> + Send)| {
            Csv::new().read_batches(path, |mut table| {
                let y = table.take_numbers("x0")?;
                take(&table, y)
            })
        };
    measure(|| match task {
        "least-squares" => {
            let mut digest = Digest::new();
            read(&mut |table, y| digest.add(table.matrix()?, &y))?;
            LinearRegression::new().fit_digest(&digest).map(drop)
        }
        "logistic" => LogisticRegression::new()
            .fit_batches(|sweep| {
                read(&mut |table, y| sweep.add(table.matrix()?, y.mapv(|y| y > 0.0)))
            })
            .map(drop),
        _ => Csv::new().read_batches(path, |_| Ok(())),
    })
}

pub fn batches(task: &str, workload: &str, folder: &Path) -> Outcome {
    let labels =
        read_npy_vector::<f64>(folder.join(format!("{workload}.binary.npy")))?.mapv(|y| y > 0.0);
    let ranges =
        || (0..labels.len()).step_by(BATCH_ROWS).map(|at| at..labels.len().min(at + BATCH_ROWS));
    let result = if workload.ends_with("glosses") {
        let x = sparse(folder, workload)?;
        classify(ranges().map(|rows| x.slice_outer(rows)).collect(), &labels)?
    } else {
        let x = read_npy::<f64>(folder.join(format!("{workload}.x.npy")))?;
        let all = Vec::from_iter(x.axis_chunks_iter(Axis(0), BATCH_ROWS));
        match task {
            "pca" => measure(|| {
                let mut digest = Digest::new();
                all.iter().try_for_each(|x| digest.add_unlabeled(x))?;
                Pca::new(10).fit_digest(&digest)
            })?
            .components()
            .to_owned(),
            "k-means" => measure(|| {
                let mut learner = KMeans::new(64).online();
                all.iter().try_for_each(|x| learner.partial_fit(x))?;
                learner.fitted()
            })?
            .centers(),
            "mlp" => measure(|| {
                let mut learner = MlpClassifier::new([64]).online([false, true])?;
                let mut batches = all.iter().zip(labels.axis_chunks_iter(Axis(0), BATCH_ROWS));
                batches.try_for_each(|(x, labels)| learner.partial_fit(x, labels))?;
                learner.fitted()?.predict_proba(all[0])
            })?,
            _ => classify(all, &labels)?,
        }
    };
    Ok(write_npy(folder.join("solution.npy"), &result)?)
}

/// The coefficients and then the intercept, after one pass.
fn classify(
    all: Vec<impl AsMatrix<Elem = f64>>,
    labels: &ndarray::Array1<bool>,
) -> Outcome<Array2<f64>> {
    let fit = measure(|| {
        let estimator = LogisticRegression::new().prior(L2(1.0 / labels.len() as f64));
        let mut learner = estimator.optimizer(Sgd::new()).online([false, true])?;
        let mut batches = all.iter().zip(labels.axis_chunks_iter(Axis(0), BATCH_ROWS));
        batches.try_for_each(|(x, labels)| learner.partial_fit(x, labels))?;
        learner.fitted()
    })?;
    Ok(concatenate![Axis(1), fit.coefficients(), fit.intercepts().insert_axis(Axis(0))])
}
