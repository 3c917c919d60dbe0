//! What holds for every estimator that takes a matrix: the right answer or a clear error.

use ndarray::{Array1, Array2, Axis, ShapeBuilder, concatenate, s};
use tercet::{Error, Result, prelude::*};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    LeastSquares,
    Ridge,
    Lasso,
    ElasticNet,
    LeastSquaresByDescent,
    ElasticNetByDescent,
    Logistic,
    SparseLogistic,
    Softmax,
    LogisticByLbfgs,
    LogisticByNewton,
    SoftmaxByNewton,
    SparseLogisticByCoordinates,
    Pca,
    TruncatedSvd,
}

const REGRESSIONS: [Kind; 6] = [
    Kind::LeastSquares,
    Kind::Ridge,
    Kind::Lasso,
    Kind::ElasticNet,
    Kind::LeastSquaresByDescent,
    Kind::ElasticNetByDescent,
];
const CLASSIFIERS: [Kind; 7] = [
    Kind::Logistic,
    Kind::SparseLogistic,
    Kind::Softmax,
    Kind::LogisticByLbfgs,
    Kind::LogisticByNewton,
    Kind::SoftmaxByNewton,
    Kind::SparseLogisticByCoordinates,
];
const SUBSPACES: [Kind; 2] = [Kind::Pca, Kind::TruncatedSvd];
const ALPHA: f64 = 0.0625;

fn supervised() -> impl Iterator<Item = Kind> {
    REGRESSIONS.into_iter().chain(CLASSIFIERS)
}

/// Names each kind as it goes, so that a failure shows which one it was.
fn all() -> impl Iterator<Item = Kind> {
    supervised().chain(SUBSPACES).inspect(|kind| println!("{kind:?}"))
}

#[derive(Debug)]
enum Fit<F> {
    Linear(LinearFit<F>),
    Logistic(LogisticFit<F, usize>),
    Pca(PcaFit<F>),
    Svd(TruncatedSvdFit<F>),
}

impl Kind {
    fn penalty(self) -> (f64, f64) {
        match self {
            Self::Lasso | Self::SparseLogistic | Self::SparseLogisticByCoordinates => (ALPHA, 0.0),
            _ if self == Self::Ridge || CLASSIFIERS.contains(&self) => (0.0, ALPHA),
            Self::ElasticNet | Self::ElasticNetByDescent => (ALPHA / 2.0, ALPHA / 2.0),
            _ => (0.0, 0.0),
        }
    }

    /// How closely two fits of one problem agree.
    fn tolerance(self) -> f64 {
        match self {
            Self::LeastSquares | Self::Ridge | Self::Pca | Self::TruncatedSvd => 1e-11,
            Self::Lasso | Self::ElasticNet | Self::SparseLogisticByCoordinates => 1e-8,
            _ => 1e-5,
        }
    }

    fn labels<F: Float>(self, y: &Array1<F>) -> Vec<usize> {
        let third = |y: F| {
            usize::from(matches!(self, Self::Softmax | Self::SoftmaxByNewton) && y > F::one())
        };
        y.iter().map(|&y| usize::from(y > F::zero()) + third(y)).collect()
    }

    fn fit<F: Float>(
        self,
        x: &dyn AsMatrix<Elem = F>,
        y: &Array1<F>,
        weights: Option<&[f64]>,
    ) -> Result<Fit<F>> {
        macro_rules! fit {
            ($variant:ident, $estimator:expr $(, $y:expr)?) => {
                match weights {
                    Some(weights) => $estimator.fit_weighted(x, $($y,)? weights),
                    None => $estimator.fit(x $(, $y)?),
                }
                .map(Fit::$variant)
            };
        }
        let (descent, logistic) = (GradientDescent::new(), LogisticRegression::new());
        let (net, labels) = (ElasticNet::new(ALPHA, 0.5), self.labels(y));
        let k = x.as_matrix().rows().clamp(1, 3);
        match self {
            Self::LeastSquares => fit!(Linear, LinearRegression::new(), y),
            Self::Ridge => fit!(Linear, Ridge::new(ALPHA), y),
            Self::Lasso => fit!(Linear, Lasso::new(ALPHA), y),
            Self::ElasticNet => fit!(Linear, net, y),
            Self::LeastSquaresByDescent => {
                fit!(Linear, LinearRegression::new().optimizer(descent), y)
            }
            Self::ElasticNetByDescent => fit!(Linear, net.optimizer(descent), y),
            Self::Logistic | Self::Softmax => fit!(Logistic, logistic.prior(L2(ALPHA)), &labels),
            Self::SparseLogistic => fit!(Logistic, logistic.prior(L1(ALPHA)), &labels),
            Self::LogisticByLbfgs => {
                fit!(Logistic, logistic.prior(L2(ALPHA)).optimizer(Lbfgs::new()), &labels)
            }
            Self::LogisticByNewton | Self::SoftmaxByNewton => {
                fit!(Logistic, logistic.prior(L2(ALPHA)).optimizer(Newton::new()), &labels)
            }
            Self::SparseLogisticByCoordinates => fit!(
                Logistic,
                logistic.prior(L1(ALPHA)).optimizer(CoordinateDescent::new()),
                &labels
            ),
            Self::Pca => fit!(Pca, Pca::new(k)),
            Self::TruncatedSvd => fit!(Svd, TruncatedSvd::new(k)),
        }
    }

