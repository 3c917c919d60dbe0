//! Summaries, and the Bayesian posterior.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use tercet::inference::Summary;
use tercet::{Error, prelude::*};

use crate::support::*;

/// Each term's estimate, standard error, p-value and interval; then the overall test.
fn figures<A, B>(summary: &Summary<A, B>) -> Vec<f64> {
    let (terms, test) = (summary.terms(), summary.overall_test());
    let of_terms = terms
        .iter()
        .flat_map(|t| [t.estimate, t.standard_error, t.p_value, t.interval[0], t.interval[1]]);
    of_terms.chain([test.statistic, test.p_value]).collect()
}

/// Seven significant digits, however small the value.
#[track_caller]
fn assert_digits(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let ratios: Vec<f64> =
        found.iter().zip(expected).map(|(a, b)| if a == b { 1.0 } else { a / b }).collect();
    assert_close(&ratios, &vec![1.0; ratios.len()], 1e-7);
}

#[test]
fn a_linear_summary_agrees_with_statsmodels() {
    let mut table = wine();
    let y = table.take_first_column();
    for (name, intercept) in [("wine ols", true), ("wine ols through zero", false)] {
        for x in [&table.x as &dyn AsMatrix<Elem = f64>, &csr(&table.x)] {
            let summary = LinearRegression::new().fit_intercept(intercept).summary(x, &y).unwrap();
            let (s, new) = (summary.statistics(), table.x.slice(s![..2, ..]));
            let whole = vec![s.r_squared, s.adjusted_r_squared, s.log_likelihood, s.aic, s.bic];
            let bands = [summary.mean_intervals(new), summary.prediction_intervals(new)]
                .map(|b| b.unwrap().concat());
            let robust = figures(&summary.clone().robust().confidence(0.9).unwrap());
            assert_digits(
                &[figures(&summary), whole, bands.concat(), robust].concat(),
                &reference(name),
            );
        }
    }
}

#[test]
fn a_logistic_summary_agrees_with_statsmodels() {
    let table = iris();
    let (x, species) = (table.x.slice(s![50.., ..]), table.labels.slice(s![50..]));
    let summary = LogisticRegression::new().prior(Flat).summary(x, species).unwrap();
    let (s, (odds, [low, high])) = (summary.statistics(), summary.odds_ratios()[1]);
    let whole =
        vec![s.deviance, s.null_deviance, s.pseudo_r_squared, s.aic, s.bic, odds, low, high];
    assert_digits(
        &[figures(&summary), whole, figures(&summary.robust())].concat(),
        &reference("iris logit"),
    );
}

#[test]
fn weights_are_repeats_and_tails_hold_at_millions_of_degrees_of_freedom() {
    let x = normal(40, 2, 1);
    let y = response(&x, 2);
    let (labels, mle) = (y.mapv(|y| y > 0.0), LogisticRegression::new().prior(Flat));
    let weights: Vec<f64> = (0..40).map(|i| (i % 3) as f64).collect();
    let rows: Vec<usize> = (0..40).flat_map(|i| vec![i; i % 3]).collect();
    let weighted = LinearRegression::new().summary_weighted(&x, &y, &weights).unwrap();
    let repeated = LinearRegression::new()
        .summary(&x.select(Axis(0), &rows), &y.select(Axis(0), &rows))
        .unwrap();
    assert_digits(&figures(&weighted), &figures(&repeated));
    assert_digits(&figures(&weighted.robust()), &figures(&repeated.robust()));
    let weighted = mle.summary_weighted(&x, &labels, &weights).unwrap();
    let repeated = mle.summary(&x.select(Axis(0), &rows), &labels.select(Axis(0), &rows)).unwrap();
    assert_digits(&figures(&weighted), &figures(&repeated));
    assert_digits(&figures(&weighted.robust()), &figures(&repeated.robust()));

    let (x, y) = (ndarray::array![[-1.0], [-1.0], [1.0], [1.0]], [-1.0, 1.0, -0.9984, 1.0016]);
    let large = LinearRegression::new().summary_weighted(&x, &y, &[1e6; 4]).unwrap();
    assert_digits(&figures(&large)[5..], &reference("four million rows"));
}

#[test]
fn a_summary_prints_its_names_and_figures() {
    let mut table = iris();
    let y = table.take_first_column();
    let summary = LinearRegression::new().summary(&table.x, &y).unwrap();
    let text = summary.clone().names(&table.names).unwrap().to_string();
    // R's lm(Sepal.Length ~ Sepal.Width + Petal.Length + Petal.Width, iris) gives these.
    let row = text.lines().find(|line| line.starts_with(&table.names[0])).unwrap();
    assert!(
        row.contains("0.6508") && row.contains("0.06665") && text.contains("R² 0.8586"),
        "{text}"
    );
    assert!(matches!(summary.names(["one"]), Err(Error::WrongCount { expected: 3, found: 1, .. })));
}

