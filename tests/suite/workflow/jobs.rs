//! Real files, from the disk to scikit-learn's cross-validated scores and a model that loads.

use serde::{Serialize, de::DeserializeOwned};
use tercet::prelude::*;

use crate::support::*;

fn five_folds(rows: usize) -> Folds {
    Folds::by_group(Vec::from_iter((0..rows).map(|row| row % 5))).unwrap()
}

fn reloaded<T: Persist + Serialize + DeserializeOwned>(fit: &T) -> T {
    let scratch = Scratch::new();
    fit.save(scratch.path("model")).unwrap();
    T::load(scratch.path("model")).unwrap()
}

/// The default optimizer predicts the same labels, and a tight one gives the same probabilities.
fn classify(
    job: &str,
    steps: Pipeline,
    x: &impl Features,
    labels: &ndarray::Array1<String>,
) -> FittedPipeline<LogisticFit<f64, String>> {
    let validation = Validation::new(x, labels, five_folds(labels.len())).unwrap();
    let (plain, tight) = (
        LogisticRegression::new(),
        LogisticRegression::new().optimizer(Newton::new().tolerance(1e-10)),
    );
    let (plain, tight) = (steps.clone().estimator(plain), steps.estimator(tight));
    let fit = plain.fit(x, labels).unwrap();
    let mut scores =
        vec![validation.score(&plain, Accuracy), validation.score(&tight, CrossEntropy)];
    if let [_, positive] = fit.labels() {
        scores.push(validation.score(&tight, Auc(positive.clone())));
    }
    let found =
        Vec::from_iter(scores.into_iter().flat_map(|scores| scores.unwrap().each().to_vec()));
    assert_close(&found, &reference(&format!("job {job}")), 1e-8);
    let loaded = reloaded(&fit);
    assert_eq!(loaded.predict_proba(x).unwrap(), fit.predict_proba(x).unwrap());
    loaded
}

fn usual_steps() -> Pipeline {
    Pipeline::new().step(Imputer::median()).step(StandardScaler::new()).step(OneHot::new())
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn penguins_score_as_in_scikit_learn() {
    let path = outside("tables/penguins.csv");
    let mut table = Table::read(&path).unwrap();
    let species = table.take_labels("species").unwrap();
    let fit = classify("penguins", usual_steps(), &table, &species);
    assert_eq!(fit.predict(Table::read(&path).unwrap()).unwrap(), fit.predict(&table).unwrap());
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn the_titanic_scores_as_in_scikit_learn() {
    let path = outside("tables/titanic_train.csv");
    let all = Csv::new().text(["Pclass"]).read(&path).unwrap();
    let table = all.select(["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]).unwrap();
    let fit = classify("titanic", usual_steps(), &table, &all.labels("Survived").unwrap());
    assert_eq!(fit.predict(Table::read(&path).unwrap()).unwrap(), fit.predict(&table).unwrap());
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn sparse_census_rows_score_as_in_scikit_learn() {
    let read = |name| Libsvm::new().width(123).read(outside(name)).unwrap();
    let ((x, y), (test_x, test_y)) = (read("libsvm/a9a"), read("libsvm/a9a.t"));
    let fit =
        classify("a9a", Pipeline::new().step(StandardScaler::new()), &x, &y.map(f64::to_string));
    assert!(
        metrics::accuracy(test_y.map(f64::to_string), fit.predict(&test_x).unwrap()).unwrap()
            > 0.84
    );
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn wine_quality_scores_as_in_scikit_learn() {
    let mut table = Table::read(outside("tables/winequality-red.csv")).unwrap();
    let quality = table.take_numbers("quality").unwrap();
    let pipeline = Pipeline::new()
        .step(StandardScaler::new())
        .step(Polynomial::new(2))
        .estimator(LinearRegression::new());
    let validation = Validation::new(&table, &quality, five_folds(table.rows())).unwrap();
    let scores = [
        validation.score(&pipeline, RSquared).unwrap(),
        validation.score(&pipeline, MeanSquaredError).unwrap(),
    ];
    assert_close(
        scores.iter().flat_map(|scores| scores.each()),
        &reference("job wine quality"),
        1e-10,
    );
    let fit = pipeline.fit(&table, &quality).unwrap();
    assert_eq!(reloaded(&fit).predict(&table).unwrap(), fit.predict(&table).unwrap());
    assert_eq!(fit.names()[11..13], ["fixed acidity^2", "fixed acidity*volatile acidity"]);
}
