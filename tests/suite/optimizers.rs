//! Every optimizer, on every problem that it takes.

use ndarray::{Array1, Array2, Axis, array, concatenate, s};
use tercet::{Error, prelude::*};

use crate::support::*;

/// Fits with each optimizer, and compares the objectives: the first group must converge, and the
/// second must come within 0.1% in its default budget.
macro_rules! assert_agree {
    ($estimator:expr, $arguments:tt, [$($exact:ident),*], [$($stochastic:ident),*]) => {{
        let best = $estimator.optimizer(GradientDescent::new()).fit_weighted $arguments.unwrap().report().objective;
        $(assert_agree!(@one $estimator, $arguments, $exact, best, 1e-9);)*
        $(assert_agree!(@one $estimator, $arguments, $stochastic, best, 1e-3);)*
    }};
    (@one $estimator:expr, $arguments:tt, $optimizer:ident, $best:expr, $tolerance:expr) => {
        let name = concat!(stringify!($optimizer), " on ", stringify!($estimator));
        let fit = $estimator.optimizer($optimizer::new()).fit_weighted $arguments.expect(name);
        let excess = fit.report().objective / $best - 1.0;
        println!("{name}: {} iterations, {excess:.0e}", fit.report().iterations);
        assert!(excess.abs() < $tolerance);
    };
}

#[test]
fn all_reach_the_same_objective_for_every_loss_and_prior_on_raw_columns() {
    let plain =
        (normal(300, 6, 1) + normal(300, 1, 2)).mapv(|x| if x.abs() < 0.5 { 0.0 } else { x });
    let y = response(&plain, 3);
    let counts = (&y * 0.4 + 2.0).exp().round();
    let (two, three) = (y.mapv(|y| y > 0.0), y.mapv(|y| y.clamp(-1.0, 1.0).round() as i8));
    let raw =
        &plain * &array![1e3, 1.0, 1e-3, 1.0, 50.0, 1.0] + array![0.0, 1e6, 0.0, 5.0, 0.0, 0.0];
    let weights = Array1::from_shape_fn(300, |i| (i % 4) as f64);
    let (linear, logistic) = (LinearRegression::new, LogisticRegression::new);
    for x in [&raw as &dyn AsMatrix<Elem = f64>, &csr(&raw)] {
        macro_rules! every_prior {
            ($estimator:expr, $y:expr) => {
                assert_agree!(
                    $estimator.prior(Flat),
                    (x, $y, &weights),
                    [Lbfgs, Newton, CoordinateDescent],
                    [Sgd, Adam]
                );
                assert_agree!(
                    $estimator.prior(L2(0.05)),
                    (x, $y, &weights),
                    [Lbfgs, Newton, CoordinateDescent],
                    [Sgd, Adam]
                );
                assert_agree!(
                    $estimator.prior(L1(0.02)),
                    (x, $y, &weights),
                    [CoordinateDescent],
                    [Sgd, Adam]
                );
                assert_agree!(
                    $estimator.prior(L1L2 { alpha: 0.05, l1_ratio: 0.5 }),
                    (x, $y, &weights),
                    [CoordinateDescent],
                    []
                );
            };
        }
        every_prior!(linear(), &y);
        every_prior!(linear().loss(Huber(1.35)), &y);
        every_prior!(linear().loss(Poisson), &counts);
        every_prior!(logistic(), &two);
        every_prior!(logistic(), &three);
        assert_agree!(
            logistic().fit_intercept(false),
            (&plain, &two, &weights),
            [Lbfgs, Newton, CoordinateDescent],
            [Sgd, Adam]
        );
    }
}

#[test]
fn all_reach_the_same_objective_on_wide_sparse_input_and_on_the_digits() {
    let dense = scattered(500, 3000, 15, 1);
    let (x, y, weights) = (csr(&dense), response(&dense, 2), vec![1.0; 500]);
    let (labels, logistic) = (y.mapv(|y| y > 0.0), LogisticRegression::new);
    assert_agree!(
        logistic().prior(L2(0.01)),
        (&x, &labels, &weights),
        [Lbfgs, Newton, CoordinateDescent],
        [Sgd]
    );
    assert_agree!(logistic().prior(L1(0.002)), (&x, &labels, &weights), [CoordinateDescent], []);
    assert_agree!(
        Ridge::new(0.01),
        (&x, &y, &weights),
        [Lbfgs, Newton, CoordinateDescent, NormalEquation],
        []
    );

    let (table, _) = digits().split(3);
    let (x, labels, weights) = (&table.x, &table.labels, vec![1.0; 599]);
    assert_agree!(logistic().prior(L2(0.01)), (x, labels, &weights), [Lbfgs, Newton], []);
    assert_agree!(logistic().prior(L1(0.02)), (x, labels, &weights), [CoordinateDescent], []);
}