    /// Fits `x` dense and sparse, and checks each fit against the definition of the answer.
    fn fit_and_verify(self, x: &Array2<f64>, y: &Array1<f64>) -> [Fit<f64>; 2] {
        [x as &dyn AsMatrix<Elem = f64>, &csr(x)].map(|form| {
            let fit = self.fit(form, y, None).unwrap();
            // The check's own arithmetic rounds at this share of an offset.
            let offset = x.mean_axis(Axis(0)).unwrap() / (x.std_axis(Axis(0), 0.0) + 1.0);
            let tolerance = self.tolerance() + 1e-15 * offset.abs().sum();
            let spectrum = |x: Array2<f64>, axes: ndarray::ArrayView2<f64>, found: &[f64]| {
                let expected = singular_values(x.view());
                let lengths = x.dot(&axes.t()).pow2().sum_axis(Axis(0)).sqrt();
                for (c, found) in found.iter().enumerate() {
                    assert!(
                        (found - expected[c]).abs() <= 1e-14 * expected[0] + 1e-11 * expected[c]
                    );
                    assert!(
                        (found - lengths[c]).abs() <= 1e-14 * expected[0] + 1e-11 * expected[c]
                    );
                }
                assert_close(&axes.dot(&axes.t()), &Array2::eye(found.len()), 1e-11);
            };
            match &fit {
                Fit::Linear(fit) => assert_solves(fit, x, y, self.penalty(), tolerance),
                Fit::Logistic(fit) => {
                    assert_classifies(fit, x, &self.labels(y), self.penalty(), tolerance)
                }
                Fit::Pca(fit) => {
                    spectrum(centered(x.view()), fit.components(), &fit.singular_values().to_vec())
                }
                Fit::Svd(fit) => {
                    spectrum(x.clone(), fit.components(), &fit.singular_values().to_vec())
                }
            }
            fit
        })
    }
}

impl<F: Float> Fit<F> {
    fn apply(&self, x: &dyn AsMatrix<Elem = F>) -> Result<Array2<f64>> {
        let out = match self {
            Self::Linear(fit) => fit.predict(x)?.insert_axis(Axis(1)),
            Self::Logistic(fit) => fit.predict(x).and(fit.predict_proba(x))?,
            Self::Pca(fit) => fit.transform(x)?,
            Self::Svd(fit) => fit.transform(x)?,
        };
        Ok(out.mapv(F::as_f64))
    }

    /// A row per score or axis, a column per feature.
    fn weights(&self) -> Array2<f64> {
        let weights = match self {
            Self::Linear(fit) => fit.coefficients().insert_axis(Axis(0)),
            Self::Logistic(fit) => fit.coefficients(),
            Self::Pca(fit) => fit.components(),
            Self::Svd(fit) => fit.components(),
        };
        weights.mapv(F::as_f64)
    }
}

/// Correlated columns with some zeros.
fn problem(rows: usize, columns: usize) -> (Array2<f64>, Array1<f64>) {
    let x = normal(rows, columns, 1) + normal(rows, 1, 2);
    let x = x.mapv(|x| if x.abs() < 0.4 { 0.0 } else { x });
    let y = response(&x, 3);
    (x, y)
}

