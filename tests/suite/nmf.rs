//! Non-negative matrix factorisation.

use ndarray::{Array1, Array2, Axis, ShapeBuilder, array};
use tercet::nmf::Alternating;
use tercet::prelude::*;

use crate::support::*;

/// Counts that are nearly a mix of four parts, with many zeros.
fn amounts() -> Array2<f64> {
    let positive = |rows, columns, seed| normal(rows, columns, seed).mapv(|x| x.max(0.0));
    (positive(90, 4, 1).dot(&positive(4, 30, 2)) * 3.0 + positive(90, 30, 3) * 0.5).round()
}

/// Asserts that each entry of a factor is zero with an uphill gradient, or has no gradient.
#[track_caller]
fn assert_optimal(factor: &Array2<f64>, gradient: Array2<f64>, tolerance: f64) {
    for (&x, &g) in factor.iter().zip(&gradient) {
        assert!(x >= 0.0 && x.min(g).abs() < tolerance, "{x} has the gradient {g}");
    }
}

#[test]
fn a_matrix_of_rank_one_is_rebuilt_by_one_component_or_two() {
    let x = array![[1.0, 0.0, 2.0], [0.0, 0.0, 0.0], [3.0, 0.0, 6.0]];
    for k in [1, 2] {
        // With a spare component, multiplicative updates creep along a flat valley.
        let by_divergence =
            (Nmf::new(k).loss(KullbackLeibler).fit(&x), if k == 1 { 1e-6 } else { 2e-3 });
        for (fit, tolerance) in
            [(Nmf::new(k).fit(&x), 1e-6), (Nmf::new(k).fit(csr(&x)), 1e-6), by_divergence]
        {
            let fit = fit.unwrap();
            let mixes = fit.transform(&x).unwrap();
            assert!(
                fit.reconstruction_error() < tolerance
                    && mixes.iter().chain(fit.components()).all(|&x| x >= 0.0)
            );
            assert_close(&fit.inverse_transform(&mixes).unwrap(), &x, tolerance);
        }
    }
    let zeros = Array2::<f64>::zeros((3, 3));
    for fit in
        [Nmf::new(2).fit(&zeros).unwrap(), Nmf::new(2).loss(KullbackLeibler).fit(&zeros).unwrap()]
    {
        assert!(fit.reconstruction_error() + fit.transform(&zeros).unwrap().sum() < 1e-100);
    }
}

#[test]
fn both_factors_are_optimal_under_each_loss_and_prior() {
    let (x, tight) = (amounts(), Alternating::new().tolerance(1e-12));
    for (l1, l2) in [(0.0, 0.0), (0.3, 0.0), (0.0, 0.3), (0.1, 0.1)] {
        let prior = L1L2 { alpha: l1 + l2, l1_ratio: l1 / f64::max(l1 + l2, 1e-9) };
        let nmf = Nmf::new(4).prior(prior).optimizer(tight);
        for (is_squared, fit) in
            [(true, nmf.fit(&x).unwrap()), (false, nmf.loss(KullbackLeibler).fit(&x).unwrap())]
        {
            let (w, h) = (fit.transform(&x).unwrap(), fit.components().to_owned());
            let scores = w.dot(&h);
            let (mut values, mut slopes) = (x.clone(), x.clone());
            let loss: &dyn Loss = if is_squared { &Squared } else { &KullbackLeibler };
            loss.evaluate(
                scores.as_slice().unwrap(),
                x.as_slice().unwrap(),
                values.as_slice_mut().unwrap(),
                slopes.as_slice_mut().unwrap(),
            );
            // Multiplicative updates near a zero only slowly.
            let tolerance = if is_squared { 1e-4 } else { 2e-2 };
            assert_optimal(&w, slopes.dot(&h.t()) + l1 + &w * l2, tolerance);
            assert_optimal(&h, w.t().dot(&slopes) / 90.0 + l1 + &h * l2, tolerance);
            let penalty = |factor: &Array2<f64>| l1 * factor.sum() + 0.5 * l2 * factor.pow2().sum();
            let objective = (values.sum() + penalty(&w)) / 90.0 + penalty(&h);
            assert_close([&fit.report().objective], &[objective], 1e-2 * tolerance);
            assert_close(
                [&fit.reconstruction_error()],
                &[(&scores - &x).pow2().sum().sqrt()],
                0.1 * tolerance,
            );
        }
    }
}

