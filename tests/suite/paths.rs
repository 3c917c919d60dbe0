//! Regularisation paths, and the choice of a strength.

use ndarray::{Array1, Array2, Axis};
use tercet::{Error, prelude::*};

use crate::support::*;

#[test]
fn paths_and_cross_validation_agree_with_scikit_learn() {
    let mut table = wine();
    let (y, x) = (table.take_first_column(), &table.x / &table.x.std_axis(Axis(0), 0.0));
    for (name, l1_ratio) in [("lasso", 1.0), ("elastic net", 0.4)] {
        let path = AlphaPath::l1_l2(l1_ratio).steps(12).given_folds((0..178).map(|row| row % 4));
        let estimator = ElasticNet::path(l1_ratio).prior(path);
        for form in [&x as &dyn AsMatrix<Elem = f64>, &csr(&x)] {
            let path = estimator.fit_path(form, &y).unwrap();
            let coefficients = path.fits().iter().flat_map(|fit| fit.coefficients());
            assert_close(
                path.alphas().iter().chain(coefficients),
                &reference(&format!("wine {name} path")),
                1e-8,
            );
            let best = estimator.cross_validate(form, &y).unwrap();
            let found = [best.losses(), &[best.alpha()], &linear_parameters(best.fit())].concat();
            assert_close(&found, &reference(&format!("wine {name} validated")), 1e-8);
        }
    }
}

#[test]
fn every_fit_on_a_path_is_the_fit_at_its_strength_and_the_first_is_empty() {
    for x in [normal(150, 6, 1) + 50.0, normal(30, 200, 1)] {
        let y = response(&(&x - x.mean().unwrap()), 2);
        let weights = Array1::from_shape_fn(y.len(), |i| (i % 3) as f64);
        macro_rules! check {
            ($estimator:expr, $path:expr, $prior:expr, $y:expr) => {{
                let path =
                    $estimator.prior($path.steps(8)).fit_path_weighted(&x, $y, &weights).unwrap();
                for (&alpha, fit) in path.alphas().iter().zip(path.fits()) {
                    let alone =
                        $estimator.prior($prior(alpha)).fit_weighted(&x, $y, &weights).unwrap();
                    assert_close([&fit.report().objective], [&alone.report().objective], 1e-9);
                }
                path.fits().iter().map(|fit| fit.coefficients().abs().sum()).collect::<Vec<f64>>()
            }};
        }
        let by_coordinates = || LogisticRegression::new().optimizer(CoordinateDescent::new());
        for sizes in [
            check!(Lasso::new(1.0), AlphaPath::l1(), L1, &y),
            check!(Lasso::new(1.0).loss(Poisson), AlphaPath::l1(), L1, &y.abs().round()),
            check!(by_coordinates(), AlphaPath::l1(), L1, &y.mapv(|y| y > 0.0)),
            check!(by_coordinates(), AlphaPath::l1(), L1, &y.mapv(|y| y.clamp(-1.0, 1.0) as i8)),
        ] {
            assert!(sizes[0] < 1e-7 && sizes[1] > 0.01 && sizes.is_sorted(), "{sizes:?}");
        }
        assert!(check!(Ridge::new(1.0), AlphaPath::l2(), L2, &y)[0] > 0.0);
        assert!(
            check!(LogisticRegression::new(), AlphaPath::l2(), L2, &y.mapv(|y| y > 0.0))
                .is_sorted()
        );
    }
}

