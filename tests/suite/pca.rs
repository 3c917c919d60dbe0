//! PCA and truncated SVD.

use ndarray::{Array1, Array2, Axis, array, s};
use tercet::optimizer::Factorization;
use tercet::{Error, prelude::*};

use crate::support::*;

#[test]
fn a_cross_has_its_known_variance() {
    let fit = Pca::new(1).fit(&array![[3., 0.], [-3., 0.], [0., 1.], [0., -1.]]).unwrap();
    assert_close(fit.explained_variance(), &[6.0], 1e-14);
    assert_close(fit.explained_variance_ratio(), &[0.9], 1e-14);
    assert_close(fit.components(), &[1.0, 0.0], 1e-14);
    assert_close([&fit.report().objective], &[0.25], 1e-14);
}

#[test]
fn a_deficient_diagonal_gets_orthonormal_vectors_from_every_solver() {
    let diagonal = |shape| {
        let mut x = Array2::zeros(shape);
        (x[[0, 0]], x[[1, 1]]) = (5.0, 2.0);
        x
    };
    for k in 1..=6 {
        let svd = TruncatedSvd::new(k);
        let fits = [
            svd.fit(&diagonal((6, 6))),
            svd.fit(&diagonal((6, 9))),
            svd.fit(&csr(&diagonal((6, 6)))),
            svd.fit(&csr(&diagonal((6, 1500)))),
            svd.clone().optimizer(GradientDescent::new()).fit(&diagonal((6, 6))),
        ];
        for fit in fits {
            let fit = fit.unwrap();
            assert_close(fit.singular_values(), &[5., 2., 0., 0., 0., 0.][..k], 1e-7);
            assert_close(&fit.components().dot(&fit.components().t()), &Array2::eye(k), 1e-12);
        }
    }
}

#[test]
fn results_on_the_digits_agree_with_scikit_learn() {
    let x = digits().x;
    let pca = Pca::new(5).whiten(true).fit(&x).unwrap();
    let z = pca.transform(x.slice(s![..3, ..])).unwrap();
    let variances = pca.explained_variance().into_iter().chain(pca.explained_variance_ratio());
    assert_close(variances.chain(&z), &reference("digits pca"), 1e-10);
    let svd = TruncatedSvd::new(5).fit(&x).unwrap();
    let z = svd.predict(x.slice(s![..3, ..])).unwrap();
    assert_close(svd.singular_values().into_iter().chain(&z), &reference("digits svd"), 1e-10);
}

#[test]
fn the_inverse_undoes_the_transform_and_whitening_gives_unit_variance() {
    let x = wine().x;
    for whiten in [false, true] {
        let fit = Pca::new(13).whiten(whiten).fit(&x).unwrap();
        let z = fit.transform(&x).unwrap();
        assert_close(&fit.inverse_transform(&z).unwrap(), &x, 1e-11);
        assert_close(fit.mean(), &x.mean_axis(Axis(0)).unwrap(), 1e-13);
        let variances = if whiten { Array1::ones(13) } else { fit.explained_variance().to_owned() };
        assert_close(&(z.t().dot(&z) / 177.0), &Array2::from_diag(&variances), 1e-9);
        let result = fit.inverse_transform(z.slice(s![.., ..2]));
        assert!(matches!(result, Err(Error::WrongWidth { expected: 13, found: 2 })));
    }
}

#[test]
fn whitening_a_component_without_variance_is_an_error() {
    let x = (normal(50, 2, 1) / 3.0).dot(&normal(2, 4, 2)) + 100.0;
    let whitened = Pca::new(3).whiten(true);
    assert!(matches!(whitened.fit(&x), Err(Error::NoVariance { component: 2 })));
    assert!(matches!(whitened.fit(&x.mapv(|x| x as f32)), Err(Error::NoVariance { component: 2 })));
    let constant = Pca::new(2).fit(&Array2::from_elem((5, 3), 0.1)).unwrap();
    assert_eq!(constant.explained_variance_ratio(), array![0.0, 0.0]);
}