#[test]
fn layout_units_threads_and_repeated_rows_change_nothing() {
    let x = amounts();
    macro_rules! check {
        ($nmf:expr) => {{
            let nmf = $nmf.optimizer(Alternating::new().tolerance(1e-10));
            let rebuilt = |fit: tercet::Result<NmfFit>, unit: f64| {
                let fit = fit.unwrap();
                fit.inverse_transform(fit.transform(csr(&(&x * unit))).unwrap()).unwrap() / unit
            };
            let expected = rebuilt(nmf.fit(&x), 1.0);
            assert_close(&rebuilt(nmf.fit(csr(&x).to_csc()), 1.0), &expected, 1e-3);
            assert_close(
                &rebuilt(nmf.fit(Array2::from_shape_fn(x.dim().f(), |at| x[at])), 1.0),
                &expected,
                1e-3,
            );
            [1e-8, 1e8]
                .into_iter()
                .for_each(|unit| assert_close(&rebuilt(nmf.fit(&x * unit), unit), &expected, 1e-3));
            assert_close(
                [&nmf.fit(x.mapv(|x| x as f32)).unwrap().report().objective],
                [&nmf.fit(&x).unwrap().report().objective],
                1e-6,
            );
            let repeated =
                x.select(Axis(0), &Vec::from_iter((0..90).flat_map(|row| vec![row; row % 3])));
            let weighted = nmf.fit_weighted(&x, Array1::from_shape_fn(90, |row| (row % 3) as f64));
            assert_close(&rebuilt(weighted, 1.0), &rebuilt(nmf.fit(&repeated), 1.0), 1e-3);
            let [one, three] = [1, 3]
                .map(|threads| on_threads(threads, || $nmf.rounds(5).fit(&digits().x).unwrap()));
            assert_eq!(
                (one.components(), one.report().stop),
                (three.components(), Stop::BudgetSpent)
            );
        }};
    }
    check!(Nmf::new(4));
    check!(Nmf::new(4).loss(KullbackLeibler));
}

#[test]
fn the_digits_are_factorised_about_as_well_as_by_scikit_learn() {
    // Each ends in a local minimum of its own.
    let (x, theirs) = (digits().x, reference("digits nmf"));
    assert!(Nmf::new(10).fit(&x).unwrap().reconstruction_error() < 1.01 * theirs[0]);
    assert!(
        1797.0 * Nmf::new(10).loss(KullbackLeibler).fit(&x).unwrap().report().objective
            < 1.01 * theirs[1]
    );
}

#[test]
fn bad_input_to_a_factorisation_is_named() {
    let x = amounts();
    let fit = Nmf::new(2).fit(&x).unwrap();
    for (bad, cause) in [(-1.0, "negative"), (f64::NAN, "finite"), (f64::NEG_INFINITY, "finite")] {
        let mut x = x.clone();
        x[[7, 3]] = bad;
        assert_fails(Nmf::new(2).fit(csr(&x)), &["row 7, column 3", cause]);
        assert_fails(fit.transform(&x), &["row 7, column 3", cause]);
    }
    assert_fails(fit.transform(x.t()), &["takes 30 columns"]);
    assert_fails(Nmf::new(0).fit(&x), &["components"]);
    assert_fails(Nmf::new(31).fit(&x), &["31 components"]);
    assert_fails(
        Nmf::new(4).optimizer(Alternating::new().max_iterations(2)).fit(&x),
        &["did not converge"],
    );
}
