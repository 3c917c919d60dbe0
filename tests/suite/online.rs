//! `partial_fit`, against fits to all the rows at once.

use std::ops::Range;

use ndarray::{Array1, Array2, array, s};
use tercet::prelude::*;

use crate::support::*;

fn batches(rows: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(size).map(move |first| first..rows.min(first + size))
}

/// Columns on scales far apart, one of them far from zero, and their response.
fn raw_rows(rows: usize) -> (Array2<f64>, Array1<f64>) {
    let x = normal(rows, 4, 1);
    let y = response(&x, 2);
    (x * array![1.0, 1e4, 1e-3, 1.0] + array![0.0, 0.0, 0.0, 1e9], y)
}

#[test]
fn one_pass_in_batches_of_any_size_comes_near_the_minimum() {
    let (x, y) = raw_rows(20_000);
    let labels = y.mapv(|y| u8::from(y > -1.0) + u8::from(y > 1.0));
    let least_squares = LinearRegression::new().fit(&x, &y).unwrap().noise_variance();
    let log_loss = |fit: &LogisticFit<f64, u8>| {
        let found = fit.predict_proba(&x).unwrap();
        -labels.iter().enumerate().map(|(i, &c)| found[[i, c as usize]].ln()).sum::<f64>()
    };
    let least_log_loss = log_loss(&LogisticRegression::new().fit(&x, &labels).unwrap());
    macro_rules! check {
        ($($optimizer:expr),*) => {$(for size in [1, 100, 20_000] {
            let mut line = LinearRegression::new().optimizer($optimizer).online();
            let mut classifier = LogisticRegression::new().optimizer($optimizer).online([2, 0, 1]).unwrap();
            for rows in batches(20_000, size) {
                let x = x.slice(s![rows.clone(), ..]);
                line.partial_fit(x, y.slice(s![rows.clone()])).unwrap();
                classifier.partial_fit(x, labels.slice(s![rows])).unwrap();
            }
            let line = line.fitted().unwrap();
            let error = metrics::mean_squared_error(&y, line.predict(&x).unwrap()).unwrap();
            let ratios = [error / least_squares, log_loss(&classifier.fitted().unwrap()) / least_log_loss];
            assert_close(&ratios, &[1.0; 2], 0.003);
            assert_close([&line.noise_variance()], &[least_squares], 0.04);
        })*};
    }
    check!(Sgd::new(), Adam::new());
}

#[test]
fn a_learning_rate_gives_the_textbook_steps_from_the_first_row() {
    let mut learner = LinearRegression::new().optimizer(Sgd::new().learning_rate(0.1)).online();
    learner.partial_fit(&array![[1.0]], &[2.0]).unwrap();
    learner.partial_fit(&array![[2.0]], &[4.0]).unwrap();
    // The errors are −2, and then 0.6 − 4.
    assert_close(&linear_parameters(&learner.fitted().unwrap()), &[0.2 + 0.68, 0.2 + 0.34], 1e-15);
}

#[test]
fn a_column_that_wakes_late_on_a_large_scale_is_learned() {
    let mut x = normal(20_000, 2, 3);
    x.slice_mut(s![..2000, 1]).fill(0.0);
    let y = x.dot(&array![1.0, -2.0]) + normal(20_000, 1, 4).column(0);
    x.column_mut(1).mapv_inplace(|x| 1e6 * x);
    let mut learner = LinearRegression::new().optimizer(Sgd::new()).online();
    for rows in batches(20_000, 200) {
        learner.partial_fit(x.slice(s![rows.clone(), ..]), y.slice(s![rows])).unwrap();
    }
    assert_close(
        &(&learner.fitted().unwrap().coefficients() * &array![1.0, 1e6]),
        &[1.0, -2.0],
        0.03,
    );
}

#[test]
fn sparse_weighted_rows_under_other_losses_are_learned() {
    let dense = scattered(20_000, 40, 4, 5);
    let (y, x) = (response(&dense, 6), csr(&dense));
    let weights = Array1::from_shape_fn(20_000, |i| (i % 3) as f64);
    // Rows without weight are wild.
    let y = Array1::from_shape_fn(20_000, |i| if i % 3 == 0 { 1e6 } else { y[i] });
    let estimator = Ridge::new(0.01).loss(Huber(1.0));
    let fit = estimator.clone().optimizer(Lbfgs::new()).fit_weighted(&x, &y, &weights).unwrap();
    let mut learner = estimator.optimizer(Sgd::new()).online();
    for rows in batches(20_000, 250) {
        let (y, weights) = (y.slice(s![rows.clone()]), weights.slice(s![rows.clone()]));
        learner.partial_fit_weighted(x.slice_outer(rows), y, weights).unwrap();
    }
    let found = learner.fitted().unwrap();
    let huber =
        |error: f64| if error.abs() < 1.0 { 0.5 * error * error } else { error.abs() - 0.5 };
    let loss = (found.predict(&x).unwrap() - &y).mapv(huber).dot(&weights) / weights.sum();
    let objective = loss + 0.005 * found.coefficients().pow2().sum();
    assert_close([&objective], &[fit.report().objective], 0.003);
    assert_close([&found.noise_variance()], &[fit.noise_variance()], 0.05);
}