macro_rules! assert_fails {
    ($result:expr, $pattern:pat) => {{
        let error = $result.unwrap_err();
        assert!(matches!(error, $pattern), "{error}");
    }};
}

#[test]
fn a_value_that_is_not_finite_is_an_error_that_names_its_place() {
    for (rows, columns) in [(40, 5), (12, 90)] {
        let (x, y) = problem(rows, columns);
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let (mut bad_x, mut bad_y, mut weights) = (x.clone(), y.clone(), vec![1.0; rows]);
            (bad_x[[7, 3]], bad_y[9], weights[7]) = (bad, bad, 0.0);
            let mut bad_weights = weights.clone();
            bad_weights[4] = bad;
            for kind in all() {
                let fit = kind.fit(&x, &y, None).unwrap();
                for form in [&bad_x as &dyn AsMatrix<Elem = f64>, &csr(&bad_x)] {
                    let results = [
                        kind.fit(form, &y, None).map(drop),
                        kind.fit(form, &y, Some(&weights)).map(drop),
                        fit.apply(form).map(drop),
                    ];
                    for result in results {
                        assert_fails!(result, Error::NonFiniteMatrix { row: 7, column: 3, .. });
                    }
                }
                let result = kind.fit(&x, &y, Some(&bad_weights));
                assert_fails!(result, Error::NonFiniteVector { input: "weights", row: 4, .. });
                if REGRESSIONS.contains(&kind) {
                    let result = kind.fit(&x, &bad_y, None);
                    assert_fails!(result, Error::NonFiniteVector { input: "y", row: 9, .. });
                }
            }
        }
    }
}

#[test]
fn wrong_shapes_and_weights_are_errors_that_name_the_sizes() {
    let (x, y) = problem(40, 5);
    let mut weights = vec![1.0; 40];
    weights[11] = -0.5;
    for kind in all() {
        let no_rows = kind.fit(&x.slice(s![..0, ..]), &Array1::zeros(0), None);
        assert_fails!(no_rows, Error::Empty { rows: 0, columns: 5 });
        assert_fails!(
            kind.fit(&x.slice(s![.., ..0]), &y, None),
            Error::Empty { rows: 40, columns: 0 }
        );
        let short = kind.fit(&x, &y, Some(&[1.0; 39]));
        assert_fails!(short, Error::LengthMismatch { input: "weights", rows: 40, length: 39 });
        assert_fails!(kind.fit(&x, &y, Some(&weights)), Error::NegativeWeight { row: 11, .. });
        assert_fails!(kind.fit(&x, &y, Some(&[0.0; 40])), Error::TotalWeight { .. });
        let fit = kind.fit(&x, &y, None).unwrap();
        assert_fails!(
            fit.apply(&x.slice(s![.., ..4])),
            Error::WrongWidth { expected: 5, found: 4 }
        );
        assert_eq!(fit.apply(&x.slice(s![..0, ..])).unwrap().nrows(), 0);
    }
    for kind in supervised() {
        let result = kind.fit(&x.slice(s![..30, ..]), &y, None);
        assert_fails!(result, Error::LengthMismatch { input: "y", rows: 30, length: 40 });
    }
}

#[test]
fn a_setting_out_of_range_is_an_error_that_names_it() {
    let (x, y) = problem(40, 5);
    let descent = GradientDescent::new();
    let by =
        |optimizer: GradientDescent| LinearRegression::new().optimizer(optimizer).fit(&x, &y).err();
    let logistic = LogisticRegression::new().prior(L2(f64::INFINITY));
    let errors = [
        ("alpha", Ridge::new(-1.0).fit(&x, &y).err()),
        ("alpha", Lasso::new(f64::NAN).fit(&x, &y).err()),
        ("alpha", logistic.fit(&x, &Kind::Logistic.labels(&y)).err()),
        ("l1_ratio", ElasticNet::new(1.0, 1.5).fit(&x, &y).err()),
        ("tau", GaussianMap::new(0.0, 1.0).fit(&x, &y).err()),
        ("sigma", LaplaceMap::new(1.0, -1.0).fit(&x, &y).err()),
        ("delta", LinearRegression::new().loss(Huber(0.0)).optimizer(descent).fit(&x, &y).err()),
        ("learning_rate", by(descent.learning_rate(0.0))),
        ("tolerance", by(descent.tolerance(f64::NAN))),
        ("max_iterations", by(descent.max_iterations(0))),
        ("steps", by(descent.steps(0))),
        ("components", Pca::new(0).fit(&x).err()),
        ("6 components", TruncatedSvd::new(6).fit(&x).err()),
        ("components", Pca::new(usize::MAX).fit(&x).err()),
    ];
    for (name, error) in errors {
        assert!(error.unwrap().to_string().contains(name), "{name}");
    }
}

