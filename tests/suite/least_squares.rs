//! Least squares and the priors on it.

use ndarray::{Array1, Array2, Axis, array, concatenate, s};
use proptest::prelude::*;
use tercet::optimizer::Factorization::{Cholesky, Qr};
use tercet::{Error, prelude::*};

use crate::support::*;

#[test]
fn small_problems_have_their_known_answers() {
    let check = |fit: tercet::Result<LinearFit>, expected: &[f64]| {
        assert_close(&linear_parameters(&fit.unwrap()), expected, 1e-12);
    };
    let underdetermined =
        LinearRegression::new().fit(&array![[1., 0., 0.], [0., 1., 0.]], &[0., 2.]);
    assert_eq!(underdetermined.as_ref().unwrap().rank(), Some(1));
    check(underdetermined, &[-1., 1., 0., 1.]);
    let line = array![[0.], [1.], [2.]];
    check(LinearRegression::new().fit_weighted(&line, &[0., 1., 8.], &[1., 1., 0.]), &[1., 0.]);

    let (x, y, weights) = (array![[0.], [0.], [2.]], [0., 2., 5.], [1., 1., 2.]);
    check(Ridge::new(1.0).fit_weighted(&x, &y, &weights), &[1., 2.]);
    check(Ridge::new(1.0).fit_weighted(&csr(&x), &y, &weights), &[1., 2.]);
    check(Ridge::new(1.0).fit(&array![[0.], [0.], [2.], [2.]], &[0., 2., 5., 5.]), &[1., 2.]);

    check(Lasso::new(0.5).fit_intercept(false).fit(&Array2::eye(2), &[3., 1.]), &[2., 0., 0.]);
    let with_constant = array![[7., 1.], [7., 2.], [7., 3.]];
    check(Lasso::new(1.0 / 3.0).fit(&with_constant, &[2., 4., 6.]), &[0., 1.5, 1.]);
    let pure_l2 = ElasticNet::new(2.0 / 3.0, 0.0).fit(&(line - 1.0), &[-2., 0., 2.]);
    assert_eq!(pure_l2.as_ref().unwrap().report().stop, Stop::Converged);
    check(pure_l2, &[1., 0.]);
}

#[test]
fn fits_on_wine_agree_with_scikit_learn() {
    let mut table = wine();
    let (y, x) = (table.take_first_column(), table.x);
    let weights = Array1::from_shape_fn(y.len(), |i| 1.0 + (i % 4) as f64);
    let fits = [
        ("wine least squares", LinearRegression::new().fit(&x, &y)),
        ("wine weighted", LinearRegression::new().fit_weighted(&x, &y, &weights)),
        ("wine ridge", Ridge::new(0.1).fit(&x, &y)),
        ("wine lasso", Lasso::new(0.02).fit(&x, &y)),
        ("wine elastic net", ElasticNet::new(0.05, 0.3).fit(&x, &y)),
    ];
    for (name, fit) in fits {
        assert_close(&linear_parameters(&fit.unwrap()), &reference(name), 1e-9);
    }
}

#[test]
fn conditioning_chooses_the_factorisation() {
    let t = Array1::linspace(0.0, 20.0, 2000);
    for (degree, method) in [(2, Cholesky), (8, Qr)] {
        let x =
            Array2::from_shape_fn((2000, degree), |(i, j)| f64::powi(t[i] / 16.0, j as i32 + 1));
        let fit = LinearRegression::new().fit(&x, &(x.sum_axis(Axis(1)) + 1.0)).unwrap();
        assert_eq!((fit.report().stop, fit.rank()), (Stop::Solved(method), Some(degree)));
        assert_close(&linear_parameters(&fit), &vec![1.0; degree + 1], 1e-9);
        assert!(fit.noise_variance() < 1e-24);
    }
}

#[test]
fn a_small_difference_of_large_columns_is_found_to_be_dependent() {
    let start = normal(500, 1, 1) * 1e7 + 1.7e9;
    let duration = normal(500, 1, 2) * 30.1 + 100.0;
    let x = concatenate![Axis(1), start, &start + &duration, duration];
    let fit = LinearRegression::new().fit(&x, duration.column(0)).unwrap();
    assert_eq!(fit.rank(), Some(2));
    assert_close(fit.coefficients(), &[-1. / 3., 1. / 3., 2. / 3.], 1e-8);
}