#[test]
fn networks_learn_curves_batch_by_batch() {
    let x = normal(30_000, 2, 7);
    let y = &x.column(0) * &x.column(1);
    let (labels, line) = (y.mapv(|y| y > 0.0), x.slice(s![.., ..1]).dot(&array![[1.0, -2.0, 3.0]]));
    let mut regressor = MlpRegressor::new([32]).online();
    let mut classifier = MlpClassifier::new([32]).online([false, true]).unwrap();
    let mut autoencoder = Autoencoder::new([1]).online();
    for rows in (0..3).flat_map(|_| batches(30_000, 600)) {
        let x = x.slice(s![rows.clone(), ..]);
        regressor.partial_fit(x, y.slice(s![rows.clone()])).unwrap();
        classifier.partial_fit(x, labels.slice(s![rows.clone()])).unwrap();
        autoencoder.partial_fit(line.slice(s![rows, ..])).unwrap();
    }
    assert!(
        metrics::r_squared(&y, regressor.fitted().unwrap().predict(&x).unwrap()).unwrap() > 0.97
    );
    assert!(
        metrics::accuracy(&labels, classifier.fitted().unwrap().predict(&x).unwrap()).unwrap()
            > 0.97
    );
    assert!(
        autoencoder.fitted().unwrap().reconstruction_errors(&line).unwrap().mean().unwrap() < 0.01
    );
}

#[test]
fn k_means_finds_the_centres_of_the_fit_in_memory() {
    let x = normal(30_000, 3, 8)
        + Array2::from_shape_fn((30_000, 3), |(i, j)| 1e9 + 9.0 * f64::from(i % 4 == j));
    let (fit, estimator) =
        (KMeans::new(4).restarts(3).fit(&x).unwrap(), KMeans::new(4).restarts(3));
    for size in [7, 1000, 30_000] {
        let mut learner = estimator.clone().online();
        batches(30_000, size).for_each(|rows| learner.partial_fit(x.slice(s![rows, ..])).unwrap());
        let found = learner.fitted().unwrap();
        for distances in fit.transform(&found.centers()).unwrap().columns() {
            assert!(distances.iter().any(|&distance| distance < 0.03), "{distances}");
        }
        assert_close([&found.inertia()], &[fit.inertia()], 0.02);
    }
    let mut learner = KMeans::new(2).online();
    learner.partial_fit_weighted(&array![[0.0], [3.0], [20.0]], &[2.0, 1.0, 1.0]).unwrap();
    assert_close([&learner.fitted().unwrap().inertia()], &[6.0], 1e-12);
}

#[test]
fn a_bad_batch_is_named_and_changes_nothing() {
    let estimator = LogisticRegression::new().optimizer(Sgd::new());
    let mut learner = estimator.clone().online(["a", "b", "c"]).unwrap();
    assert_fails(learner.fitted(), &["0 rows"]);
    // While it gathers its first rows, and after.
    for rows in [10, 2000] {
        let x = normal(rows, 2, 9);
        learner.partial_fit(&x, x.column(0).mapv(|x| if x > 0.0 { "a" } else { "b" })).unwrap();
        let before = learner.fitted().unwrap();
        assert_fails(learner.partial_fit(&array![[1.0, f64::NAN]], &["a"]), &["NaN", "column 1"]);
        assert_fails(learner.partial_fit(&array![[1.0]], &["a"]), &["columns in this batch is 1"]);
        assert_fails(learner.partial_fit(&array![[1.0, 1.0]], &["d"]), &["\"d\"", "classes"]);
        learner.partial_fit(x.slice(s![..0, ..]), Vec::new()).unwrap();
        assert_eq!(logistic_parameters(&learner.fitted().unwrap()), logistic_parameters(&before));
        assert_eq!(before.predict(&array![[2.0, 0.0], [-2.0, 0.0]]).unwrap(), array!["a", "b"]);
        assert_eq!(before.classes().len(), 3);
    }
    assert_fails(
        estimator.class_weights(ClassWeights::Balanced).online::<f64, _>([0, 1]),
        &["Balanced"],
    );
    let mut bold =
        LinearRegression::new().optimizer(Sgd::new().learning_rate(1e3).batch_size(1)).online();
    assert_fails(bold.partial_fit(&normal(50, 2, 1), &[1.0; 50]), &["diverged at batch 1"]);
}

#[test]
fn weights_count_across_batches_of_one_row() {
    let (x, mut learner) =
        (normal(20_000, 1, 10), LinearRegression::new().optimizer(Sgd::new()).online());
    for (i, x) in x.axis_chunks_iter(ndarray::Axis(0), 1).enumerate() {
        let (y, weight) = [(0.0, 3.0), (4.0, 1.0)][i % 2];
        learner.partial_fit_weighted(x, &[y], &[weight]).unwrap();
    }
    assert_close([&learner.fitted().unwrap().intercept()], &[1.0], 0.02);
}

#[test]
fn a_target_far_from_zero_costs_no_accuracy() {
    let x = normal(20_000, 4, 11);
    let y = response(&x, 12) + 1e9;
    let least = LinearRegression::new().fit(&x, &y).unwrap().noise_variance();
    for mut learner in [
        LinearRegression::new().optimizer(Sgd::new()).online(),
        LinearRegression::new().optimizer(Adam::new()).online(),
    ] {
        for rows in batches(20_000, 100) {
            learner.partial_fit(x.slice(s![rows.clone(), ..]), y.slice(s![rows])).unwrap();
        }
        let error = metrics::mean_squared_error(&y, learner.fitted().unwrap().predict(&x).unwrap());
        assert_close([&error.unwrap()], &[least], 0.003);
    }
}
