//! Logistic and softmax regression, and the gradient descent that trains them.

use ndarray::{Array1, Array2, Axis, array, concatenate, s};
use tercet::{Error, prelude::*};

use crate::support::*;

fn labels(x: &Array2<f64>) -> Vec<bool> {
    response(x, 9).iter().map(|&y| y > 0.0).collect()
}

#[test]
fn fits_on_raw_columns_agree_with_scikit_learn() {
    let (wine, iris) = (wine(), iris());
    let fit = LogisticRegression::new().fit(&wine.x, &wine.labels).unwrap();
    assert_close(&logistic_parameters(&fit), &reference("wine softmax"), 1e-4);
    let weights = Array1::from_shape_fn(wine.x.nrows(), |i| 1.0 + (i % 4) as f64);
    let second = wine.labels.map(|label| label == "2");
    let fit = LogisticRegression::new().fit_weighted(&wine.x, &second, &weights).unwrap();
    assert_close(&logistic_parameters(&fit), &reference("wine weighted logistic"), 1e-4);

    let (x, species) = (iris.x.slice(s![50.., ..]), iris.labels.slice(s![50..]));
    let fit = LogisticRegression::new().prior(Flat).fit(x, species).unwrap();
    assert_close(&logistic_parameters(&fit), &reference("iris mle"), 1e-4);
    let fit = LogisticRegression::new().prior(L1(0.02)).fit(x, species).unwrap();
    assert_close(&logistic_parameters(&fit), &reference("iris l1"), 1e-4);
    let fit = LogisticRegression::new().fit(&iris.x, &iris.labels).unwrap();
    let probabilities = fit.predict_proba(iris.x.slice(s![..;10, ..])).unwrap();
    assert_close(&probabilities, &reference("iris probabilities"), 1e-5);
}

#[test]
fn softmax_converges_on_the_digits_under_every_prior() {
    let table = digits();
    let labels = table.labels.to_vec();
    for (alpha, l1_ratio) in [(1.0 / 1797.0, 0.0), (0.01, 0.5), (0.01, 1.0)] {
        let fit = LogisticRegression::new()
            .prior(L1L2 { alpha, l1_ratio })
            .fit(&table.x, &labels)
            .unwrap();
        println!("{} iterations", fit.report().iterations);
        assert_classifies(
            &fit,
            &table.x,
            &labels,
            (alpha * l1_ratio, alpha * (1.0 - l1_ratio)),
            1e-6,
        );
    }
}

#[test]
fn wide_sparse_input_converges_under_every_prior() {
    let x = scattered(600, 3000, 15, 1);
    let labels = labels(&x);
    for (alpha, l1_ratio) in [(1e-3, 0.0), (1e-3, 0.5), (1e-3, 1.0)] {
        let fit = LogisticRegression::new()
            .prior(L1L2 { alpha, l1_ratio })
            .fit(&csr(&x), &labels)
            .unwrap();
        println!("{} iterations", fit.report().iterations);
        assert_classifies(&fit, &x, &labels, (alpha * l1_ratio, alpha * (1.0 - l1_ratio)), 1e-5);
    }
}

#[test]
fn a_rare_large_column_that_a_row_sample_misses_is_still_fitted() {
    let mut x = normal(40_000, 4, 1);
    let mut labels = labels(&x);
    x.column_mut(3).fill(0.0);
    for (row, label) in [(101, true), (20_003, true), (39_998, false)] {
        (x[[row, 3]], labels[row]) = (1e6, label);
    }
    let fit = LogisticRegression::new().prior(Flat).fit(&x, &labels).unwrap();
    assert_classifies(&fit, &x, &labels, (0.0, 0.0), 1e-6);
}

