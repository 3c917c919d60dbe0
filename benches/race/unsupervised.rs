//! The jobs that need no targets. Each leaves its result for the judge.

use std::path::Path;

use ndarray::{Array2, Axis, concatenate, s};
use ndarray_npy::write_npy;
use tercet::io::read_npy;
use tercet::prelude::*;

use crate::Outcome;
use crate::matrices::glosses;
use crate::measure::measure;

pub fn run(task: &str, folder: &Path) -> Outcome {
    let first = |name: &str, rows: usize| {
        read_npy::<f64>(folder.join(name)).map(|x| x.slice(s![..rows, ..]).to_owned())
    };
    let result = match task {
        "nmf glosses" | "nmf glosses kl" => factorize(task, &glosses(folder)?)?,
        "nmf fashion" | "nmf fashion kl" | "nmf fashion transform" => {
            factorize(task, &first("fashion.x.npy", 10_000)?)?
        }
        "mds" => {
            let x = first("components.npy", 2000)?;
            measure(|| Mds::new(2).fit(&x))?.embedding().to_owned()
        }
        _ => {
            let x = first("components.npy", if task == "t-sne" { 10_000 } else { 100_000 })?;
            measure(|| Tsne::new(2).fit(&x))?.embedding().to_owned()
        }
    };
    Ok(write_npy(folder.join("solution.npy"), &result)?)
}

/// W above Hᵀ.
fn factorize(task: &str, x: &impl AsMatrix<Elem = f64>) -> Outcome<Array2<f64>> {
    let fit = match task.rsplit(' ').next() {
        Some("kl") => measure(|| Nmf::new(20).loss(KullbackLeibler).fit(x))?,
        Some("transform") => {
            let fit = Nmf::new(20).fit(x)?;
            measure(|| fit.transform(x))?;
            fit
        }
        _ => measure(|| Nmf::new(20).fit(x))?,
    };
    eprintln!("{:?}", (fit.report().iterations, fit.report().objective));
    Ok(concatenate![Axis(0), fit.transform(x)?, fit.components().t()])
}
