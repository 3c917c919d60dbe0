//! Mixtures, kernel densities and outliers.

use ndarray::{Array1, Array2, Axis, array, concatenate, s};
use tercet::density::{Bandwidth, Em};
use tercet::prelude::*;

use crate::support::*;

const SHAPES: [(&str, Covariances); 3] = [
    ("full", Covariances::Full),
    ("diag", Covariances::Diagonal),
    ("spherical", Covariances::Spherical),
];

/// Two Gaussians, of 70% and 30% of the rows.
fn two_peaks(rows: usize, seed: u64) -> Array2<f64> {
    concatenate![
        Axis(0),
        normal(rows * 7 / 10, 2, seed).dot(&array![[1.0, 0.5], [0.0, 1.0]]),
        normal(rows * 3 / 10, 2, seed + 1) * 0.5 + 8.0
    ]
}

#[test]
fn from_the_same_start_em_gives_scikit_learns_result() {
    let x = StandardScaler::new().fit(&wine().x).unwrap().transform(&wine().x).unwrap();
    for (name, shape) in SHAPES {
        let mixture = GaussianMixture::new(3)
            .covariances(shape)
            .initial_means(x.select(Axis(0), &[0, 70, 150]));
        let fit = mixture.optimizer(Em::new().rounds(6).tolerance(1e-300)).fit(&x).unwrap();
        let (logs, chances) = (
            fit.log_density(x.slice(s![..3, ..])).unwrap(),
            fit.predict_proba(x.slice(s![60..62, ..])).unwrap(),
        );
        let found = [
            &[fit.bic(), fit.aic()][..],
            &fit.weights().to_vec(),
            &fit.means().row(1).to_vec(),
            &logs.to_vec(),
            &chances.flatten().to_vec(),
        ]
        .concat();
        assert_close(&found, &reference(&format!("wine mixture {name}")), 1e-8);
        assert_close([&fit.log_density(&x).unwrap().sum()], &[fit.log_likelihood()], 1e-12);
    }
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn old_faithful_has_its_published_fit() {
    let x = Table::read(outside("tables/faithful.csv"))
        .unwrap()
        .select(["eruptions", "waiting"])
        .unwrap()
        .to_array()
        .unwrap();
    let fit = GaussianMixture::new(2).fit(&x).unwrap();
    let mut found = fit.weights().to_vec();
    found.sort_by(f64::total_cmp);
    found.push(fit.log_likelihood());
    assert_eq!(
        Vec::from_iter(found.iter().map(|x| (x * 1e3).round() / 1e3)),
        [0.356, 0.644, -1130.264]
    );
}

#[test]
fn units_offsets_layout_and_repeated_rows_change_no_density() {
    let (x, units) = (two_peaks(600, 1), array![1e-8, 1e8]);
    let (scaled, moved) = (&x * &units, &x + &array![1e9, 0.0]);
    let repeated = x.select(Axis(0), &Vec::from_iter((0..600).flat_map(|row| vec![row; row % 3])));
    macro_rules! check {
        ($($estimator:expr),*) => {$({
            let logs = |x: &dyn AsMatrix<Elem = f64>| $estimator.fit(x).unwrap().log_density(x).unwrap();
            for form in [&scaled as &dyn AsMatrix<Elem = f64>, &moved, &csr(&x), &x.t().to_owned().t()] {
                assert_close(&logs(form), &logs(&x), 1e-6);
            }
            let single = x.mapv(|x| x as f32);
            assert_close(&$estimator.fit(&single).unwrap().log_density(&single).unwrap().mapv(f64::from), &logs(&x), 1e-6);
            assert_eq!(on_threads(1, || logs(&x)), logs(&x));
            let weighted = $estimator.fit_weighted(&x, Array1::from_shape_fn(600, |row| (row % 3) as f64)).unwrap();
            assert_close(&weighted.log_density(&x).unwrap(), &$estimator.fit(&repeated).unwrap().log_density(&x).unwrap(), 1e-9);
        })*};
    }
    check!(
        GaussianMixture::new(2),
        GaussianMixture::new(2).covariances(Covariances::Diagonal),
        KernelDensity::new(),
        KernelDensity::new().optimizer(Bandwidth::LeaveOneOut)
    );
}

#[test]
fn bic_finds_the_number_of_peaks_and_samples_follow_the_fit() {
    let x = two_peaks(2000, 1);
    let bics = [1, 2, 3, 4].map(|k| GaussianMixture::new(k).restarts(2).fit(&x).unwrap().bic());
    assert!(bics.iter().all(|&bic| bic >= bics[1]));
    for (_, shape) in SHAPES {
        let fit = GaussianMixture::new(2).covariances(shape).fit(&x).unwrap();
        assert!(fit.report().history.is_sorted_by(|a, b| *a >= b - 1e-9));
        assert_eq!(
            metrics::adjusted_rand_index(
                Vec::from_iter((0..2000).map(|row| row < 1400)),
                fit.predict(&x).unwrap()
            )
            .unwrap(),
            1.0
        );
        let again = GaussianMixture::new(2)
            .covariances(shape)
            .initial_means(fit.means())
            .fit(fit.sample(40_000, 1).unwrap())
            .unwrap();
        let all = |fit: &MixtureFit| {
            Vec::from_iter(
                fit.covariances().flatten().chain(fit.means()).chain(fit.weights().to_vec()),
            )
        };
        assert_close(&all(&again), &all(&fit), 0.03);
    }
}

#[test]
fn a_wide_gaussian_has_the_density_of_its_definition() {
    let x = normal(300, 53, 1).dot(&normal(53, 53, 2));
    let fit = GaussianMixture::new(1).variance_floor(0.0).fit(&x).unwrap();
    let log_volume: f64 = singular_values(centered(x.view()).view())
        .iter()
        .map(|value| (value / 300_f64.sqrt()).ln())
        .sum();
    assert_close(
        [&fit.report().objective],
        &[log_volume + 26.5 * (1.0 + std::f64::consts::TAU.ln())],
        1e-10,
    );
}

#[test]
fn degenerate_rows_give_a_finite_density_or_an_error() {
    let mut x = normal(30, 4, 1);
    x.column_mut(1).fill(0.1);
    let twin = x.column(0).to_owned();
    x.column_mut(2).assign(&twin);
    for x in [x.view(), x.t(), x.slice(s![..3, ..])] {
        assert!(
            GaussianMixture::new(2)
                .fit(x)
                .unwrap()
                .log_density(&x * 100.0)
                .unwrap()
                .iter()
                .all(|log| log.is_finite())
        );
        assert!(
            KernelDensity::new()
                .fit(x)
                .unwrap()
                .log_density(&x * 100.0)
                .unwrap()
                .iter()
                .all(|log| log.is_finite())
        );
    }
    assert_fails(GaussianMixture::new(2).variance_floor(0.0).fit(&x), &["collapsed"]);
    assert_fails(GaussianMixture::new(3).fit(&array![[1.0], [1.0], [2.0]]), &["distinct"]);
    assert_fails(KernelDensity::new().fit(&array![[1.0], [1.0]]), &["all rows are the same"]);
    assert_fails(KernelDensity::new().bandwidth(0.0).fit(&x), &["bandwidth"]);
    assert_fails(
        GaussianMixture::new(3).optimizer(Em::new().max_iterations(1)).fit(normal(200, 2, 1)),
        &["did not converge"],
    );
    let (mixture, kde) =
        (GaussianMixture::new(2).fit(&x).unwrap(), KernelDensity::new().fit(&x).unwrap());
    for bad in [f64::NAN, f64::INFINITY] {
        x[[7, 3]] = bad;
        for result in [
            mixture.predict(&x).map(drop),
            kde.log_density(&x).map(drop),
            GaussianMixture::new(2).fit(&x).map(drop),
            KernelDensity::new().fit(&x).map(drop),
        ] {
            assert_fails(result, &["row 7, column 3"]);
        }
    }
}

#[test]
fn the_tree_gives_the_sum_over_all_rows() {
    for (columns, bandwidth) in [(1, 0.01), (2, 0.1), (3, 2.0), (9, 0.3)] {
        let x = normal(3001, columns, 1);
        let queries = concatenate![
            Axis(0),
            normal(30, columns, 2),
            normal(5, columns, 3) * 300.0,
            x.slice(s![..5, ..])
        ];
        let by_definition = queries.map_axis(Axis(1), |query| {
            let exponents = (&x - &query).pow2().sum_axis(Axis(1)) / (-2.0 * bandwidth * bandwidth);
            let top = exponents.fold(f64::MIN, |a, &b| a.max(b));
            top + (exponents - top).exp().mean().unwrap().ln()
                - 0.5 * columns as f64 * (std::f64::consts::TAU * bandwidth * bandwidth).ln()
        });
        assert_close(
            &KernelDensity::new()
                .bandwidth(bandwidth)
                .fit(&x)
                .unwrap()
                .log_density(&queries)
                .unwrap(),
            &by_definition,
            1e-11,
        );
    }
}

#[test]
fn leaving_one_out_suits_several_peaks_better_than_scotts_rule() {
    let (x, new) = (two_peaks(1000, 1), two_peaks(1000, 5));
    let [scott, tuned] = [Bandwidth::Scott, Bandwidth::LeaveOneOut]
        .map(|rule| KernelDensity::new().optimizer(rule).fit(&x).unwrap());
    assert_close(
        scott.bandwidths(),
        &(x.std_axis(Axis(0), 0.0) * 1000_f64.powf(-1.0 / 6.0)),
        1e-12,
    );
    let mean = |fit: &KernelDensityFit| fit.log_density(&new).unwrap().mean().unwrap();
    assert!(mean(&tuned) > mean(&scott) + 0.3);
}

#[test]
fn a_detector_flags_its_share_of_new_rows_too() {
    let (x, new) = (normal(2000, 8, 1), normal(4000, 8, 2));
    let flagged =
        |outliers: tercet::Result<Array1<bool>>| outliers.unwrap().mapv(f64::from).mean().unwrap();
    macro_rules! check {
        ($($estimator:expr),*) => {$(
            let detector = Detector::new($estimator.fit(&x).unwrap(), &x, 0.05).unwrap();
            assert_eq!([flagged(detector.predict(&x)), flagged(detector.predict(&new + 6.0))], [0.05, 1.0]);
            assert!((0.035..0.07).contains(&flagged(detector.predict(&new))));
            assert_fails(Detector::new($estimator.fit(&x).unwrap(), &x, 1.0), &["share"]);
        )*};
    }
    check!(GaussianMixture::new(1), KernelDensity::new());
}