#[test]
fn a_steep_spectrum_switches_to_an_orthogonal_factorisation() {
    for (rows, columns) in [(3000, 6), (7, 40)] {
        let steep = normal(rows, 6, 1) * array![1.0, 1e-2, 1e-4, 1e-6, 1e-8, 1e-10];
        let x = steep.dot(&normal(6, columns, 2));
        let expected = singular_values(x.view());
        for (k, method) in [(2, Factorization::Eigen), (6, Factorization::Svd)] {
            let fit = TruncatedSvd::new(k).fit(&x).unwrap();
            assert_eq!(fit.report().stop, Stop::Solved(method));
            assert_close(
                &(&fit.singular_values() / &ndarray::aview1(&expected[..k])),
                &vec![1.0; k],
                1e-4,
            );
        }
    }
}

#[test]
fn large_sparse_input_matches_its_dense_twin() {
    let mut x = scattered(300, 1500, 20, 1);
    x.column_mut(5).assign(&(&normal(300, 1, 2).column(0) * 30.0 + 1e9));
    let (dense, sparse) = (Pca::new(12).fit(&x).unwrap(), Pca::new(12).fit(&csr(&x)).unwrap());
    assert_eq!(sparse.report().stop, Stop::Converged);
    assert_close(sparse.explained_variance(), dense.explained_variance(), 1e-9);
    assert_close(sparse.explained_variance_ratio(), dense.explained_variance_ratio(), 1e-9);
    assert_close(&sparse.transform(&csr(&x)).unwrap(), &dense.transform(&x).unwrap(), 1e-4);
}

#[test]
fn repeated_singular_values_of_sparse_input_are_all_found() {
    let entry = |(i, j)| {
        if i != j {
            0.0
        } else if i < 15 {
            3.0
        } else {
            1.0
        }
    };
    let fit = TruncatedSvd::new(20).fit(&csr(&Array2::from_shape_fn((200, 1100), entry))).unwrap();
    assert_close(fit.singular_values(), &[vec![3.0; 15], vec![1.0; 5]].concat(), 1e-9);
}

#[test]
fn many_rows_of_f32_are_right_to_its_precision() {
    let x = normal(1_000_000, 4, 1) * array![8.0, 4.0, 1.0, 0.125] + 1000.0;
    let single = x.mapv(|x| x as f32);
    let expected = Pca::new(4).fit(&single.mapv(f64::from)).unwrap();
    let found = Pca::new(4).fit(&single).unwrap().explained_variance().mapv(f64::from);
    assert_close(&(found / expected.explained_variance()), &[1.0; 4], 1e-7);
}

#[test]
fn a_share_of_the_variance_chooses_the_number_of_components() {
    for x in [digits().x, scattered(150, 1500, 20, 1)] {
        let ratios = Pca::new(64).fit(&x).unwrap().explained_variance_ratio().to_owned();
        let share = ratios.slice(s![..40]).sum() - 1e-6;
        for fit in [Pca::keeping(share).fit(&x).unwrap(), Pca::keeping(share).fit(csr(&x)).unwrap()]
        {
            assert_close(fit.explained_variance_ratio(), ratios.slice(s![..40]), 1e-9);
        }
    }
    // Three pixels never vary.
    assert_eq!(Pca::keeping(1.0).fit(&digits().x).unwrap().components().nrows(), 61);
    assert_fails(Pca::keeping(1.5).fit(&wine().x), &["share"]);
    assert_fails(Pca::keeping(0.5).optimizer(Lbfgs::new()).fit(&wine().x), &["a count"]);
}

