//! Routes that only large or oddly shaped input takes, against answers found another way.

use ndarray::{Array1, Array2, Axis, ShapeBuilder, concatenate};
use tercet::optimizer::Factorization::Cholesky;
use tercet::prelude::*;

use crate::support::*;

#[test]
fn refinement_wins_back_what_an_ill_conditioned_gram_matrix_loses() {
    // Two columns, and then two rows, differ by a ten-thousandth. Every number is exact.
    let mut x = (normal(400, 3, 1) * 16.0).round() / 16.0;
    let near = &x.column(0) + &x.column(2) / 8192.0;
    x.column_mut(2).assign(&near);
    let fit =
        LinearRegression::new().fit(&x, x.dot(&ndarray::array![1.0, 2.0, 3.0]) + 4.0).unwrap();
    assert_eq!(fit.report().stop, Stop::Solved(Cholesky));
    assert_close(&linear_parameters(&fit), &[1.0, 2.0, 3.0, 4.0], 1e-13);

    let (wide, shortest) = (x.t(), x.dot(&ndarray::array![1.0, 2.0, 3.0]));
    let fit = LinearRegression::new().fit_intercept(false).fit(wide, wide.dot(&shortest)).unwrap();
    assert_eq!(fit.report().stop, Stop::Solved(Cholesky));
    assert_close(fit.coefficients(), &shortest, 1e-10);
}

#[test]
fn square_input_is_interpolated_or_shrunk_as_it_should_be() {
    let x = normal(300, 300, 2);
    let y = response(&x, 3);
    let fit = LinearRegression::new().fit(&x, &y).unwrap();
    assert_eq!(fit.rank(), Some(299));
    assert_close(&fit.predict(&x).unwrap(), &y, 1e-10);
    assert_solves(&Ridge::new(0.01).fit(&x, &y).unwrap(), &x, &y, (0.0, 0.01), 1e-10);
    assert_solves(&Lasso::new(0.05).fit(&x, &y).unwrap(), &x, &y, (0.05, 0.0), 1e-5);
}

#[test]
fn a_dear_preconditioner_is_made_in_the_end_if_it_is_needed() {
    let noise = normal(700, 700, 4);
    let labels = response(&noise, 5).mapv(|y| y > 0.0).to_vec();
    // The columns' variances along their principal axes span eight powers of ten.
    let x = (&noise * &Array1::logspace(10.0, 0.0, -4.0, 700)).dot(&normal(700, 700, 6));
    let estimator = LogisticRegression::new().prior(L2(1e-6));
    for fit in
        [estimator.fit(&x, &labels), estimator.clone().optimizer(Lbfgs::new()).fit(&x, &labels)]
    {
        let fit = fit.unwrap();
        assert_classifies(&fit, &x, &labels, (0.0, 1e-6), 1e-5);
        assert!(fit.report().iterations < 600, "{}", fit.report().iterations);
    }
}

#[test]
fn softmax_on_many_dense_rows_has_exact_zeros_under_l1() {
    let x = normal(4000, 20, 7);
    let labels = response(&x, 8).mapv(|y| y.clamp(-2.0, 2.0).round() as i8).to_vec();
    let estimator = LogisticRegression::new().prior(L1(0.01)).optimizer(CoordinateDescent::new());
    let fit = estimator.fit(&x, &labels).unwrap();
    assert_classifies(&fit, &x, &labels, (0.01, 0.0), 1e-5);
    assert!(fit.coefficients().iter().filter(|&&w| w == 0.0).count() > 60);
}

#[test]
fn ridge_on_a_million_sparse_values_meets_the_usual_tolerance() {
    let dense = scattered(9000, 2100, 170, 9);
    let (x, y) = (csr(&dense), response(&dense, 10));
    assert!(x.nnz() > 1 << 20);
    assert_solves(&Ridge::new(1e-3).fit(&x, &y).unwrap(), &dense, &y, (0.0, 1e-3), 2e-6);
}

#[test]
fn columns_of_zeros_change_no_distance() {
    let x = normal(90, 5, 11) + 1e6;
    let long = concatenate![Axis(1), x, Array2::zeros((90, 300))];
    let clusters = x.column(0).mapv(|x| x > 1e6);
    let [short, found] = [&x, &long].map(|x| metrics::silhouette(x, &clusters).unwrap());
    assert_close([&found], &[short], 1e-12);
    let [short, found] = [&x, &long].map(|x| Mds::new(2).classical().fit(x).unwrap().stress());
    assert_close([&found], &[short], 1e-9);
}

#[test]
fn column_major_rows_take_the_same_stochastic_steps() {
    let x = normal(200, 7, 12) + 3.0;
    let (y, by_column) = (response(&x, 13), Array2::from_shape_fn(x.dim().f(), |at| x[at]));
    let estimator = LinearRegression::new().optimizer(Sgd::new().epochs(3));
    let [fit, found] = [&x, &by_column].map(|x| linear_parameters(&estimator.fit(x, &y).unwrap()));
    assert_close(&found, &fit, 1e-12);
    let mut bad = by_column;
    bad[[150, 4]] = f64::NAN;
    assert_fails(estimator.fit(&bad, &y), &["row 150, column 4"]);
}

#[test]
fn steps_on_sparse_rows_that_are_read_ahead_match_those_on_dense_rows() {
    let dense = scattered(20_000, 300, 20, 9);
    let (x, labels) = (csr(&dense), response(&dense, 10).mapv(|y| y > 1.0));
    let textbook = Sgd::new().learning_rate(0.1).epochs(2);
    let estimator = LogisticRegression::new().prior(Flat).optimizer(textbook);
    assert_close(
        &logistic_parameters(&estimator.fit(&x, &labels).unwrap()),
        &logistic_parameters(&estimator.fit(&dense, &labels).unwrap()),
        1e-10,
    );
    let tuned = LogisticRegression::new().optimizer(Sgd::new().epochs(2));
    let [one, three] =
        [1, 3].map(|threads| on_threads(threads, || tuned.fit(&x, &labels).unwrap()));
    assert_eq!(one.coefficients(), three.coefficients());
}

#[test]
fn a_step_on_long_rows_follows_the_whole_gradient() {
    let x = normal(30, 9000, 11);
    let y = response(&x, 12);
    let one_step = Sgd::new().learning_rate(1e-4).epochs(1);
    let fit = LinearRegression::new().optimizer(one_step).fit(&x, &y).unwrap();
    assert_close(&(&fit.coefficients() * 30e4), &x.t().dot(&y), 1e-12);
}

#[test]
fn every_axis_of_many_columns_keeps_its_digits() {
    let noise = centered(normal(400, 260, 13).view());
    let volume =
        |x: &Array2<f64>| Pca::new(260).fit(x).unwrap().singular_values().mapv(f64::ln).sum();
    // Scaling the columns scales the product of the singular values by as much.
    let scales = Array1::logspace(10.0, 0.0, -7.0, 260);
    assert_close(&[volume(&(&noise * &scales))], &[volume(&noise) + scales.ln().sum()], 1e-9);
}
