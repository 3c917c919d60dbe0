//! The jobs on matrices, each through the public interface with default settings.

use std::path::Path;

use ndarray::{Array1, Array2, Axis, ShapeBuilder, concatenate};
use ndarray_npy::{read_npy, write_npy};
use tercet::prelude::*;
use tercet::sprs::CsMat;

use crate::Outcome;
use crate::measure::{measure, measure_either};

struct Job<'a> {
    folder: &'a Path,
    task: &'a str,
    workload: &'a str,
    call: &'a str,
    target: &'a str,
    /// The prior's strength, or the number of components.
    setting: f64,
}

pub fn run(arguments: &[&str]) -> Outcome {
    let &[folder, task, workload, form, call, target, setting] = arguments else {
        return Err("expected: folder task workload form call target setting".into());
    };
    let job =
        Job { folder: Path::new(folder), task, workload, call, target, setting: setting.parse()? };
    if workload == "glosses" {
        return job.run(&sparse(job.folder, workload)?);
    }
    let x: Array2<f64> = job.read("x")?;
    match form {
        "f32" => job.run(&x.mapv(|value| value as f32)),
        "column-major" => job.run(&Array2::from_shape_fn(x.dim().f(), |at| x[at])),
        _ => job.run(&x),
    }
}

pub fn sparse(folder: &Path, workload: &str) -> Outcome<CsMat<f64>> {
    let path = |part| folder.join(format!("{workload}.{part}.npy"));
    let indices = |part| {
        read_npy(path(part)).map(|values: Array1<i64>| values.mapv(|value| value as usize).to_vec())
    };
    let (shape, values): (_, Array1<f64>) = (indices("shape")?, read_npy(path("data"))?);
    Ok(CsMat::new((shape[0], shape[1]), indices("indptr")?, indices("indices")?, values.to_vec()))
}

impl Job<'_> {
    fn read<T: ndarray_npy::ReadNpyExt>(&self, part: &str) -> Outcome<T> {
        Ok(read_npy(self.folder.join(format!("{}.{part}.npy", self.workload)))?)
    }

    /// Times the job, and saves its solution for the judge.
    fn run<F: Float>(&self, x: &impl AsMatrix<Elem = F>) -> Outcome {
        let (alpha, k) = (self.setting, self.setting as usize);
        let solution = match self.task {
            "pca" => {
                let fit = self.time(|| Pca::new(k).fit(x), |fit| fit.transform(x))?;
                fit.components().to_owned()
            }
            "svd" => {
                let fit = self.time(|| TruncatedSvd::new(k).fit(x), |fit| fit.transform(x))?;
                fit.components().to_owned()
            }
            task @ ("logistic" | "l1-logistic") => {
                let (labels, new) =
                    (self.read::<Array1<i64>>(self.target)?, LogisticRegression::new);
                let fit = || match task {
                    "logistic" => new().prior(L2(alpha)).fit(x, &labels),
                    _ => new().prior(L1(alpha)).optimizer(CoordinateDescent::new()).fit(x, &labels),
                };
                let fit = self.time(fit, |fit| fit.predict_proba(x))?;
                concatenate![Axis(1), fit.coefficients(), fit.intercepts().insert_axis(Axis(1))]
            }
            "lasso-cv" => {
                // The peers' folds: five runs of rows.
                let y = self.read::<Array1<f64>>(self.target)?.mapv(F::from_f64);
                let folds = AlphaPath::l1().given_folds((0..y.len()).map(|row| 5 * row / y.len()));
                let lasso = Lasso::path().prior(folds);
                let best = measure(|| lasso.cross_validate(x, &y))?;
                let last = [best.fit().intercept(), F::from_f64(best.alpha())];
                concatenate![Axis(0), best.fit().coefficients(), last].insert_axis(Axis(0))
            }
            task => {
                let y = self.read::<Array1<f64>>(self.target)?.mapv(F::from_f64);
                let fit = || match task {
                    "ridge" => Ridge::new(alpha).fit(x, &y),
                    "lasso" => Lasso::new(alpha).fit(x, &y),
                    _ => LinearRegression::new().fit(x, &y),
                };
                let fit = self.time(fit, |fit| fit.predict(x))?;
                concatenate![Axis(0), fit.coefficients(), [fit.intercept()]].insert_axis(Axis(0))
            }
        };
        Ok(write_npy(self.folder.join("solution.npy"), &solution.mapv(F::as_f64))?)
    }

    /// Times `fit`, or else `apply` on its result.
    fn time<T, U>(
        &self,
        fit: impl Fn() -> tercet::Result<T>,
        apply: impl Fn(&T) -> tercet::Result<U>,
    ) -> Outcome<T> {
        measure_either(self.call != "fit", fit, apply)
    }
}
