//! The steps, each on its own.

use ndarray::{Array2, Axis, ShapeBuilder, array, s};
use tercet::prelude::*;

use crate::support::*;

#[test]
fn each_step_matches_scikit_learn() {
    let all = wine().x;
    let holed = Array2::from_shape_fn(all.dim(), |(i, j)| {
        if (13 * i + j) % 7 == 0 { f64::NAN } else { all[[i, j]] }
    });
    for (rule, imputer) in [
        ("mean", Imputer::mean()),
        ("median", Imputer::median()),
        ("most_frequent", Imputer::most_frequent()),
    ] {
        let filled = imputer.fit(&holed).unwrap().transform(holed.slice(s![..7, ..])).unwrap();
        assert_close(&filled, &reference(&format!("imputed {rule}")), 1e-12);
    }
    let (x, first) = (all.slice(s![.., ..4]), all.slice(s![..2, ..4]));
    for (name, found) in [
        ("standard", StandardScaler::new().fit(x).unwrap().transform(first)),
        ("min-max", MinMaxScaler::new().fit(x).unwrap().transform(first)),
        ("cubic", Polynomial::new(3).fit(x).unwrap().transform(first)),
        ("interactions", Polynomial::new(3).interactions_only().fit(x).unwrap().transform(first)),
    ] {
        assert_close(&found.unwrap(), &reference(&format!("prepared {name}")), 1e-12);
    }
}

#[test]
fn every_layout_gives_the_same_values_and_sparse_stays_sparse() {
    let x = scattered(3000, 12, 3, 1).mapv(|x| (x * 4.0).round());
    macro_rules! check {
        ($($step:expr),*) => {$({
            let expected = $step.fit(&x).unwrap().transform(&x).unwrap();
            let (by_column, single) = (Array2::from_shape_fn(x.dim().f(), |at| x[at]), x.mapv(|x| x as f32));
            assert_close(&$step.fit(&by_column).unwrap().transform(&by_column).unwrap(), &expected, 1e-12);
            assert_close(&$step.fit(&single).unwrap().transform(&single).unwrap().mapv(f64::from), &expected, 1e-6);
            for sparse in [csr(&x), csr(&x).to_csc()] {
                let found = $step.fit(&sparse).unwrap().transform(&sparse).unwrap();
                assert_close(&found.to_dense(), &expected, 1e-12);
                assert_eq!(found.nnz(), csr(&expected).nnz());
            }
        })*};
    }
    check!(
        StandardScaler::new().center(false),
        MinMaxScaler::new(),
        Polynomial::new(3),
        Polynomial::new(3).interactions_only(),
        Imputer::median(),
        OneHot::new().also(["x5"])
    );

    assert_eq!(
        StandardScaler::new().fit(csr(&x)).unwrap().transform(csr(&x)).unwrap().nnz(),
        csr(&x).nnz()
    );
    let centering = StandardScaler::new().fit(&x).unwrap();
    assert_eq!(centering.transform(csr(&x)).unwrap().to_dense(), centering.transform(&x).unwrap());
    assert_close(
        &centering.inverse_transform(centering.transform(&x).unwrap()).unwrap(),
        &x,
        1e-12,
    );
    let holed = csr(&array![[0.0], [0.0], [0.0], [f64::NAN], [8.0]]);
    assert_eq!(
        [Imputer::median(), Imputer::mean()].map(|imputer| imputer.fit(&holed).unwrap().values()),
        [["0"], ["2"]]
    );
}

#[test]
fn scaling_is_right_under_offsets_and_for_constant_columns() {
    let x = normal(500, 3, 2);
    let mut moved = &x * &array![1.0, 1e-8, 1e8] + array![1e9, 0.0, 0.0];
    let expected = StandardScaler::new().fit(&x).unwrap().transform(&x).unwrap();
    assert_close(
        &StandardScaler::new().fit(&moved).unwrap().transform(&moved).unwrap(),
        &expected,
        1e-6,
    );
    moved.column_mut(1).fill(0.1);
    for fit in
        [StandardScaler::new().fit(&moved).unwrap(), MinMaxScaler::new().fit(&moved).unwrap()]
    {
        assert!(fit.transform(&moved).unwrap().column(1).iter().all(|&x| x == 0.0));
    }
}