#[test]
fn a_sum_rounded_to_f32_is_found_to_be_dependent() {
    let parts = normal(50_000, 2, 1).mapv(|x| (x * 0.37) as f32);
    let sum = parts.sum_axis(Axis(1));
    let x = concatenate![Axis(1), parts, sum.view().insert_axis(Axis(1))];
    let fit = LinearRegression::new().fit(&x, &(sum * 3.0)).unwrap();
    assert_eq!(fit.rank(), Some(2));
    assert_close(&linear_parameters(&fit), &[1., 1., 2., 0.], 1e-6);
}

#[test]
fn duplicates_split_evenly_at_any_scale() {
    let x = normal(50, 3, 1);
    let y = response(&x, 2);
    let plain = LinearRegression::new().fit(&x, &y).unwrap();
    let scales = array![1e-8, 1.0, 1e8];
    let doubled = concatenate![Axis(1), &x * &scales, &x * &scales];
    let fit = LinearRegression::new().fit(&doubled, &y).unwrap();
    for half in [s![..3], s![3..]] {
        assert_close(
            &(&fit.coefficients().slice(half) * &scales * 2.0),
            plain.coefficients(),
            1e-12,
        );
    }
}

#[test]
fn one_heavy_row_far_from_the_rest_costs_no_digits() {
    let mut x = normal(1000, 2, 1);
    x.row_mut(501).mapv_inplace(|x| x + 1e5);
    let mut weights = vec![1e-14; 1000];
    weights[501] = 1.0;
    let y = x.dot(&array![2.0, -3.0]);
    let fit = LinearRegression::new().fit_weighted(&x, &y, &weights).unwrap();
    assert_close(fit.coefficients(), &[2.0, -3.0], 1e-9);
}

#[test]
fn large_sparse_problems_match_their_dense_twins() {
    let mut x = scattered(150, 2500, 12, 1);
    x.column_mut(7).assign(&(&normal(150, 1, 2).column(0) + 1e6));
    let y = response(&x, 3);
    let sparse = csr(&x);
    let weights = Array1::from_shape_fn(150, |i| (i % 3) as f64);
    for intercept in [true, false] {
        let x = if intercept { x.clone() } else { scattered(150, 2500, 12, 1) };
        let sparse = if intercept { sparse.clone() } else { csr(&x) };
        for alpha in [0.0, 0.01] {
            let ridge = Ridge::new(alpha).fit_intercept(intercept);
            let iterative = ridge.fit_weighted(&sparse, &y, &weights).unwrap();
            let direct = ridge.fit_weighted(&x, &y, &weights).unwrap();
            assert_eq!(iterative.report().stop, Stop::Converged);
            assert_close(iterative.coefficients(), direct.coefficients(), 1e-7);
        }
    }
    let fit = ElasticNet::new(0.002, 0.9).fit(&sparse, &y).unwrap();
    assert_solves(&fit, &x, &y, (0.0018, 0.0002), 1e-8);
    assert!(fit.coefficients().iter().filter(|&&w| w != 0.0).count() > 100);
}

#[test]
fn the_lasso_converges_on_nearly_identical_columns() {
    for (rows, columns, seed) in [(200, 30, 0), (40, 300, 0), (40, 300, 10), (40, 300, 30)] {
        let x = normal(rows, columns, seed + 1) * 1e-3 + normal(rows, 1, seed + 2);
        let y = response(&x, seed + 3);
        let briskly = CoordinateDescent::new().max_iterations(if rows < columns { 8 } else { 50 });
        let fit = Lasso::new(1e-5).optimizer(briskly).fit(&x, &y).unwrap();
        assert_solves(&fit, &x, &y, (1e-5, 0.0), 1e-9);
    }
}

#[test]
fn a_capped_search_is_an_error_that_says_how_far_it_got() {
    let mut table = wine();
    let y = table.take_first_column();
    let capped = Lasso::new(1e-3).optimizer(CoordinateDescent::new().max_iterations(1));
    let error = capped.fit(&table.x, &y).unwrap_err();
    assert!(matches!(error, Error::NotConverged { iterations: 1, .. }));
    assert!(error.to_string().contains("max_iterations"));
}

