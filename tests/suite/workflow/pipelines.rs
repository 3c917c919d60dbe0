//! Pipelines, splits and validation.

use ndarray::{Array1, ArrayView1, Axis, array};
use tercet::prelude::*;

use crate::support::*;

/// Rent is 10 per unit of area, 200 more in Nice, and 50 less in Pau.
pub fn flats() -> (Table, Array1<f64>) {
    let area = normal(60, 1, 1).remove_axis(Axis(1)) * 20.0 + 80.0;
    let city = Array1::from_shape_fn(60, |row| ["Nice", "Lyon", "Pau"][row % 3]);
    let rent = &area * 10.0 + Array1::from_shape_fn(60, |row| [300.0, 100.0, 50.0][row % 3]);
    (Table::new().with_text("city", city).unwrap().with_numbers("area", area).unwrap(), rent)
}

#[test]
fn coefficients_come_by_name_in_the_units_of_the_table() {
    let (table, rent) = flats();
    let encoder = || OneHot::new().drop_first();
    for steps in [
        Pipeline::new().step(encoder()),
        Pipeline::new().step(StandardScaler::new()).step(encoder()),
        Pipeline::new()
            .step(MinMaxScaler::new())
            .step(Imputer::mean())
            .step(encoder())
            .step(StandardScaler::new()),
    ] {
        let named = steps
            .estimator(LinearRegression::new())
            .fit(&table, &rent)
            .unwrap()
            .coefficients()
            .unwrap();
        assert_eq!(named.names, ["city=Nice", "city=Pau", "area"]);
        assert_close(
            named.coefficients.iter().chain(&named.intercepts),
            &[200.0, -50.0, 10.0, 100.0],
            1e-10,
        );
    }
    let noisy = rent + normal(60, 1, 2).column(0);
    let summary = |encoder| {
        Pipeline::new().step(encoder).estimator(LinearRegression::new()).summary(&table, &noisy)
    };
    assert_eq!(summary(encoder()).unwrap().terms()[2].name, "city=Pau");
    assert_fails(summary(OneHot::new()), &["combination of others", "city="]);
}

#[test]
fn a_table_is_matched_by_name() {
    let (table, rent) = flats();
    let fit = Pipeline::new()
        .step(OneHot::new())
        .estimator(LinearRegression::new())
        .fit(&table, &rent)
        .unwrap();
    let new = Table::new()
        .with_numbers("AREA", [10.0, 20.0])
        .unwrap()
        .with_text("owner", ["x", ""])
        .unwrap();
    assert_fails(fit.predict(&new), &["no column \"city\"", "\"owner\""]);
    let new = new.with_text("City", ["Pau", "Nice"]).unwrap();
    assert_close(&fit.predict(&new).unwrap(), &[150.0, 500.0], 1e-10);
    assert_eq!(fit.predict(new.select_rows(&[]).unwrap()).unwrap().len(), 0);
    assert_fails(fit.predict(&array![[0.0, 10.0]]), &["\"city\" was text"]);
    let holed =
        Table::new().with_text("city", ["Pau"]).unwrap().with_numbers("area", [f64::NAN]).unwrap();
    assert_fails(fit.predict(&holed), &["\"area\" has no value in row 0"]);
    assert_fails(
        Pipeline::new().estimator(Ridge::new(1.0)).fit(&table, &rent),
        &["\"city\" holds text"],
    );
}

#[test]
fn a_weight_of_two_is_a_repeated_row_to_every_step() {
    let (table, rent) = flats();
    let mut holed = normal(60, 1, 3).remove_axis(Axis(1)).round();
    holed.slice_mut(ndarray::s![..;7]).fill(f64::NAN);
    let table = table.with_numbers("floor", holed).unwrap();
    let weights = Array1::from_shape_fn(60, |row| (row % 4) as f64);
    let repeated = Vec::from_iter((0..60).flat_map(|row| vec![row; row % 4]));
    for imputer in [Imputer::mean(), Imputer::median(), Imputer::most_frequent()] {
        let steps = Pipeline::new().step(imputer).step(MinMaxScaler::new()).step(OneHot::new());
        let pipeline =
            steps.step(Pca::new(4)).step(StandardScaler::new()).estimator(Ridge::new(0.1));
        let weighted = pipeline.fit_weighted(&table, &rent, &weights).unwrap();
        let copied = pipeline
            .fit(table.select_rows(&repeated).unwrap(), rent.select(Axis(0), &repeated))
            .unwrap();
        assert_close(&weighted.predict(&table).unwrap(), &copied.predict(&table).unwrap(), 1e-9);
        assert_eq!(weighted.names()[3], "pc4");
    }
}