#[test]
fn one_row_is_fitted_where_an_answer_exists() {
    let (x, y) = (ndarray::array![[1.0, -2.0, 3.0]], ndarray::array![4.0]);
    for kind in all() {
        match kind {
            Kind::Pca => assert_fails!(kind.fit(&x, &y, None), Error::TooFewRows { .. }),
            Kind::TruncatedSvd => drop(kind.fit_and_verify(&x, &y)),
            _ if CLASSIFIERS.contains(&kind) => {
                assert_fails!(kind.fit(&x, &y, None), Error::OneClass)
            }
            _ => {
                for fit in kind.fit_and_verify(&x, &y) {
                    assert_eq!(fit.weights(), Array2::<f64>::zeros((1, 3)));
                }
            }
        }
    }
}

#[test]
fn a_constant_column_gets_no_weight() {
    let (x, y) = problem(60, 5);
    for constant in [0.0, 0.1, 1e9 + 0.1] {
        let wider = concatenate![Axis(1), x, Array2::from_elem((60, 1), constant)];
        for kind in all().filter(|&kind| kind != Kind::TruncatedSvd) {
            let plain = kind.fit(&x, &y, None).unwrap().weights();
            let expected = concatenate![Axis(1), plain, Array2::zeros((plain.nrows(), 1))];
            for fit in kind.fit_and_verify(&wider, &y) {
                assert_close(&fit.weights(), &expected, kind.tolerance());
            }
        }
        Kind::TruncatedSvd.fit_and_verify(&wider, &y);
    }
}

#[test]
fn duplicate_columns_share_their_weight() {
    let (x, y) = problem(60, 5);
    let x = concatenate![Axis(1), x, x.slice(s![.., ..1])];
    for kind in all() {
        for fit in kind.fit_and_verify(&x, &y) {
            // Under L1 alone, any split is as good.
            if kind.penalty() != (ALPHA, 0.0) {
                assert_close(fit.weights().column(0), fit.weights().column(5), kind.tolerance());
            }
        }
    }
}

#[test]
fn more_columns_than_rows_are_fitted() {
    for columns in [20, 300] {
        let (x, y) = problem(12, columns);
        for kind in all() {
            let [dense, sparse] = kind.fit_and_verify(&x, &y);
            assert_close(&dense.weights(), &sparse.weights(), 10.0 * kind.tolerance());
        }
    }
}

#[test]
fn a_column_offset_by_a_billion_changes_only_the_intercept() {
    for (rows, columns) in [(60, 5), (12, 90)] {
        let (x, y) = problem(rows, columns);
        let mut offset = x.clone();
        offset.column_mut(1).mapv_inplace(|x| x + 1e9);
        for kind in all() {
            let plain = kind.fit(&x, &y, None).unwrap();
            for fit in kind.fit_and_verify(&offset, &y) {
                if kind != Kind::TruncatedSvd {
                    assert_close(&fit.weights(), &plain.weights(), 10.0 * kind.tolerance());
                    let (found, expected) = (fit.apply(&offset).unwrap(), plain.apply(&x).unwrap());
                    assert_close(&found, &expected, 1e-6 + 10.0 * kind.tolerance());
                }
            }
        }
    }
}

#[test]
fn columns_sixteen_orders_apart_are_fitted() {
    for (rows, columns) in [(60, 5), (12, 90)] {
        let (x, y) = problem(rows, columns);
        let mut scales = Array1::ones(columns);
        (scales[0], scales[2]) = (1e-8, 1e8);
        for kind in all() {
            for fit in kind.fit_and_verify(&(&x * &scales), &y) {
                if rows > columns
                    && matches!(kind, Kind::LeastSquares | Kind::LeastSquaresByDescent)
                {
                    let plain = kind.fit(&x, &y, None).unwrap();
                    assert_close(&(fit.weights() * &scales), &plain.weights(), kind.tolerance());
                }
            }
        }
    }
}