#[test]
fn categories_follow_the_stated_rules() {
    let sizes = |words: &[&str]| Table::new().with_text("size", words).unwrap();
    let train = sizes(&["S", "L", "", "S"]);
    let fit = OneHot::new().fit(&train).unwrap();
    assert_eq!(fit.names(), ["size=L", "size=S", "size=NA"]);
    assert_eq!(
        fit.transform(sizes(&["", "L"])).unwrap().to_array().unwrap(),
        array![[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    );
    assert_fails(fit.transform(sizes(&["S", "XL"])), &["\"size\"", "\"XL\" in row 1"]);
    let lenient = OneHot::new().drop_first().ignore_unseen().fit(&train).unwrap();
    assert_eq!(
        lenient.transform(sizes(&["XL", "S"])).unwrap().to_array().unwrap().sum_axis(Axis(1)),
        array![0.0, 1.0]
    );
    assert_eq!(Imputer::mean().fit(sizes(&["b", "a", ""])).unwrap().values(), ["a"]);

    // In a file where the column happens to hold only numbers, they are still those categories.
    let codes = OneHot::new().fit(sizes(&["007", "A1"])).unwrap();
    let numbers = Table::new().with_numbers("size", [7.0]).unwrap();
    assert_eq!(codes.transform(&numbers).unwrap().to_array().unwrap(), array![[1.0, 0.0]]);
    assert_fails(
        OneHot::new().fit(sizes(&["007", "7"])).unwrap().transform(&numbers),
        &["007 or 7"],
    );
}

#[test]
fn many_categories_take_memory_in_proportion_to_the_rows() {
    let table = Table::new().with_text("id", 0..50_000).unwrap();
    let encoded = OneHot::new().fit(&table).unwrap().transform(&table).unwrap();
    assert_eq!(encoded.numbers("id=7").unwrap().sum(), 1.0);
    assert!(format!("{encoded:?}").contains("Sparse"));
}

#[test]
fn bad_input_to_a_step_is_named() {
    let table = Table::new()
        .with_text("city", ["a", ""])
        .unwrap()
        .with_numbers("age", [1.0, f64::NAN])
        .unwrap();
    assert_fails(StandardScaler::new().fit(&table), &["\"age\" has no value in row 1", "Imputer"]);
    assert_fails(MinMaxScaler::new().fit(&table), &["\"age\" has no value in row 1"]);
    assert_fails(Polynomial::new(2).fit(&table), &["\"city\" holds text", "OneHot"]);
    assert_fails(
        Imputer::mean().fit(table.select_rows(&[1]).unwrap()),
        &["\"city\" has no values"],
    );
    for imputer in [Imputer::mean(), Imputer::median()] {
        assert_fails(imputer.fit(&array![[1.0, f64::INFINITY]]), &["inf at row 0, column 1"]);
    }
    let scaler = StandardScaler::new().fit(&array![[1.0], [2.0]]).unwrap();
    assert_fails(scaler.transform(&array![[1.0], [f64::NAN]]), &["NaN at row 1"]);
    assert_fails(scaler.transform(&array![[1.0, 2.0]]), &["takes 1 columns"]);
    assert_fails(StandardScaler::new().fit(Array2::<f64>::zeros((0, 2))), &["0 rows"]);
    assert_fails(Polynomial::new(0).fit(&array![[1.0]]), &["degree"]);
    assert_fails(Polynomial::new(30).fit(Array2::<f64>::ones((1, 100))), &["more than 2000000"]);
    assert_fails(
        Polynomial::new(2).fit(&array![[1.0]]).unwrap().transform(&array![[1e200]]),
        &["overflow"],
    );
}