#[test]
fn a_fixed_learning_rate_follows_the_textbook_step_by_step() {
    // The offset and the constant column are what the tuned search would shift away.
    let x =
        concatenate![Axis(1), normal(30, 2, 1) * 0.01 + array![0.0, 2.0], Array2::ones((30, 1))];
    let labels = labels(&x);
    let y: Array1<f64> = labels.iter().map(|&label| f64::from(label)).collect();
    for alpha in [0.0, 0.3] {
        let (mut w, mut b) = (Array1::zeros(3), 0.0);
        for steps in 1..=25 {
            let errors = (x.dot(&w) + b).mapv(|z: f64| 1.0 / (1.0 + (-z).exp())) - &y;
            w = &w - (x.t().dot(&errors) / 30.0 + &w * alpha) * 0.5;
            b -= 0.5 * errors.mean().unwrap();

            let descent = GradientDescent::new().learning_rate(0.5).steps(steps);
            let fit = LogisticRegression::new()
                .prior(L2(alpha))
                .optimizer(descent)
                .fit(&x, &labels)
                .unwrap();
            assert_close(&logistic_parameters(&fit), w.iter().chain([&b]), 1e-14);
            assert_eq!((fit.report().stop, fit.report().iterations), (Stop::BudgetSpent, steps));
        }
    }
}

#[test]
fn a_fixed_learning_rate_converges_fails_or_diverges_in_the_open() {
    let x = normal(100, 3, 1);
    let (labels, y) = (labels(&x), response(&x, 2));
    let at = |rate| GradientDescent::new().learning_rate(rate);
    let fit =
        LogisticRegression::new().prior(L1(0.05)).optimizer(at(1.0)).fit(&x, &labels).unwrap();
    assert_classifies(&fit, &x, &labels, (0.05, 0.0), 1e-6);

    let tiny_column = LogisticRegression::new().prior(Flat).optimizer(at(1.0).max_iterations(500));
    let error = tiny_column.fit(&(&x * &array![1e-8, 1.0, 1.0]), &labels).unwrap_err();
    assert!(matches!(error, Error::NotConverged { .. }), "{error}");
    let errors = [
        LinearRegression::new().optimizer(at(10.0)).fit(&x, &y).unwrap_err(),
        LogisticRegression::new()
            .prior(Flat)
            .optimizer(at(1e3).steps(20))
            .fit(&x, &labels)
            .unwrap_err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Error::Diverged { .. })));
}

#[test]
fn probability_columns_follow_the_sorted_labels() {
    let x = array![[-2.0], [-1.0], [1.0], [0.0], [2.0]];
    for rows in [&[0, 1, 2, 3, 4][..], &[4, 2, 3, 1, 0], &[2, 4, 4, 2, 0, 4]] {
        let labels = array!["a", "a", "b", "a", "b"].select(Axis(0), rows);
        let fit = LogisticRegression::new().fit(&x.select(Axis(0), rows), &labels).unwrap();
        assert_eq!(fit.classes(), ["a", "b"]);
        let far = array![[-9.0], [9.0]];
        let probabilities = fit.predict_proba(&far).unwrap();
        assert!(probabilities[[0, 0]] > 0.9 && probabilities[[1, 1]] > 0.9);
        assert_eq!(fit.predict(&far).unwrap(), array!["a", "b"]);
    }
}

#[test]
fn a_label_without_weight_is_no_class() {
    let (x, labels) = (array![[0.0], [1.0], [2.0], [3.0]], ['b', 'a', 'c', 'b']);
    let fit = LogisticRegression::new().fit_weighted(&x, &labels, &[1.0, 0.0, 1.0, 1.0]).unwrap();
    assert_eq!((fit.classes(), fit.coefficients().dim()), (&['b', 'c'][..], (1, 1)));
}

#[test]
fn identifiers_as_labels_are_refused() {
    let result = LogisticRegression::new()
        .fit(&Array2::<f64>::zeros((20_000, 1)), &Vec::from_iter(0..20_000));
    assert!(matches!(result, Err(Error::TooManyClasses { limit: 10_000 })));
}

#[test]
fn a_search_capped_at_one_iteration_is_an_error() {
    let table = iris();
    let capped = LogisticRegression::new().optimizer(GradientDescent::new().max_iterations(1));
    let error = capped.fit(&table.x, &table.labels).unwrap_err();
    assert!(matches!(error, Error::NotConverged { iterations: 1, .. }), "{error}");
}