#[test]
fn the_general_optimizers_train_pca() {
    let (x, weights) = (normal(200, 4, 1) * array![3.0, 2.0, 1.0, 0.5] + 7.0, vec![1.0; 200]);
    assert_agree!(Pca::new(2), (&x, &weights), [Svd, Lbfgs], [Sgd, Adam]);
}

#[test]
fn coordinate_descent_gives_exact_zeros_under_log_loss() {
    let (table, sparse) =
        (wine(), LogisticRegression::new().prior(L1(0.03)).optimizer(CoordinateDescent::new()));
    for labels in
        [table.labels.to_vec(), table.labels.iter().map(|label| label.replace('3', "1")).collect()]
    {
        let fit = sparse.fit(&table.x, &labels).unwrap();
        assert_classifies(&fit, &table.x, &labels, (0.03, 0.0), 1e-9);
        assert!(fit.coefficients().iter().filter(|&&w| w == 0.0).count() > 5);
    }
}

#[test]
fn with_a_learning_rate_sgd_and_adam_take_the_textbook_steps() {
    let x = normal(20, 2, 1) + 1.0;
    let (y, with_ones) = (response(&x, 2), concatenate![Axis(1), x, Array2::ones((20, 1))]);
    let gradient = |w: &Array1<f64>| with_ones.t().dot(&(with_ones.dot(w) - &y)) / 20.0;
    type Factor = fn(f64) -> f64;
    let schedules: [(Schedule, Factor); 5] = [
        (Schedule::Constant, |_| 1.0),
        (Schedule::Linear, |t| 1.0 - t / 8.0),
        (Schedule::Cosine, |t| (std::f64::consts::PI * t / 16.0).cos().powi(2)),
        (Schedule::InversePower(0.5), |t| 1.0 / (1.0 + t).sqrt()),
        (Schedule::Exponential(0.7), |t| 0.7f64.powf(t)),
    ];
    for (schedule, factor) in schedules {
        let [mut w, mut velocity, mut by_adam, mut mean, mut square] =
            [(); 5].map(|()| Array1::zeros(3));
        for step in 0..8 {
            let rate = 0.05 * factor(f64::from(step));
            velocity = velocity * 0.5 + gradient(&w);
            w -= &(&velocity * rate);
            mean = mean * 0.9 + gradient(&by_adam) * 0.1;
            square = square * 0.999 + gradient(&by_adam).pow2() * 0.001;
            let size = (&square / (1.0 - 0.999f64.powi(step + 1))).sqrt() + 1e-8;
            by_adam -= &(&mean / (1.0 - 0.9f64.powi(step + 1)) / size * rate);
        }
        let sgd = Sgd::new().learning_rate(0.05).momentum(0.5).schedule(schedule).epochs(8);
        let adam = Adam::new().learning_rate(0.05).schedule(schedule).epochs(8);
        assert_close(
            &linear_parameters(&LinearRegression::new().optimizer(sgd).fit(&x, &y).unwrap()),
            &w,
            1e-12,
        );
        assert_close(
            &linear_parameters(&LinearRegression::new().optimizer(adam).fit(&x, &y).unwrap()),
            &by_adam,
            1e-12,
        );
    }
}

#[test]
fn single_rows_converge_and_a_seed_repeats() {
    let x = scattered(200, 40, 4, 1);
    let (y, sparse, ridge) = (response(&x, 2), csr(&x), Ridge::new(0.1));
    let by = |seed| {
        ridge
            .clone()
            .optimizer(Sgd::new().batch_size(1).epochs(300).seed(seed))
            .fit(&sparse, &y)
            .unwrap()
    };
    assert_close(by(1).coefficients(), ridge.fit(&x, &y).unwrap().coefficients(), 0.02);
    assert!(
        by(1).coefficients() == by(1).coefficients()
            && by(1).coefficients() != by(2).coefficients()
    );
}

