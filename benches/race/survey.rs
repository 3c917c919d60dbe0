//! Many calls on one input. Each prints its time, and a loss by which to compare its result.

use std::path::Path;

use ndarray::{Array1, Array2, ShapeBuilder, s};
use tercet::io::{read_npy, read_npy_vector};
use tercet::kmeans::MiniBatch;
use tercet::prelude::*;
use tercet::sprs::CsMat;

use crate::Outcome;
use crate::matrices::sparse;
use crate::measure::time_and_memory;

struct Survey<'a> {
    folder: &'a Path,
    workload: &'a str,
    form: &'a str,
    y: Array1<f64>,
    labels: Array1<usize>,
}

pub fn run(folder: &Path, workload: &str, form: &str, calls: &[&str]) -> Outcome {
    let read = |part| read_npy_vector::<f64>(folder.join(format!("{workload}.{part}.npy")));
    let labels = read("binary")?.mapv(|label| label as usize);
    let survey = Survey { folder, workload, form, y: read("y")?, labels };
    if workload == "sparse" {
        let x = sparse(folder, workload)?;
        let sizes = CsMat::new(
            x.shape(),
            x.indptr().raw_storage().into(),
            x.indices().into(),
            x.data().iter().map(|x| x.abs()).collect(),
        );
        return calls.iter().try_for_each(|call| survey.fits(call, [&x, &x, &sizes]));
    }
    let mut x = read_npy::<f64>(folder.join(format!("{workload}.x.npy")))?;
    if form == "column-major" {
        x = Array2::from_shape_fn(x.dim().f(), |at| x[at]);
    }
    match form {
        "f32" => survey.dense(calls, &x.mapv(|x| x as f32)),
        _ => survey.dense(calls, &x),
    }
}

fn time<T>(
    call: &str,
    work: impl FnMut() -> tercet::Result<T>,
    loss: impl Fn(&T) -> f64,
) -> Outcome {
    let (seconds, peak_bytes, result) = time_and_memory(0.3, work)?;
    let loss = loss(&result);
    println!(
        r#"{{"call": "{call}", "seconds": {seconds}, "peak_bytes": {peak_bytes}, "loss": {loss}}}"#
    );
    Ok(())
}

fn no_loss<T>(_: &T) -> f64 {
    0.0
}