#[test]
fn the_mle_gives_the_noise_variance_and_the_likelihood() {
    let x = normal(80, 3, 1);
    let y = response(&x, 2);
    let huber = Mle::new().loss(Huber(1.0)).optimizer(GradientDescent::new());
    for fit in [Mle::new().fit(&x, &y), Lasso::new(0.2).fit(&x, &y), huber.fit(&x, &y)] {
        let fit = fit.unwrap();
        let squares = (fit.predict(&x).unwrap() - &y).pow2();
        let variance = squares.mean().unwrap();
        let densities = squares
            .mapv(|r| (-r / (2.0 * variance)).exp() / (std::f64::consts::TAU * variance).sqrt());
        assert_close(
            &[fit.noise_variance(), fit.log_likelihood()],
            &[variance, densities.ln().sum()],
            1e-12,
        );
    }
}

#[test]
fn priors_given_as_distributions_are_ridge_and_the_lasso() {
    let x = normal(80, 3, 1);
    let y = response(&x, 2);
    let pairs = [
        (GaussianMap::new(0.5, 2.0).fit(&x, &y), Ridge::new(4.0 / (80.0 * 0.25)).fit(&x, &y)),
        (LaplaceMap::new(0.1, 2.0).fit(&x, &y), Lasso::new(4.0 / (80.0 * 0.1)).fit(&x, &y)),
    ];
    for (map, penalized) in pairs {
        assert_close(
            &linear_parameters(&map.unwrap()),
            &linear_parameters(&penalized.unwrap()),
            1e-12,
        );
    }
}

#[test]
fn huber_loss_resists_outliers_in_any_units() {
    let x = normal(400, 3, 1);
    let mut y = x.dot(&array![1.0, 2.0, 3.0]) + &normal(400, 1, 2).column(0) * 0.1;
    y.slice_mut(s![..;20]).mapv_inplace(|y| y + 100.0);
    let huber = LinearRegression::new().loss(Huber(1.35)).optimizer(GradientDescent::new());
    for unit in [1e-3, 1.0, 1e4] {
        let fit =
            huber.clone().loss(Huber(1.35 * f64::min(unit, 1.0))).fit(&x, &(&y * unit)).unwrap();
        assert_close(&(&fit.coefficients() / unit), &[1.0, 2.0, 3.0], 0.03);
    }
    let fit = huber.prior(L1(0.1)).fit(&x, &y).unwrap();
    let slopes = (fit.predict(&x).unwrap() - &y).clamp(-1.35, 1.35).insert_axis(Axis(1));
    assert_stationary(
        x.view(),
        slopes.view(),
        fit.coefficients().insert_axis(Axis(0)),
        (0.1, 0.0),
        1e-5,
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    /// x = u·v has a known rank, and the shortest solution lies in the row space of v.
    #[test]
    fn any_shape_and_rank_gives_the_shortest_solution(
        rows in 2..40usize, columns in 1..40usize, inner in 1..12usize, seed in 0..1000u64,
    ) {
        let v = normal(inner, columns, seed);
        let x = normal(rows, inner, seed + 1).dot(&v);
        let y = response(&x, seed + 2);
        let rank = inner.min(columns).min(rows - 1);
        for form in [&x as &dyn AsMatrix<Elem = f64>, &csr(&x)] {
            let fit = LinearRegression::new().fit(form, &y).unwrap();
            prop_assert_eq!(fit.rank(), Some(rank));
            assert_solves(&fit, &x, &y, (0.0, 0.0), 1e-9);
            let stacked = concatenate![Axis(0), centered(x.view()), fit.coefficients().insert_axis(Axis(0))];
            let values = singular_values(stacked.view());
            prop_assert!(values.get(rank).is_none_or(|&extra| extra < 1e-9 * values[0]));

            let tiny = Ridge::new(1e-9).fit(form, &y).unwrap();
            assert_solves(&tiny, &x, &y, (0.0, 1e-9), 1e-9);
        }
    }
}