#[test]
fn caps_divergence_and_bad_settings_are_errors() {
    let (x, y) = (normal(100, 3, 1), response(&normal(100, 3, 1), 2));
    let labels = y.mapv(|y| y > 0.0);
    macro_rules! message {
        ($optimizer:expr) => {
            LogisticRegression::new()
                .optimizer($optimizer)
                .fit(&x, &labels)
                .unwrap_err()
                .to_string()
        };
    }
    for (cause, message) in [
        ("max_iterations", message!(Lbfgs::new().max_iterations(1))),
        ("max_iterations", message!(Newton::new().max_iterations(1))),
        ("max_iterations", message!(CoordinateDescent::new().max_iterations(1))),
        ("memory", message!(Lbfgs::new().memory(0))),
        ("momentum", message!(Sgd::new().momentum(1.0))),
        ("batch_size", message!(Sgd::new().batch_size(0))),
        ("epochs", message!(Adam::new().epochs(0))),
        ("beta", message!(Adam::new().betas(0.9, 1.0))),
        ("schedule", message!(Sgd::new().schedule(Schedule::Exponential(2.0)))),
    ] {
        assert!(message.contains(cause), "{message}");
    }
    let reckless = LinearRegression::new().optimizer(Sgd::new().learning_rate(1e3));
    assert!(matches!(reckless.fit(&x, &y), Err(Error::Diverged { unit: "epoch", iteration: 1 })));
}

#[test]
fn separation_is_an_error_under_every_optimizer() {
    let (iris, mle) = (iris(), LogisticRegression::new().prior(Flat));
    let line =
        (array![[-2.0], [-1.0], [1.0], [2.0]], array!["a", "a", "b", "b"].mapv(String::from));
    for (x, labels) in [line, (iris.x, iris.labels)] {
        let results = [
            mle.clone().optimizer(Lbfgs::new()).fit(&x, &labels),
            mle.clone().optimizer(Newton::new()).fit(&x, &labels),
            mle.clone().optimizer(CoordinateDescent::new()).fit(&x, &labels),
            mle.clone().optimizer(Sgd::new()).fit(&x, &labels),
            mle.clone().optimizer(Adam::new()).fit(&x, &labels),
        ];
        for (i, result) in results.into_iter().enumerate() {
            assert!(matches!(result, Err(Error::Separation { .. })), "{i}: {result:?}");
        }
    }
}

#[test]
fn several_outputs_are_fitted_as_each_would_be_alone() {
    let tall = normal(80, 5, 1) + 3.0;
    let deficient = concatenate![Axis(1), tall, tall.slice(s![.., ..1])];
    for dense in [tall, deficient, normal(20, 90, 1), scattered(60, 2100, 9, 1)] {
        let y = Array2::from_shape_fn((dense.nrows(), 3), |(i, c)| {
            dense[[i, c]] * 2.0 + (i * (c + 1) % 5) as f64
        });
        let weights = Array1::from_shape_fn(y.nrows(), |i| (i % 3) as f64);
        for x in [&dense as &dyn AsMatrix<Elem = f64>, &csr(&dense)] {
            macro_rules! check {
                ($estimator:expr, $tolerance:expr) => {
                    let together = $estimator
                        .fit_outputs_weighted(x, &y, &weights)
                        .unwrap()
                        .predict(x)
                        .unwrap();
                    for c in 0..3 {
                        let alone = $estimator.fit_weighted(x, y.column(c), &weights).unwrap();
                        assert_close(together.column(c), &alone.predict(x).unwrap(), $tolerance);
                    }
                };
            }
            check!(LinearRegression::new(), 1e-8);
            check!(
                ElasticNet::new(0.1, 0.5).optimizer(CoordinateDescent::new().tolerance(1e-10)),
                1e-7
            );
            check!(Ridge::new(0.1).loss(Huber(1.0)).optimizer(Newton::new()), 1e-4);
        }
    }
    let short = LinearRegression::new().fit_outputs(&normal(5, 2, 1), &normal(4, 2, 1));
    assert!(matches!(short, Err(Error::LengthMismatch { rows: 5, length: 4, .. })));
}
