//! The jobs that have no single objective to judge by. Each leaves its result for the judge.

use std::path::Path;

use ndarray::{Array2, Axis, concatenate, s};
use ndarray_npy::write_npy;
use tercet::io::{read_npy, read_npy_vector};
use tercet::prelude::*;

use crate::Outcome;
use crate::matrices::sparse;
use crate::measure::{measure, measure_either};

pub fn run(task: &str, folder: &Path) -> Outcome {
    let first = |name: &str, rows: usize| {
        read_npy::<f64>(folder.join(name)).map(|x| x.slice(s![..rows, ..]).to_owned())
    };
    let result = match task {
        "nmf glosses" | "nmf glosses kl" => factorize(task, &sparse(folder, "glosses")?)?,
        "nmf fashion" | "nmf fashion kl" | "nmf fashion transform" => {
            factorize(task, &first("fashion.x.npy", 10_000)?)?
        }
        "k-means tall" | "k-means fashion" | "k-means tall predict" | "k-means fashion seeded" => {
            let x = read_npy::<f64>(folder.join(if task.contains("tall") {
                "tall.x.npy"
            } else {
                "fashion.x.npy"
            }))?;
            let kmeans = KMeans::new(64).max_iterations(30).tolerance(0.0);
            let kmeans = if task.ends_with("seeded") {
                kmeans
            } else {
                kmeans.initial_centers(x.slice(s![..64, ..]))
            };
            time(task, || kmeans.fit(&x), |fit| fit.predict(&x))?.centers()
        }
        "mixture" | "mixture predict" => {
            let x = first("components.npy", 60_000)?;
            let mixture = GaussianMixture::new(10).initial_means(x.slice(s![..10, ..])).rounds(20);
            time(task, || mixture.fit(&x), |fit| fit.log_density(&x))?
                .log_density(&x)?
                .insert_axis(Axis(1))
        }
        "kde" => {
            let x = first("components.npy", 62_000)?.slice(s![.., ..5]).to_owned();
            let (x, queries) = x.view().split_at(Axis(0), 60_000);
            measure(|| KernelDensity::new().bandwidth(0.5).fit(x)?.log_density(queries))?
                .insert_axis(Axis(1))
        }
        "mlp" | "mlp 5 epochs each" | "mlp predict" => {
            let (x, test) = (
                read_npy::<f32>(folder.join("fashion.x.npy"))?,
                read_npy::<f32>(folder.join("fashion.test.npy"))?,
            );
            let labels =
                read_npy_vector::<f64>(folder.join("fashion.class.npy"))?.mapv(|label| label as u8);
            let fit = time(
                task,
                || MlpClassifier::new([256]).epochs(5).fit(&x, &labels),
                |fit| fit.predict(&x),
            )?;
            fit.predict(test.slice(s![.., 1..]))?.mapv(f64::from).insert_axis(Axis(1))
        }
        "autoencoder" => {
            let x = read_npy::<f32>(folder.join("fashion.x.npy"))?;
            let fit = measure(|| Autoencoder::new([128, 16]).epochs(3).fit(&x))?;
            fit.reconstruction_errors(&x)?.mapv(f64::from).insert_axis(Axis(1))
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
    let fit = match task.ends_with("kl") {
        true => measure(|| Nmf::new(20).loss(KullbackLeibler).rounds(40).fit(x))?,
        false => time(task, || Nmf::new(20).fit(x), |fit| fit.transform(x))?,
    };
    Ok(concatenate![Axis(0), fit.transform(x)?, fit.components().t()])
}

/// Times `fit`, or if the task says so `apply` on its result.
fn time<T, U>(
    task: &str,
    fit: impl Fn() -> tercet::Result<T>,
    apply: impl Fn(&T) -> tercet::Result<U>,
) -> Outcome<T> {
    measure_either(task.ends_with("predict") || task.ends_with("transform"), fit, apply)
}