impl Survey<'_> {
    fn dense<F: Float>(&self, calls: &[&str], x: &Array2<F>) -> Outcome {
        let (sizes, first) =
            (x.mapv(|x| x.abs()), |rows: usize| x.slice(s![..rows.min(x.nrows()), ..]));
        let queries = first(if self.form == "row" { 1 } else { usize::MAX });
        calls.iter().try_for_each(|&call| match call {
            "silhouette" => {
                let x = first(6000);
                time(
                    call,
                    || metrics::silhouette(x, self.labels.slice(s![..x.nrows()])),
                    |s| 1.0 + s,
                )
            }
            "classical MDS" => time(call, || Mds::new(2).classical().fit(first(2000)), no_loss),
            "read .npy" => time(
                call,
                || read_npy::<f64>(self.folder.join(format!("{}.x.npy", self.workload))),
                no_loss,
            ),
            "standard scaler" => time(call, || StandardScaler::new().fit(x)?.transform(x), no_loss),
            "cross-validation" | "grid search" | "one-hot" | "write CSV" => {
                self.workflow(call, &x.mapv(F::as_f64))
            }
            _ => self.fits(call, [&x.view(), &queries, &sizes.view()]),
        })
    }

    fn workflow(&self, call: &str, x: &Array2<f64>) -> Outcome {
        let folds = || Folds::by_group(Vec::from_iter((0..x.nrows()).map(|row| row % 5)));
        let alpha = 1.0 / x.nrows() as f64;
        match call {
            "cross-validation" => {
                let work = || {
                    Validation::new(x, &self.y, folds()?)?
                        .score(&Ridge::new(alpha), MeanSquaredError)
                };
                time(call, work, |scores| scores.mean())
            }
            "grid search" => {
                let make = |factor: &f64| LogisticRegression::new().prior(L2(factor * alpha));
                let work = || {
                    Validation::new(x, &self.labels, folds()?)?.search(
                        [1.0, 10.0, 100.0],
                        make,
                        CrossEntropy,
                    )
                };
                time(call, work, |search| search.scores().mean())
            }
            "one-hot" => {
                let codes = x.slice(s![.., ..5]).mapv(|x| (8.0 * x).round());
                let encoder = OneHot::new().also((0..5).map(|j| format!("x{j}")));
                time(call, || encoder.fit(&codes)?.transform(&codes), no_loss)
            }
            _ => {
                let table = Table::from_matrix(0..x.ncols(), x)?;
                time(call, || table.save_csv(self.folder.join("written.csv")), no_loss)
            }
        }
    }

    /// `sizes` are the absolute values of `x`.
    fn fits<F: Float>(
        &self,
        call: &str,
        [x, queries, sizes]: [&impl AsMatrix<Elem = F>; 3],
    ) -> Outcome {
        let (y, labels, alpha) =
            (&self.y.mapv(F::from_f64), &self.labels, 1.0 / self.y.len() as f64);
        let weights = Vec::from_iter((0..y.len()).map(|row| 0.5 + (row % 3) as f64 / 2.0));
        let l1 = if self.workload == "sparse" { 2e-4 } else { 0.01 };
        macro_rules! fit {
            ($estimator:expr, $($data:expr),*) => {{
                let work = || match self.form {
                    "weighted" => $estimator.fit_weighted($($data),*, &weights),
                    _ => $estimator.fit($($data),*),
                };
                time(call, work, |fit| fit.report().objective)
            }};
        }
        macro_rules! apply {
            ($fit:expr, $method:ident) => {{
                let fit = $fit?;
                time(call, || fit.$method(queries), no_loss)
            }};
        }
        let (logistic, kmeans) =
            (LogisticRegression::new().prior(L2(alpha)), KMeans::new(12).max_iterations(20));
        let components = x.as_matrix().columns().min(9) - 1;
        match call {
            "least squares" => fit!(LinearRegression::new(), x, y),
            "ridge" => fit!(Ridge::new(alpha), x, y),
            "lasso" => fit!(Lasso::new(l1), x, y),
            "elastic net" => fit!(ElasticNet::new(2.0 * l1, 0.5), x, y),
            "Poisson" => fit!(
                Ridge::new(0.01).loss(Poisson).optimizer(GradientDescent::new()),
                x,
                &y.mapv(|y| y.abs().round())
            ),
            "SGD, 5 epochs" => fit!(logistic.clone().optimizer(Sgd::new().epochs(5)), x, labels),
            "logistic" => fit!(logistic, x, labels),
            "L1 logistic" => fit!(
                logistic.clone().prior(L1(l1 / 4.0)).optimizer(CoordinateDescent::new()),
                x,
                labels
            ),
            "lasso, validated" => time(call, || Lasso::path().cross_validate(x, y), no_loss),
            "ridge, leave-one-out" => {
                let path = Ridge::path()
                    .prior(AlphaPath::l2().alphas((0..10).map(|at| alpha * 3.0_f64.powi(at))));
                time(call, || path.leave_one_out(x, y), no_loss)
            }
            "Bayesian" => time(call, || BayesianRegression::new().fit(x, y), no_loss),
            "summary" => time(call, || LinearRegression::new().summary(x, y), no_loss),
            "logistic summary" => {
                time(call, || LogisticRegression::new().prior(Flat).summary(x, labels), no_loss)
            }
            "predict" => apply!(Ridge::new(0.1).fit(x, y), predict),
            "predict labels" => apply!(logistic.fit(x, labels), predict),
            "predict_proba" => apply!(logistic.fit(x, labels), predict_proba),
            "PCA" => time(
                call,
                || Pca::new(components).fit(x),
                |fit| 1.0 / fit.explained_variance().sum().as_f64(),
            ),
            "PCA transform" => apply!(Pca::new(components).fit(x), transform),
            "truncated SVD" => time(
                call,
                || TruncatedSvd::new(components).fit(x),
                |fit| 1.0 / fit.singular_values().sum().as_f64(),
            ),
            "NMF" => {
                time(call, || Nmf::new(components).fit(sizes), |fit| fit.reconstruction_error())
            }
            "k-means" => fit!(kmeans, x),
            "k-means predict" => apply!(kmeans.fit(x), predict),
            "mini-batch k-means" => fit!(KMeans::new(12).optimizer(MiniBatch::new()), x),
            "diagonal mixture" => {
                fit!(GaussianMixture::new(6).covariances(Covariances::Diagonal).rounds(10), x)
            }
            "network, 3 epochs" => fit!(MlpRegressor::new([48]).epochs(3), x, y),
            "network predict" => apply!(MlpRegressor::new([48]).epochs(1).fit(x, y), predict),
            _ => Err(format!("there is no call {call:?}").into()),
        }
    }
}
