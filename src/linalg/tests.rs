//! What the rest of the crate assumes of a back end, checked on whichever is built.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;

/// Random matrices of several shapes; then with zero, repeated and summed columns; then all zero.
fn matrices() -> impl Iterator<Item = Array2<f64>> {
    let small = [(1, 1), (1, 5), (5, 1), (4, 4), (9, 3), (3, 9)];
    let blocked = [(300, 70), (70, 300), (150, 150), (260, 257)];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    small.into_iter().chain(blocked).flat_map(move |shape| {
        let a = Array2::from_shape_fn(shape, |_| rng.random_range(-1.0..1.0));
        let deficient = Array2::from_shape_fn(shape, |(i, j)| match j % 7 {
            0 => 0.0,
            2 => a[[i, j - 1]],
            5 => a[[i, j - 1]] + a[[i, j - 2]],
            _ => a[[i, j]],
        });
        [a, deficient, Array2::zeros(shape)]
    })
}

fn assert_decomposes(gram: &Array2<f64>, eigenvalues: Vec<f64>, vectors: &Array2<f64>) {
    assert!(eigenvalues.is_sorted_by(|a, b| a >= b));
    let identity = Array2::eye(vectors.nrows());
    assert_abs_diff_eq!(vectors.dot(&vectors.t()), identity, epsilon = 1e-12);
    let rebuilt = (&vectors.t() * &Array1::from(eigenvalues)).dot(vectors);
    assert_abs_diff_eq!(&rebuilt, gram, epsilon = 1e-10);
}

#[test]
fn the_triangular_factor_keeps_the_gram_matrix_at_any_rank() {
    for a in matrices() {
        let factor = triangular_factor(a.view());
        assert!(factor.indexed_iter().all(|((i, j), &x)| j >= i || x == 0.0));
        assert_abs_diff_eq!(factor.t().dot(&factor), a.t().dot(&a), epsilon = 1e-10);
    }
}

#[test]
fn decompositions_are_ordered_orthonormal_and_exact_at_any_rank_and_scale() {
    for a in matrices() {
        let gram = a.t().dot(&a);
        for scale in [1.0, 1e-200, 1e200] {
            let eigen = symmetric_eigen((&gram * scale).view()).unwrap();
            let values = eigen.values.iter().map(|value| value / scale);
            assert_decomposes(&gram, values.collect(), &eigen.vectors);
            let svd = svd((&a * scale).view()).unwrap();
            let squares = svd.values.iter().map(|value| (value / scale).powi(2));
            assert_decomposes(&gram, squares.collect(), &svd.vectors);
        }
    }
}

#[test]
fn cholesky_solves_estimates_the_smallest_eigenvalue_and_refuses_indefinite_input() {
    for a in matrices() {
        let identity = Array2::<f64>::eye(a.ncols());
        let gram = a.t().dot(&a) + &identity * 0.01;
        let cholesky = Cholesky::new(gram.view()).unwrap();
        let expected = Array1::linspace(1.0, 2.0, a.ncols());
        let mut x = gram.dot(&expected).to_vec();
        cholesky.solve(&mut x);
        assert_abs_diff_eq!(Array1::from(x), expected, epsilon = 1e-8);
        let smallest = *symmetric_eigen(gram.view()).unwrap().values.last().unwrap();
        assert!((0.999..3.0).contains(&(cholesky.smallest_eigenvalue() / smallest)));
        assert!(Cholesky::new((gram - identity * (smallest + 1.0)).view()).is_none());
    }
}

#[test]
#[cfg(not(feature = "lapack"))]
fn factorisations_side_by_side_have_the_same_bits_on_any_number_of_threads() {
    use rayon::prelude::*;

    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let a = Array2::from_shape_fn((410, 400), |_| rng.random_range(-1.0..1.0));
    let gram = a.t().dot(&a);
    let factor = |task: usize| match task % 3 {
        0 => svd(a.view()).unwrap().vectors,
        1 => symmetric_eigen(gram.view()).unwrap().vectors,
        _ => Cholesky::new(gram.view()).unwrap().upper().clone(),
    };
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (0..4).into_par_iter().map(factor).collect::<Vec<_>>())
    });
    assert!(one == three);
}