#[test]
fn leave_one_out_equals_refitting_without_each_row() {
    for (x, intercept) in
        [(normal(25, 4, 1) + 1e6, true), (normal(25, 4, 1), false), (normal(12, 40, 1), true)]
    {
        let (y, n) = (response(&centered(x.view()), 2), x.nrows());
        let ridge = Ridge::path().fit_intercept(intercept);
        let path = || AlphaPath::l2().alphas([0.01, 10.0, 0.3]);
        let refitted = ridge.clone().prior(path().folds(n)).cross_validate(&x, &y).unwrap();
        for form in [&x as &dyn AsMatrix<Elem = f64>, &csr(&x)] {
            let exact = ridge.clone().prior(path()).leave_one_out(form, &y).unwrap();
            assert_close(exact.losses(), refitted.losses(), 1e-8);
            assert_close(exact.fit().coefficients(), refitted.fit().coefficients(), 1e-10);
            assert_eq!((exact.alphas(), exact.alpha()), (&[10.0, 0.3, 0.01][..], refitted.alpha()));
        }

        let weights: Vec<f64> = (0..n).map(|i| (i % 3) as f64).collect();
        let repeats: Vec<usize> = (0..n).flat_map(|i| vec![i; i % 3]).collect();
        let weighted = ridge.leave_one_out_weighted(&x, &y, &weights).unwrap();
        let repeated =
            ridge.leave_one_out(&x.select(Axis(0), &repeats), &y.select(Axis(0), &repeats));
        assert_close(weighted.losses(), repeated.unwrap().losses(), 1e-6);
    }
}

#[test]
fn validation_of_a_classifier_scores_held_out_rows_by_log_loss() {
    let (table, alphas) = (iris(), [1.0, 0.01, 1e-4]);
    let path = AlphaPath::l2().alphas(alphas).given_folds((0..150).map(|row| row % 2));
    let best =
        LogisticRegression::new().prior(path).cross_validate(&table.x, &table.labels).unwrap();
    let (even, odd) = table.split(2);
    let expected = alphas.map(|alpha| {
        let surprises = [(&even, &odd), (&odd, &even)].map(|(train, test)| {
            let fit =
                LogisticRegression::new().prior(L2(alpha)).fit(&train.x, &train.labels).unwrap();
            let chances = fit.predict_proba(&test.x).unwrap();
            (0..75).map(|row| -chances[[row, row / 25]].ln()).sum::<f64>()
        });
        (surprises[0] + surprises[1]) / 150.0
    });
    assert_close(best.losses(), &expected, 1e-4);
}

#[test]
fn random_folds_repeat_with_their_seed_and_keep_a_rare_class_in_training() {
    let x = normal(60, 3, 1);
    let labels: Vec<bool> = (0..60).map(|row| row < 2).collect();
    let losses = |seed| {
        let path = AlphaPath::l2().alphas([1.0]).folds(2).seed(seed);
        LogisticRegression::new().prior(path).cross_validate(&x, &labels).unwrap().losses()[0]
    };
    assert!(
        (0..10).all(|seed| losses(seed) < 0.2) && losses(1) == losses(1) && losses(1) != losses(2)
    );
}

#[test]
fn bad_settings_are_errors_that_name_them() {
    let (x, y) = (normal(10, 2, 1), Array1::ones(10));
    let error = |path| {
        Lasso::path().prior::<AlphaPath<L1>>(path).cross_validate(&x, &y).unwrap_err().to_string()
    };
    for (cause, path) in [
        ("steps", AlphaPath::l1().steps(0)),
        ("range", AlphaPath::l1().range(2.0)),
        ("alpha", AlphaPath::l1().alphas([1.0, -1.0])),
        ("alphas", AlphaPath::l1().alphas([])),
        ("folds", AlphaPath::l1().folds(11)),
        ("folds", AlphaPath::l1().given_folds([0; 10])),
        ("folds", AlphaPath::l1().given_folds([0, 1])),
    ] {
        assert!(error(path).contains(cause), "{cause}");
    }
    assert_eq!(Lasso::path().cross_validate(&x, &y).unwrap().fit().intercept(), 1.0);
    let huge = Ridge::path().leave_one_out(&csr(&Array2::ones((10, 10_001))), &y);
    assert!(matches!(huge, Err(Error::TooLarge { .. })));
}