#[test]
fn splits_are_seeded_whole_and_in_proportion() {
    let labels = Vec::from_iter((0..103).map(|row| usize::from(row < 20)));
    let rare = |rows: &[usize]| rows.iter().map(|&row| labels[row]).sum::<usize>();
    let folds = Folds::stratified(&labels, 5, 7).unwrap();
    let mut all = Vec::from_iter(folds.splits().flat_map(|split| split.test));
    all.sort_unstable();
    assert!(all.into_iter().eq(0..103));
    assert!(folds.splits().all(|split| rare(&split.test) == 4
        && rare(&split.train) == 16
        && (20..=21).contains(&split.test.len())));
    assert_eq!(folds, Folds::stratified(&labels, 5, 7).unwrap());
    assert_ne!(folds, Folds::stratified(&labels, 5, 8).unwrap());

    let split = Split::stratified(&labels, 0.25, 1).unwrap();
    assert_eq!((split.test.len(), rare(&split.test), split.train.len()), (26, 5, 77));
    assert_ne!(Split::random(100, 0.3, 1).unwrap(), Split::random(100, 0.3, 2).unwrap());
    assert_fails(Split::random(10, 1.0, 1), &["share"]);
    assert_fails(Folds::random(3, 4, 1), &["folds"]);
    assert_fails(split.apply(&normal(5, 1, 1), [0; 5]), &["5 rows", "103"]);
}

/// Remembers the mean of the first column that it was fitted on.
struct Spy;

impl Learner<f64> for Spy {
    type Fit = f64;

    fn learn(&self, x: &TableView, _: ArrayView1<f64>, _: Option<&[f64]>) -> tercet::Result<f64> {
        Ok(x.to_array()?.column(0).mean().unwrap())
    }
}

#[test]
fn steps_see_only_the_training_rows_of_each_fold() {
    let (x, y) = (array![[0.0], [2.0], [10.0], [14.0]], [0.0; 4]);
    let validation =
        Validation::new(&x, &y, Folds::by_group(["a", "a", "b", "b"]).unwrap()).unwrap();
    let held_out_mean = |fit: &FittedPipeline<f64>, x: &TableView, _: ArrayView1<f64>| {
        assert_eq!(*fit.model(), 0.0);
        Ok(fit.prepare(x)?.to_array()?.mean().unwrap())
    };
    let scores = validation
        .score(&Pipeline::new().step(StandardScaler::new()).estimator(Spy), held_out_mean);
    assert_eq!(scores.unwrap().each(), [-5.5, 11.0]);

    let table = Table::new().with_text("city", ["a", "a", "a", "b"]).unwrap();
    let validation = Validation::new(&table, &y, Folds::by_group([0, 0, 1, 1]).unwrap()).unwrap();
    let encoded = Pipeline::new().step(OneHot::new()).estimator(Ridge::new(1.0));
    assert_fails(validation.score(&encoded, RSquared), &["fold 1", "\"b\" in row 3"]);
}

#[test]
fn a_search_and_a_learning_curve_agree_with_plain_validation() {
    let wine = wine();
    let validation =
        Validation::new(&wine.x, &wine.labels, Folds::stratified(&wine.labels, 4, 1).unwrap())
            .unwrap();
    let classifier = |&alpha: &f64| {
        Pipeline::new()
            .step(StandardScaler::new())
            .estimator(LogisticRegression::new().prior(L2(alpha)))
    };
    let search = validation.search([100.0, 0.01, 1.0], classifier, CrossEntropy).unwrap();
    assert_eq!(
        (*search.best(), search.scores()),
        (0.01, &validation.score(&classifier(&0.01), CrossEntropy).unwrap())
    );
    assert_eq!(*validation.search([100.0, 0.01], classifier, MacroF1).unwrap().best(), 0.01);
    let whole = classifier(&0.01).fit(&wine.x, &wine.labels).unwrap();
    assert_eq!(search.fit().predict_proba(&wine.x).unwrap(), whole.predict_proba(&wine.x).unwrap());

    // The rows are sorted by class, and a twentieth of them must still hold all three.
    let curve = validation.learning_curve(&classifier(&0.01), &[0.05, 1.0], CrossEntropy).unwrap();
    assert_eq!((curve[0].rows, &curve[1].held_out), (7, search.scores()));
    assert!(
        curve[0].held_out.mean() > 2.0 * curve[1].held_out.mean() && curve[0].training.mean() < 0.1
    );

    assert_eq!(
        &on_threads(1, || validation.score(&classifier(&0.01), CrossEntropy)).unwrap(),
        search.scores()
    );
    let held_out = validation.predict(&classifier(&0.01)).unwrap();
    assert!(metrics::accuracy(&wine.labels, &held_out).unwrap() > 0.95);
}

#[test]
fn numbers_that_are_to_be_categories_are_neither_scaled_nor_averaged() {
    let table = Table::new().with_numbers("deck", [1.0, 1.0, 2.0, 4.0, f64::NAN, 8.0]).unwrap();
    for imputer in [Imputer::mean(), Imputer::median()] {
        let steps = Pipeline::new().step(imputer).step(StandardScaler::new());
        let pipeline =
            steps.step(OneHot::new().also(["Deck"])).estimator(LogisticRegression::new());
        let named = pipeline
            .fit(&table, ["no", "no", "yes", "yes", "no", "yes"])
            .unwrap()
            .coefficients()
            .unwrap();
        assert_eq!(named.names, ["deck=1", "deck=2", "deck=4", "deck=8"]);
        assert_eq!(named.to_string().lines().next().unwrap().trim(), "\"yes\"");
    }
}

#[test]
fn a_failing_main_prints_the_message() {
    let error = Table::new().numbers("price").unwrap_err();
    assert!(format!("{error:?}").starts_with("there is no column \"price\""));
}