#[test]
fn a_summary_that_would_be_invalid_is_an_error() {
    let (x, ols, mle) =
        (normal(30, 2, 1), LinearRegression::new(), LogisticRegression::new().prior(Flat));
    let y = response(&x, 2);
    for extra in [Array2::ones((30, 1)), x.sum_axis(Axis(1)).insert_axis(Axis(1))] {
        let x = concatenate![Axis(1), x, extra];
        assert!(matches!(ols.summary(&x, &y), Err(Error::Collinear { .. })));
        assert!(matches!(mle.summary(&x, &y.mapv(|y| y > 0.0)), Err(Error::Collinear { .. })));
    }
    assert!(matches!(
        ols.summary(x.slice(s![..3, ..]), y.slice(s![..3])),
        Err(Error::NotEnoughRows { .. })
    ));
    assert!(matches!(
        mle.summary(&x, &x.column(0).mapv(|x| x > 0.0)),
        Err(Error::Separation { .. })
    ));
    assert!(matches!(
        mle.summary(&x, &Vec::from_iter((0..30).map(|i| i % 3))),
        Err(Error::NotBinary { .. })
    ));
    let balanced = mle.class_weights(ClassWeights::Balanced).summary(&x, &y.mapv(|y| y > 0.0));
    assert!(matches!(balanced, Err(Error::ClassWeightsInSummary)));
}

/// The inverse and the log determinant of a positive definite matrix, by Gauss and Jordan.
fn invert(a: &Array2<f64>) -> (Array2<f64>, f64) {
    let (n, mut log_determinant) = (a.nrows(), 0.0);
    let mut both = concatenate![Axis(1), *a, Array2::eye(n)];
    for i in 0..n {
        log_determinant += both[[i, i]].ln();
        let pivot = &both.row(i) / both[[i, i]];
        both -= &(&both.column(i).insert_axis(Axis(1)) * &pivot);
        both.row_mut(i).assign(&pivot);
    }
    (both.slice_move(s![.., n..]), log_determinant)
}

#[test]
fn the_posterior_is_the_textbooks() {
    for (rows, columns) in [(30, 4), (8, 20)] {
        let x = normal(rows, columns, 1) + 40.0;
        let (y, new, (tau, sigma)) =
            (response(&(&x - 40.0), 2), normal(5, columns, 3) + 40.0, (0.7, 1.3));
        let (centred, n) = (centered(x.view()), rows as f64);
        let covariance = invert(
            &(centred.t().dot(&centred) / (sigma * sigma)
                + Array2::<f64>::eye(columns) / (tau * tau)),
        )
        .0;
        let distances = &new - &x.mean_axis(Axis(0)).unwrap();
        let variances = (distances.dot(&covariance) * &distances).sum_axis(Axis(1))
            + sigma * sigma * (1.0 + 1.0 / n);
        // Centred, y is N(0, σ²·I + τ²·XXᵀ) but for the one direction that the intercept takes.
        let (precision, volume) = invert(
            &(centred.dot(&centred.t()) * (tau * tau) + Array2::<f64>::eye(rows) * (sigma * sigma)),
        );
        let residuals = &y - y.mean().unwrap();
        let misfit = residuals.dot(&precision.dot(&residuals));
        let evidence = -0.5
            * ((n - 1.0) * std::f64::consts::TAU.ln() + volume - 2.0 * f64::ln(sigma)
                + misfit
                + n.ln());

        for form in [&x as &dyn AsMatrix<Elem = f64>, &csr(&x)] {
            let fit = BayesianRegression::new().tau(tau).sigma(sigma).fit(form, &y).unwrap();
            let map = GaussianMap::new(tau, sigma).fit(&x, &y).unwrap();
            assert_close(&fit.predict(&new).unwrap(), &map.predict(&new).unwrap(), 1e-10);
            assert_close(&fit.covariance().unwrap(), &covariance, 1e-10);
            assert_close(&fit.predictive_variance(&new).unwrap(), &variances, 1e-10);
            assert_close([&fit.log_evidence()], [&evidence], 1e-10);
        }
    }
}

#[test]
fn the_evidence_chooses_what_scikit_learn_does_in_any_units() {
    let mut table = wine();
    let (y, x) =
        (table.take_first_column(), centered(table.x.view()) / table.x.std_axis(Axis(0), 0.0));
    let y = &y - y.mean().unwrap();
    for unit in [1.0, 1e-6, 1e6] {
        let fit = BayesianRegression::new().fit_intercept(false).fit(&(&x * unit), &y).unwrap();
        let found =
            [vec![fit.tau() * unit, fit.sigma()], (&fit.coefficients() * unit).to_vec()].concat();
        assert_close(&found, &reference("wine evidence"), 1e-6);
    }
    let free = BayesianRegression::new().fit(&x, &y).unwrap();
    let given_tau = BayesianRegression::new().tau(free.tau()).fit(&x, &y).unwrap();
    let given_sigma = BayesianRegression::new().sigma(free.sigma()).fit(&x, &y).unwrap();
    assert_close(&[given_tau.sigma(), given_sigma.tau()], &[free.sigma(), free.tau()], 1e-6);
    let constant = BayesianRegression::new().fit(&x, &Array1::from_elem(178, 2.0)).unwrap();
    assert_close(&constant.predict(x.slice(s![..1, ..])).unwrap(), &[2.0], 1e-12);
}