#[test]
fn separation_without_a_prior_is_an_error_and_with_one_is_not() {
    let (x, y) = (array![[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]);
    let error = LogisticRegression::new().prior(Flat).fit(&x, &y).unwrap_err();
    assert!(error.to_string().contains("separation") && error.to_string().contains("prior"));
    let fit = LogisticRegression::new().prior(L2(0.1)).fit(&x, &y).unwrap();
    assert_close(fit.intercepts(), &[0.0], 1e-9);
}

#[test]
fn partial_separation_is_found_too() {
    let mle = LogisticRegression::new().prior(Flat);
    let separated = |result: tercet::Result<()>| {
        assert!(matches!(result, Err(Error::Separation { .. })), "{result:?}")
    };
    // Ties on the boundary.
    separated(mle.fit(&array![[-1.0], [0.0], [0.0], [1.0]], &[0, 0, 1, 1]).map(drop));
    // A category that only one class has.
    let mut x = normal(5000, 4, 1);
    let mut binary = labels(&x);
    x.column_mut(3).fill(0.0);
    (x[[17, 3]], binary[17]) = (1.0, true);
    separated(mle.fit(&x, &binary).map(drop));
    separated(mle.fit(&csr(&x), &binary).map(drop));
    // One class of three, and two pairs of classes.
    let iris = iris();
    separated(mle.fit(&iris.x, &iris.labels).map(drop));
    let x = normal(400, 3, 2);
    let pairs: Vec<_> = labels(&x).into_iter().zip(x.column(1).mapv(|x| x > 0.0)).collect();
    separated(mle.fit(&x, &pairs).map(drop));
    // More columns than rows.
    let x = normal(20, 400, 3);
    separated(mle.fit(&x, &labels(&x)).map(drop));
}

#[test]
fn confident_rows_are_not_mistaken_for_separation() {
    let mle = LogisticRegression::new().prior(Flat);
    let mut x = normal(300, 3, 1);
    let mut labels = labels(&x);
    x.column_mut(2).fill(0.0);
    // Outliers on their own sides, and a column that only they use, pulling both ways.
    for (row, side) in [(0, 1.0), (1, -1.0)] {
        (x[[row, 0]], x[[row, 2]], labels[row]) = (12.0 * side, 1.0, side > 0.0);
    }
    (x[[2, 0]], labels[2]) = (1e6, true);
    assert_classifies(&mle.fit(&x, &labels).unwrap(), &x, &labels, (0.0, 0.0), 1e-6);
}

#[test]
fn scores_thresholds_and_probabilities_tell_one_story() {
    let x = normal(200, 3, 1);
    let fit = LogisticRegression::new().fit(&x, &labels(&x)).unwrap();
    let (scores, chances) = (fit.decision_scores(&x).unwrap(), fit.predict_proba(&x).unwrap());
    assert_close(&scores, &(&chances.column(1) / &chances.column(0)).ln(), 1e-12);
    for threshold in [0.0, 0.2, 0.5, 1.0] {
        let predicted = fit.clone().with_threshold(threshold).unwrap().predict(&x).unwrap();
        assert_eq!(predicted, chances.column(1).mapv(|chance| chance > threshold));
    }
    assert!(fit.with_threshold(1.5).is_err());
    let three = LogisticRegression::new().fit(&iris().x, &iris().labels).unwrap();
    assert!(matches!(three.with_threshold(0.5), Err(Error::NotBinary { classes: 3, .. })));
}

#[test]
fn class_weights_agree_with_scikit_learn() {
    let (wine, by) = (wine(), |weights| LogisticRegression::new().class_weights(weights));
    let cases = [
        ("wine balanced", ClassWeights::Balanced),
        ("wine class weights", ClassWeights::Each(vec![1.0, 5.0, 0.5])),
    ];
    for (name, weights) in cases {
        assert_close(
            &logistic_parameters(&by(weights).fit(&wine.x, &wine.labels).unwrap()),
            &reference(name),
            1e-4,
        );
    }
    for weights in [vec![1.0, 2.0], vec![1.0, 0.0, 1.0]] {
        let error = by(ClassWeights::Each(weights)).fit(&wine.x, &wine.labels).unwrap_err();
        assert!(error.to_string().contains("class weight"));
    }
}
