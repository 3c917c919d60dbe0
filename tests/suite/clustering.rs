//! k-means, and the measures of clusters.

use ndarray::{Array1, Array2, Axis, ShapeBuilder, array, concatenate, s};
use tercet::kmeans::MiniBatch;
use tercet::prelude::*;

use crate::support::*;

/// Lloyd's rounds as the textbook has them: the centres, and each row's cluster.
fn textbook(
    x: &Array2<f64>,
    mut centers: Array2<f64>,
    rounds: usize,
) -> (Array2<f64>, Array1<usize>) {
    let assign = |centers: &Array2<f64>| {
        x.map_axis(Axis(1), |row| {
            let squares = (centers - &row).pow2().sum_axis(Axis(1));
            (0..squares.len()).min_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap()
        })
    };
    for _ in 0..rounds {
        let clusters = assign(&centers);
        for (c, mut center) in centers.rows_mut().into_iter().enumerate() {
            center.assign(
                &x.select(
                    Axis(0),
                    &Vec::from_iter((0..x.nrows()).filter(|&row| clusters[row] == c)),
                )
                .mean_axis(Axis(0))
                .unwrap(),
            );
        }
    }
    let clusters = assign(&centers);
    (centers, clusters)
}

#[test]
fn bounds_and_f32_change_nothing_in_lloyds_rounds() {
    let mut far_apart = normal(900, 3, 2);
    far_apart.slice_mut(s![..;2, 0]).mapv_inplace(|x| x + 1e7);
    for x in [
        normal(1500, 5, 1),
        far_apart,
        normal(300, 1, 3) * 1e-30,
        normal(200, 70, 4) * 1e30,
        scattered(600, 40, 5, 5),
    ] {
        let (start, unit) = (x.slice(s![..7, ..]), x.abs().mean().unwrap());
        let (centers, clusters) = textbook(&x, start.to_owned(), 25);
        let kmeans = KMeans::new(7).initial_centers(start).max_iterations(25).tolerance(0.0);
        let fit = kmeans.fit(&x).unwrap();
        assert_close(&(fit.centers() / unit), &(&centers / unit), 1e-13);
        assert_eq!(fit.predict(&x).unwrap(), clusters);
        let inertia = (&x - centers.select(Axis(0), &clusters.to_vec())).pow2().sum();
        assert_close([&(fit.inertia() / inertia)], &[1.0], 1e-8);
        assert_close(
            [&(fit
                .transform(&x)
                .unwrap()
                .map_axis(Axis(1), |row| row.fold(f64::MAX, |a, &b| a.min(b)))
                .pow2()
                .sum()
                / inertia)],
            &[1.0],
            1e-8,
        );
    }
}

#[test]
fn from_the_same_start_the_digits_cluster_as_in_scikit_learn() {
    let (x, labels) = (digits().x, digits().labels);
    let start =
        x.slice(s![..10, ..]).to_owned() + 0.01 * Array1::from_shape_fn(64, |j| (j as f64).sin());
    let fit = KMeans::new(10).initial_centers(start).fit(&x).unwrap();
    let clusters = fit.predict(&x).unwrap();
    let measures = [
        fit.inertia(),
        metrics::adjusted_rand_index(&labels, &clusters).unwrap(),
        metrics::silhouette(&x, &clusters).unwrap(),
    ];
    assert_close(measures.iter().chain(fit.centers().row(3)), &reference("digits k-means"), 1e-9);
    assert_close(
        [
            &metrics::silhouette(csr(&x), &clusters).unwrap(),
            &metrics::silhouette(&x + 1e9, &clusters).unwrap(),
        ],
        &[measures[2]; 2],
        1e-8,
    );
    assert_eq!(
        [
            metrics::adjusted_rand_index([1, 1, 2], ["b", "b", "a"]).unwrap(),
            metrics::adjusted_rand_index([0], [0]).unwrap()
        ],
        [1.0; 2]
    );
    assert_fails(metrics::silhouette(&x, vec![0; 1797]), &["one cluster"]);
}