#[test]
fn each_rows_reconstruction_error_is_its_squared_distance_from_its_image() {
    let mut x = scattered(200, 30, 6, 1);
    x.column_mut(2).mapv_inplace(|x| x + 1e6);
    let fit = Pca::new(5).whiten(true).fit(&x).unwrap();
    let expected =
        (fit.inverse_transform(fit.transform(&x).unwrap()).unwrap() - &x).pow2().sum_axis(Axis(1));
    assert_close(&fit.reconstruction_errors(&x).unwrap(), &expected, 1e-8);
    assert_close(&fit.reconstruction_errors(csr(&x)).unwrap(), &expected, 1e-8);
    assert_close([&(expected.mean().unwrap() / 2.0)], &[fit.report().objective], 1e-8);
}

#[test]
fn gradient_descent_finds_the_same_axes() {
    let x = normal(200, 6, 1) * array![6.0, 4.0, 2.5, 1.0, 0.5, 0.2] + 1e6;
    let (exact, descended) = (
        Pca::new(3).fit(&x).unwrap(),
        Pca::new(3).optimizer(GradientDescent::new()).fit(&x).unwrap(),
    );
    assert_close(descended.components(), exact.components(), 1e-4);
    assert_close(descended.explained_variance(), exact.explained_variance(), 1e-8);
}

/// Orthonormal columns, by Gram–Schmidt twice over.
fn orthonormal(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut q = normal(rows, columns, seed);
    for c in (0..columns).flat_map(|c| [c, c]) {
        let rest = &q.column(c) - q.slice(s![.., ..c]).dot(&q.column(c).dot(&q.slice(s![.., ..c])));
        q.column_mut(c).assign(&(&rest / rest.dot(&rest).sqrt()));
    }
    q
}

#[test]
fn every_route_finds_a_known_spectrum_of_any_shape() {
    let spectra: [fn(f64) -> f64; 5] = [
        |c| 1.0 / (1.0 + c),
        |c| 1.0 - 1e-3 * c,
        |c| 0.05_f64.powf(c),
        |c| if c < 6.0 { 1.0 } else { 0.5 - 1e-3 * c },
        |c| if c < 3.0 { 1.0 } else { 0.0 },
    ];
    for (rows, columns) in [(260, 240), (240, 1100), (1200, 1100)] {
        let (u, v) = (orthonormal(rows, 120, 1), orthonormal(columns, 120, 2));
        for spectrum in spectra {
            let values = Array1::from_shape_fn(120, |c| 1e-20 * spectrum(c as f64));
            let x = (&u * &values).dot(&v.t());
            let (svd, expected) =
                (TruncatedSvd::new(9), values.slice(s![..9]).mapv(|value| 1e20 * value));
            let dense = (rows < 1000).then(|| svd.fit(&x).unwrap());
            for fit in dense.into_iter().chain([svd.fit(csr(&x)).unwrap()]) {
                let tolerance = if fit.report().stop == Stop::Converged { 1e-6 } else { 1e-10 };
                assert_close(&(&fit.singular_values() * 1e20), &expected, tolerance);
                assert_close(
                    &(fit.transform(&x).unwrap().pow2().sum_axis(Axis(0)).sqrt() * 1e20),
                    &expected,
                    tolerance,
                );
                assert_close(&fit.components().dot(&fit.components().t()), &Array2::eye(9), 1e-11);
            }
        }
    }
}

#[test]
fn a_flat_sparse_spectrum_is_found_through_restarts_on_any_number_of_threads() {
    let n = 6000;
    let diagonal = Vec::from_iter((0..n).map(|at| 1.0 + ((at * 7) % n) as f64 / n as f64));
    let x = tercet::sprs::CsMat::new((n, n), (0..=n).collect(), (0..n).collect(), diagonal);
    let [one, three] =
        [1, 3].map(|threads| on_threads(threads, || TruncatedSvd::new(5).fit(&x).unwrap()));
    assert_close(
        one.singular_values(),
        &[1, 2, 3, 4, 5].map(|c| 2.0 - f64::from(c) / n as f64),
        1e-9,
    );
    assert_eq!(one.components(), three.components());
}
