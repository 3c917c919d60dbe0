//! Certified and published results, and scikit-learn's, on data that the project does not hold.

use ndarray::{Array1, Array2, Axis, s};
use tercet::prelude::*;

use crate::support::*;

fn read(path: &str) -> String {
    std::fs::read_to_string(outside(path)).unwrap()
}

fn rows_to_matrix(rows: Vec<Vec<f64>>) -> Array2<f64> {
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

/// A CSV file's cells as numbers. "T" and "Present" are 1, and other words 0.
fn table(name: &str, header_lines: usize) -> Array2<f64> {
    let cell =
        |cell: &str| cell.trim().parse().unwrap_or(f64::from(cell == "T" || cell == "Present"));
    let text = read(&format!("tables/{name}"));
    rows_to_matrix(
        text.lines().skip(header_lines).map(|line| line.split(',').map(cell).collect()).collect(),
    )
}

fn standardized(x: ndarray::ArrayView2<f64>) -> Array2<f64> {
    centered(x) / x.std_axis(Axis(0), 1.0)
}

/// Asserts that the values round to the four decimals that were published.
#[track_caller]
fn assert_rounds_to(found: &[f64], published: &[f64]) {
    assert_close(&Vec::from_iter(found.iter().map(|x| (x * 1e4).round() / 1e4)), published, 1e-12);
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn prostate_matches_the_elements_of_statistical_learning() {
    let table = table("prostate.csv", 1);
    let (x, y) = (standardized(table.slice(s![.., 1..9])), table.column(9));
    let (train, test): (Vec<_>, Vec<_>) = (0..97).partition(|&i| table[[i, 10]] == 1.0);
    let summary = LinearRegression::new()
        .summary(&x.select(Axis(0), &train), &y.select(Axis(0), &train))
        .unwrap();
    let fit = summary.fit();
    assert_rounds_to(&[summary.terms()[1].standard_error], &[0.1266]);
    let errors = (fit.predict(&x).unwrap() - y).select(Axis(0), &test);
    let found = [
        fit.intercept(),
        fit.coefficients()[0],
        fit.coefficients()[1],
        errors.pow2().mean().unwrap(),
    ];
    assert_rounds_to(&found, &[2.4649, 0.6795, 0.2631, 0.5213]);
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn heart_disease_matches_the_elements_of_statistical_learning() {
    let table = table("SAheart.csv", 1);
    let (x, sick) =
        (table.select(Axis(1), &[1, 2, 3, 5, 7, 8, 9]), table.column(10).mapv(|y| y == 1.0));
    let fit = logistic_parameters(&LogisticRegression::new().prior(Flat).fit(&x, &sick).unwrap());
    assert_rounds_to(&[fit[7], fit[1], fit[3]], &[-4.1296, 0.0795, 0.9392]);
    let terms = LogisticRegression::new().prior(Flat).summary(&x, &sick).unwrap().terms();
    assert_rounds_to(&[0, 2, 4].map(|term| terms[term].standard_error), &[0.9642, 0.0262, 0.2249]);
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn arrests_have_their_published_principal_components() {
    let fit = Pca::new(4).fit(&standardized(table("USArrests.csv", 1).slice(s![.., 1..]))).unwrap();
    assert_rounds_to(&fit.explained_variance().sqrt().to_vec(), &[1.5749, 0.9949, 0.5971, 0.4164]);
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn logistic_regression_converges_on_raw_badly_scaled_columns() {
    let cases = [
        ("breast cancer", table("breast_cancer.csv", 1), 1.0),
        ("spambase", table("spambase.data", 0), 1.0),
        ("spambase mle", table("spambase.data", 0), 0.0),
    ];
    for (name, table, strength) in cases {
        let (x, labels) = (
            table.slice(s![.., ..-1]).to_owned(),
            table.slice(s![.., -1]).mapv(|y| y == 1.0).to_vec(),
        );
        let fit = LogisticRegression::new()
            .prior(L2(strength / labels.len() as f64))
            .fit(&x, &labels)
            .unwrap();
        println!("{name}: {} iterations", fit.report().iterations);
        assert_close(&logistic_parameters(&fit), &reference(name), 1e-4);
        let fit = LogisticRegression::new().prior(L1(1e-3)).fit(&x, &labels).unwrap();
        println!("{name}: {} iterations", fit.report().iterations);
        assert_classifies(&fit, &x, &labels, (1e-3, 0.0), 1e-6);
    }
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn sparse_census_data_and_raw_house_prices_agree_with_scikit_learn() {
    let text = read("libsvm/a9a");
    let mut x = Array2::zeros((text.lines().count(), 123));
    for (i, line) in text.lines().enumerate() {
        for (column, value) in line.split(' ').filter_map(|entry| entry.split_once(':')) {
            x[[i, column.parse::<usize>().unwrap() - 1]] = value.parse::<f64>().unwrap();
        }
    }
    let labels: Vec<bool> = text.lines().map(|line| line.starts_with('+')).collect();
    let fit = LogisticRegression::new().fit(&csr(&x), &labels).unwrap();
    println!("a9a: {} iterations", fit.report().iterations);
    assert_close(&logistic_parameters(&fit), &reference("a9a"), 1e-4);

    let houses = table("california_housing.csv", 1);
    let fit = Lasso::new(1e4).fit(houses.slice(s![.., ..-1]), houses.slice(s![.., -1])).unwrap();
    assert_close(&linear_parameters(&fit), &reference("california lasso"), 1e-8);
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn nist_coefficients_have_their_certified_digits() {
    // The digits of the exact solution of the f64 inputs, less half a digit.
    let sets = [
        ("Norris", 13.6),
        ("Pontius", 13.0),
        ("NoInt1", 14.2),
        ("NoInt2", 14.5),
        ("Filip", 7.1),
        ("Longley", 14.1),
        ("Wampler1", 14.5),
        ("Wampler2", 12.7),
        ("Wampler3", 14.5),
        ("Wampler4", 14.5),
        ("Wampler5", 14.5),
    ];
    for (name, wanted) in sets {
        let text = read(&format!("nist/{name}.dat"));
        let lines: Vec<Vec<&str>> =
            text.lines().map(|line| line.split_whitespace().collect()).collect();
        let is_parameter =
            |word: &str| word.strip_prefix('B').is_some_and(|n| n.parse::<u8>().is_ok());
        let certified =
            lines[..60].iter().filter(|words| words.len() == 3 && is_parameter(words[0]));
        let mut certified: Vec<f64> = certified.map(|words| words[1].parse().unwrap()).collect();
        let numbers = |words: &Vec<&str>| words.iter().map(|word| word.parse().unwrap()).collect();
        let data = rows_to_matrix(
            lines[60..].iter().filter(|words| !words.is_empty()).map(numbers).collect(),
        );

        let intercept = !name.starts_with("NoInt");
        let columns = certified.len() - usize::from(intercept);
        let entry = |(i, j): (usize, usize)| match data.ncols() {
            2 => data[[i, 1]].powf(j as f64 + 1.0),
            _ => data[[i, j + 1]],
        };
        let x = Array2::from_shape_fn((data.nrows(), columns), entry);
        let fit = LinearRegression::new().fit_intercept(intercept).fit(&x, data.column(0)).unwrap();
        certified.rotate_left(usize::from(intercept));
        let found = Array1::from(linear_parameters(&fit));
        let errors =
            certified.iter().zip(&found).map(|(exact, found)| ((found - exact) / exact).abs());
        let digits = -errors.fold(1e-15, f64::max).log10();
        println!("{name}: {digits:.1} digits {:?}", fit.report().stop);
        assert_eq!(fit.rank(), Some(columns));
        assert!(digits >= wanted, "{name} has {digits:.1} digits");
    }
}
