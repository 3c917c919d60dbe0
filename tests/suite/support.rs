//! Data, and plain implementations to compare the crate with.

use std::path::PathBuf;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use tercet::prelude::*;
use tercet::sprs::CsMat;

#[path = "../../examples/shared/mod.rs"]
mod shipped;
pub use shipped::{digits, iris, wine};

/// Gaussian values on a grid of 1/1024, so that adding 1e9 or rounding to f32 loses nothing.
pub fn normal(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let draw = |_| (1024.0 * rng.sample::<f64, _>(StandardNormal)).round() / 1024.0;
    Array2::from_shape_fn((rows, columns), draw)
}

/// A noisy linear function of the first few columns.
pub fn response(x: &Array2<f64>, seed: u64) -> Array1<f64> {
    let used = x.ncols().min(4);
    let signal = x.slice(s![.., ..used]).dot(&Array1::linspace(1.0, -0.5, used));
    signal + &normal(x.nrows(), 1, seed).column(0) * 1.5 + 0.25
}

/// A matrix with about `per_row` non-zero values in each row, the first columns the fullest.
pub fn scattered(rows: usize, columns: usize, per_row: usize, seed: u64) -> Array2<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut x = Array2::zeros((rows, columns));
    for entry in 0..rows * per_row {
        let column = (rng.random::<f64>().powi(3) * columns as f64) as usize;
        x[[entry / per_row, column]] = rng.random_range(0.5..2.0);
    }
    x
}

pub fn csr<F: Float>(x: &Array2<F>) -> CsMat<F> {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in x.rows() {
        for (column, &value) in row.iter().enumerate().filter(|(_, x)| **x != F::zero()) {
            columns.push(column);
            values.push(value);
        }
        starts.push(values.len());
    }
    CsMat::new(x.dim(), starts, columns, values)
}

/// The coefficients, then the intercept.
pub fn linear_parameters<F: Float>(fit: &LinearFit<F>) -> Vec<f64> {
    let values = fit.coefficients().into_iter().copied().chain([fit.intercept()]);
    values.map(F::as_f64).collect()
}

/// The coefficients, score by score, then the intercepts.
pub fn logistic_parameters<F: Float, C: Clone>(fit: &LogisticFit<F, C>) -> Vec<f64> {
    let values = fit.coefficients().into_iter().chain(fit.intercepts());
    values.map(|x| x.as_f64()).collect()
}

/// Asserts that each value is within `tolerance` of its counterpart, relatively if that is over 1.
#[track_caller]
pub fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len());
    for (i, (&found, &expected)) in found.into_iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(close, "value {i} is {found}, not {expected}");
    }
}

/// A peer's result, as `benches/race/reference.py` prints it.
pub fn reference(name: &str) -> Vec<f64> {
    let mut lines = include_str!("reference.txt").lines();
    let values = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    values.unwrap().split(' ').map(|value| value.parse().unwrap()).collect()
}

/// Settings for a property test that gives the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// A file among the outside data, which the project does not hold.
pub fn outside(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TERCET_DATA").expect("TERCET_DATA names the data folder"))
        .join(path)
}

pub fn centered(x: ArrayView2<f64>) -> Array2<f64> {
    let shifted = &x - &x.row(0);
    &shifted - &shifted.mean_axis(Axis(0)).unwrap()
}

/// Singular values by one-sided Jacobi rotations, which owe nothing to the crate's back ends.
pub fn singular_values(x: ArrayView2<f64>) -> Vec<f64> {
    let lines = if x.nrows() < x.ncols() { x.rows() } else { x.columns() };
    let mut lines: Vec<Array1<f64>> = lines.into_iter().map(|line| line.to_owned()).collect();
    for _ in 0..14 {
        for i in 0..lines.len() {
            for j in 0..i {
                let (a, b) = (&lines[i], &lines[j]);
                let angle = 0.5 * (2.0 * a.dot(b) / (a.dot(a) - b.dot(b))).atan();
                if angle.abs() > 0.0 {
                    let (sin, cos) = angle.sin_cos();
                    (lines[i], lines[j]) = (a * cos + b * sin, b * cos - a * sin);
                }
            }
        }
    }
    let mut values: Vec<f64> = lines.iter().map(|line| line.dot(line).sqrt()).collect();
    values.sort_by(|a, b| b.total_cmp(a));
    values
}

/// Asserts the conditions for a minimum of a linear model with an intercept, given the loss's slope
/// at each row and score. Each column is judged in its own units.
#[track_caller]
pub fn assert_stationary(
    x: ArrayView2<f64>,
    slopes: ArrayView2<f64>,
    weights: ArrayView2<f64>,
    (l1, l2): (f64, f64),
    tolerance: f64,
) {
    let x = centered(x);
    let gradient = slopes.t().dot(&x) / x.nrows() as f64 + &weights * l2;
    let spreads = x.std_axis(Axis(0), 0.0);
    for ((score, j), &w) in weights.indexed_iter() {
        let violation = match w {
            0.0 => (gradient[[score, j]].abs() - l1).max(0.0),
            _ => (gradient[[score, j]] + l1 * w.signum()).abs(),
        };
        let unit = (spreads[j].powi(2) + l2).sqrt();
        assert!(violation <= tolerance * unit, "column {j} is off by {}", violation / unit);
    }
    let mean = slopes.mean_axis(Axis(0)).unwrap();
    assert_close(&mean, &Array1::zeros(mean.len()), tolerance);
}

/// The same for a fitted regression under squared loss.
#[track_caller]
pub fn assert_solves(
    fit: &LinearFit,
    x: &Array2<f64>,
    y: &Array1<f64>,
    penalty: (f64, f64),
    tolerance: f64,
) {
    let residuals = (x.dot(&fit.coefficients()) + fit.intercept() - y).insert_axis(Axis(1));
    let weights = fit.coefficients().insert_axis(Axis(0));
    assert_stationary(x.view(), residuals.view(), weights, penalty, tolerance);
}

/// The same for a fitted classifier under log loss.
#[track_caller]
pub fn assert_classifies<C: Clone + PartialEq>(
    fit: &LogisticFit<f64, C>,
    x: &Array2<f64>,
    labels: &[C],
    penalty: (f64, f64),
    tolerance: f64,
) {
    let mut slopes = x.dot(&fit.coefficients().t()) + fit.intercepts();
    for (mut row, label) in slopes.rows_mut().into_iter().zip(labels) {
        let class = fit.classes().iter().position(|class| class == label).unwrap();
        if row.len() == 1 {
            row[0] = 1.0 / (1.0 + (-row[0]).exp()) - class as f64;
        } else {
            let top = row.fold(f64::MIN, |top, &z| top.max(z));
            row.mapv_inplace(|z| (z - top).exp());
            row /= row.sum();
            row[class] -= 1.0;
        }
    }
    assert_stationary(x.view(), slopes.view(), fit.coefficients(), penalty, tolerance);
}

/// A folder that goes away with the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, bytes).unwrap();
    packed.finish().unwrap()
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Asserts that a call fails with a message that holds each of `parts`.
#[track_caller]
pub fn assert_fails<T>(result: tercet::Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("there was no error about {parts:?}") };
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}