#[test]
fn layout_offset_threads_and_repeated_rows_change_no_cluster() {
    let (x, kmeans) = (
        normal(4000, 20, 1).mapv(|x| if x.abs() < 1.0 { 0.0 } else { x }),
        KMeans::new(6).restarts(2),
    );
    let fit = kmeans.fit(&x).unwrap();
    let expected = fit.predict(&x).unwrap();
    let (moved, by_column, single) =
        (&x + 1e9, Array2::from_shape_fn(x.dim().f(), |at| x[at]), x.mapv(|x| x as f32));
    for form in
        [&moved as &dyn AsMatrix<Elem = f64>, &csr(&moved), &by_column, &csr(&x), &csr(&x).to_csc()]
    {
        assert_eq!(kmeans.fit(form).unwrap().predict(form).unwrap(), expected);
    }
    assert_eq!(kmeans.fit(&single).unwrap().predict(&single).unwrap(), expected);
    assert_eq!(on_threads(1, || kmeans.fit(&x).unwrap()).centers(), fit.centers());
    let repeated = x.select(Axis(0), &Vec::from_iter((0..4000).flat_map(|row| vec![row; row % 3])));
    let (weighted, copied) = (
        kmeans.fit_weighted(&x, Array1::from_shape_fn(4000, |row| (row % 3) as f64)).unwrap(),
        kmeans.fit(&repeated).unwrap(),
    );
    assert_close(
        weighted.centers().iter().chain([&weighted.inertia()]),
        copied.centers().iter().chain([&copied.inertia()]),
        1e-10,
    );
}

#[test]
fn the_start_finds_rare_far_clusters_and_restarts_and_batches_do_their_part() {
    let rare = normal(3, 2, 2) + 1000.0;
    let x = concatenate![Axis(0), normal(5000, 2, 1), rare, -&rare];
    for seed in 0..5 {
        assert!(KMeans::new(3).seed(seed).fit(&x).unwrap().inertia() < 11_000.0);
    }
    let x = digits().x;
    let inertia = |starts| KMeans::new(20).restarts(starts).fit(&x).unwrap().inertia();
    assert!(inertia(10) < inertia(1));
    let batched = KMeans::new(20).optimizer(MiniBatch::new().batch_size(256)).fit(&x).unwrap();
    assert!(batched.inertia() < 1.03 * inertia(10) && batched.report().iterations == 200);
}

#[test]
fn an_empty_cluster_moves_unless_there_are_too_few_distinct_rows() {
    let fit = KMeans::new(3)
        .initial_centers(array![[0.0], [100.0], [200.0]])
        .fit(&array![[0.0], [1.0], [5.0], [9.0]])
        .unwrap();
    assert_eq!(fit.inertia(), 0.5);
    for x in [array![[4.0], [4.0], [9.0], [9.0]], array![[0.1], [0.1], [0.1], [0.7]]] {
        assert_fails(KMeans::new(3).fit(&x), &["3 clusters", "distinct"]);
        assert_fails(KMeans::new(3).fit(csr(&x)), &["distinct"]);
        assert_fails(KMeans::new(3).optimizer(MiniBatch::new()).fit(&x), &["distinct"]);
        assert_fails(
            KMeans::new(3).initial_centers(array![[0.0], [5.0], [6.0]]).fit(&x),
            &["distinct"],
        );
    }
    assert_eq!(KMeans::new(1).fit(&array![[3.0, 4.0]]).unwrap().centers(), array![[3.0, 4.0]]);
}

#[test]
fn bad_input_to_k_means_is_named() {
    let mut x = normal(40, 5, 1);
    let fit = KMeans::new(2).fit(&x).unwrap();
    assert_fails(fit.predict(x.t()), &["takes 5 columns"]);
    assert_fails(KMeans::new(0).fit(&x), &["clusters"]);
    assert_fails(KMeans::new(2).initial_centers(normal(3, 5, 1)).fit(&x), &["2 starting rows"]);
    assert_fails(
        KMeans::new(2).initial_centers(normal(2, 5, 1) * f64::NAN).fit(&x),
        &["the start holds NaN"],
    );
    for bad in [f64::NAN, -f64::NAN, f64::INFINITY] {
        x[[7, 3]] = bad;
        assert_fails(KMeans::new(2).fit(&x), &["row 7, column 3"]);
        assert_fails(fit.predict(&x), &["row 7, column 3"]);
        assert_fails(fit.predict(csr(&x)), &["row 7, column 3"]);
    }
}
