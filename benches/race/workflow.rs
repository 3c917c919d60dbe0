//! The jobs on files, steps and validation.

use std::path::Path;

use ndarray::s;
use tercet::io::read_npy;
use tercet::prelude::*;

use crate::Outcome;
use crate::measure::measure;

pub fn run(task: &str, folder: &Path) -> Outcome {
    let tall = || read_npy::<f64>(folder.join("tall.x.npy"));
    match task {
        "read csv" => drop(measure(|| Table::read(folder.join("tall.csv")))?),
        "read mixed csv" => drop(measure(|| Table::read(folder.join("mixed.csv")))?),
        "read libsvm" => drop(measure(|| Libsvm::new().read(folder.join("glosses.libsvm")))?),
        "validate" => {
            let mut table = Table::read(folder.join("mixed.csv"))?;
            let labels = table.take_labels("label")?;
            let steps = Pipeline::new().step(Imputer::median()).step(StandardScaler::new());
            let whole = steps.step(OneHot::new()).estimator(LogisticRegression::new());
            let folds = Folds::by_group(Vec::from_iter((0..labels.len()).map(|row| row % 5)))?;
            measure(|| Validation::new(&table, &labels, folds.clone())?.score(&whole, Accuracy))?;
        }
        "save and load" => {
            let fit = Pca::new(400).fit(read_npy::<f64>(folder.join("wide.x.npy"))?)?;
            let path = folder.join("model");
            measure(|| fit.save(&path).and_then(|()| PcaFit::<f64>::load(&path)))?;
        }
        "roc auc" => {
            let x = tall()?;
            let (truth, scores) = (x.column(1).mapv(|x| x > 0.0), x.column(0).to_owned());
            measure(|| metrics::roc_auc(&truth, &scores, &true))?;
        }
        "median imputer" => {
            let x = tall()?.mapv_into(|x| if x > 1.0 { f64::NAN } else { x });
            measure(|| Imputer::median().fit(&x)?.transform(&x))?;
        }
        step => {
            let x = tall()?;
            let first = x.slice(s![..50_000, ..]);
            measure(|| match step {
                "standard scaler" => StandardScaler::new().fit(&x)?.transform(&x),
                "min-max scaler" => MinMaxScaler::new().fit(&x)?.transform(&x),
                _ => Polynomial::new(2).fit(first)?.transform(first),
            })?;
        }
    }
    Ok(())
}