#[test]
fn a_column_whose_squares_leave_f64_is_an_error_that_names_it() {
    let (x, y) = problem(60, 5);
    for scale in [1e-200, 1e200] {
        let mut x = x.clone();
        x.column_mut(2).mapv_inplace(|x| x * scale);
        for kind in all() {
            assert_fails!(kind.fit(&x, &y, None), Error::ColumnScale { column: 2 });
        }
    }
}

#[test]
fn every_layout_and_precision_gives_the_same_result() {
    let (x, y) = problem(700, 13);
    let fortran = Array2::from_shape_fn(x.dim().f(), |at| x[at]);
    let mut padded = Array2::from_elem((1400, 39), f64::NAN);
    padded.slice_mut(s![..;2, ..;3]).assign(&x);
    let mut wider = Array2::from_elem((700, 20), f64::NAN);
    wider.slice_mut(s![.., 4..17]).assign(&x);
    let reversed = x.slice(s![..;-1, ..;-1]).as_standard_layout().into_owned();
    let taller = csr(&concatenate![Axis(0), x.slice(s![..9, ..]), x]);
    let forms: [&dyn AsMatrix<Elem = f64>; 7] = [
        &fortran,
        &padded.slice(s![..;2, ..;3]),
        &wider.slice(s![.., 4..17]),
        &reversed.slice(s![..;-1, ..;-1]),
        &csr(&x),
        &csr(&x).to_csc(),
        &taller.slice_outer(9..),
    ];
    let (single, single_y) = (x.mapv(|x| x as f32), y.mapv(|y| y as f32));
    let singles: [&dyn AsMatrix<Elem = f32>; 3] =
        [&single, &fortran.mapv(|x| x as f32), &csr(&single)];
    for kind in all() {
        let expected = kind.fit(&x, &y, None).unwrap().apply(&x).unwrap();
        for form in forms {
            let found = kind.fit(form, &y, None).unwrap().apply(form).unwrap();
            assert_close(&found, &expected, kind.tolerance());
        }
        for form in singles {
            let found = kind.fit(form, &single_y, None).unwrap().apply(form).unwrap();
            assert_close(&found, &expected, 1e-5);
        }
    }
}

#[test]
fn a_weight_is_a_number_of_repeats() {
    for (rows, columns) in [(60, 5), (16, 90)] {
        let (mut x, y) = problem(rows, columns);
        let weights: Vec<f64> = (0..rows).map(|i| (i % 4) as f64).collect();
        let repeats: Vec<usize> = (0..rows).flat_map(|i| vec![i; i % 4]).collect();
        // A row without weight is absent, however wild.
        x.row_mut(0).fill(1e30);
        let (repeated_x, repeated_y) = (x.select(Axis(0), &repeats), y.select(Axis(0), &repeats));
        for kind in all() {
            let expected = kind.fit(&repeated_x, &repeated_y, None).unwrap();
            for form in [&x as &dyn AsMatrix<Elem = f64>, &csr(&x)] {
                let found = kind.fit(form, &y, Some(&weights)).unwrap();
                let [found, expected] =
                    [&found, &expected].map(|fit| fit.apply(&repeated_x).unwrap());
                assert_close(&found, &expected, 10.0 * kind.tolerance());
            }
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (x, y) = problem(30_000, 20);
    let pools = [1, 3].map(|n| rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap());
    let sparse = csr(&x);
    for kind in all() {
        for form in [&x as &(dyn AsMatrix<Elem = f64> + Sync), &sparse] {
            let run = || kind.fit(form, &y, None).unwrap().apply(form).unwrap();
            assert!(pools[0].install(run) == pools[1].install(run));
        }
    }
}

#[test]
fn fitted_models_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync + Clone + std::fmt::Debug + 'static>(fit: T) -> String {
        std::thread::spawn(move || format!("{:?}", fit.clone())).join().unwrap()
    }
    let (x, y) = problem(20, 3);
    assert!(shareable(Ridge::new(1.0).fit(&x, &y).unwrap()).contains("coefficients"));
    assert!(shareable(Pca::new(1).fit(&x).unwrap()).contains("singular_values"));
    let labels = Kind::Logistic.labels(&y);
    assert!(shareable(LogisticRegression::new().fit(&x, &labels).unwrap()).contains("classes"));
}
