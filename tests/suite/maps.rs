//! MDS and t-SNE.

use ndarray::{Array2, ArrayView2, Axis, array, s};
use tercet::manifold::{BarnesHut, Smacof};
use tercet::prelude::*;

use crate::support::*;

fn distances(x: ArrayView2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((x.nrows(), x.nrows()), |(i, j)| {
        x.row(i).iter().zip(x.row(j)).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
    })
}

fn stress(points: ArrayView2<f64>, wanted: &Array2<f64>) -> f64 {
    (distances(points) - wanted).pow2().sum() / 2.0
}

#[test]
fn points_that_lie_in_a_plane_are_mapped_exactly() {
    for rows in [1, 2, 5, 300] {
        let x = normal(rows, 2, 1).dot(&normal(2, 6, 2));
        let wanted = distances(x.view());
        for mds in [Mds::new(2), Mds::new(3).classical()] {
            for fit in
                [mds.fit(&x), mds.fit(&x + 1e9), mds.fit(csr(&x)), mds.fit_distances(&wanted)]
            {
                assert_close(&distances(fit.unwrap().embedding()), &wanted, 1e-6);
            }
        }
    }
    assert_eq!(
        Mds::new(2).fit(Array2::<f32>::ones((4, 3))).unwrap().embedding(),
        Array2::<f32>::zeros((4, 2))
    );
}

#[test]
fn the_stress_is_that_of_the_points_returned_and_rounds_lower_it() {
    let x = digits().x.slice_move(s![..200, ..]);
    let wanted = distances(x.view());
    let fits = [Mds::new(2).classical(), Mds::new(2).rounds(1), Mds::new(2).rounds(7), Mds::new(2)]
        .map(|mds| mds.fit(&x).unwrap());
    for fit in &fits {
        assert_close([&fit.stress()], &[stress(fit.embedding(), &wanted)], 1e-10);
    }
    assert!(fits.is_sorted_by(|a, b| a.stress() > b.stress()));
    assert_eq!(
        [fits[1].report().stop, fits[3].report().stop],
        [Stop::BudgetSpent, Stop::Converged]
    );
    let theirs = reference("digits mds");
    assert_close([&fits[0].stress(), &fits[1].stress()], &theirs[..2], 1e-9);
    assert!(fits[3].stress() < 1.001 * theirs[2]);
    assert_close(
        Mds::new(2).classical().fit_distances(&wanted).unwrap().embedding(),
        fits[0].embedding(),
        1e-6,
    );
    for unit in [2_f64.powi(-30), 2_f64.powi(30)] {
        assert_close(
            [&(Mds::new(2).fit(&x * unit).unwrap().stress() / unit / unit)],
            &[fits[3].stress()],
            1e-6,
        );
    }
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn road_distances_give_the_map_of_europe() {
    let roads = Csv::new()
        .header(false)
        .read(outside("tables/eurodist_matrix.csv"))
        .unwrap()
        .to_array()
        .unwrap();
    let cities = Table::read(outside("tables/eurodist_labels.csv")).unwrap().labels("x").unwrap();
    let classical = Mds::new(2).classical().fit_distances(&roads).unwrap();
    assert_close(&classical.embedding().abs(), &reference("eurodist"), 1e-8);
    let fit = Mds::new(2).fit_distances(&roads).unwrap();
    assert!(fit.stress() < 0.7 * classical.stress());
    // The first axis runs from Iberia to Greece, and the second from there to Scandinavia.
    for (axis, ends) in [(0, ["Athens", "Gibraltar"]), (1, ["Athens", "Stockholm"])] {
        let mut order =
            Vec::from_iter(fit.embedding().column(axis).to_vec().into_iter().zip(&cities));
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut found = [order[0].1, order[20].1];
        found.sort();
        assert_eq!(found, ends);
    }
}

#[test]
fn bad_input_to_a_map_is_named() {
    assert_fails(
        Mds::new(2).fit_distances(&array![[0.0, 1.0], [2.0, 0.0]]),
        &["row 1, column 0", "symmetric"],
    );
    assert_fails(
        Mds::new(2).fit_distances(&array![[1.0, 0.5], [0.5, 1.0]]),
        &["row 0, column 0", "diagonal"],
    );
    assert_fails(Mds::new(2).fit_distances(&array![[0.0, -1.0], [-1.0, 0.0]]), &["negative"]);
    assert_fails(Mds::new(2).fit_distances(&array![[0.0, 1.0]]), &["columns of distances"]);
    assert_fails(Mds::new(2).fit(Array2::<f64>::zeros((30_001, 1))), &["30000 rows"]);
    let mut x = normal(30, 5, 1);
    assert_fails(
        Mds::new(2).optimizer(Smacof::new().max_iterations(2)).fit(&x),
        &["did not converge"],
    );
    assert_fails(Mds::new(0).fit(&x), &["dimensions"]);
    assert_fails(Tsne::new(4).fit(&x), &["dimensions"]);
    assert_fails(Tsne::new(2).fit(x.slice(s![..2, ..])), &["more than 2 rows"]);
    x[[7, 3]] = f64::NAN;
    assert_fails(Mds::new(2).fit(&x), &["row 7, column 3"]);
    assert_fails(Tsne::new(2).fit(&x), &["row 7, column 3"]);
}

/// For each row, its nearest other row.
fn nearest(points: ArrayView2<f64>) -> Vec<usize> {
    let all = distances(points) + Array2::from_diag_elem(points.nrows(), f64::INFINITY);
    all.rows()
        .into_iter()
        .map(|row| (0..row.len()).min_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap())
        .collect()
}

#[test]
fn copies_of_two_points_make_two_groups() {
    let x = Array2::from_shape_fn((20, 3), |(i, _)| (i % 2) as f64);
    for dimensions in 1..=3 {
        let all = distances(Tsne::new(dimensions).perplexity(3.0).fit(&x).unwrap().embedding());
        let gaps = |same: bool| {
            all.indexed_iter()
                .filter(move |((i, j), _)| (i % 2 == j % 2) == same)
                .map(|(_, gap)| *gap)
        };
        assert!(gaps(true).fold(0.0, f64::max) < gaps(false).fold(f64::MAX, f64::min));
    }
    assert_fails(Tsne::new(2).perplexity(50.0).fit(&x), &["perplexity"]);
    assert!(
        Tsne::new(2)
            .fit(Array2::<f32>::ones((3, 1)))
            .unwrap()
            .embedding()
            .iter()
            .all(|x| x.is_finite())
    );
}

#[test]
fn digits_keep_their_neighbours_as_well_as_in_scikit_learn() {
    let (x, labels) = (digits().x.slice_move(s![..700, ..]), digits().labels);
    let tsne = Tsne::new(2);
    let fit = tsne.fit(&x).unwrap();
    for fit in [&fit, &tsne.fit(&x * 1e-8 + 1.0).unwrap(), &tsne.fit(csr(&x)).unwrap()] {
        let alike = nearest(fit.embedding())
            .into_iter()
            .enumerate()
            .filter(|&(i, j)| labels[i] == labels[j])
            .count();
        assert!(
            alike > 685 && fit.report().objective < 1.02 * reference("digits tsne")[0],
            "{alike} {}",
            fit.report().objective
        );
    }
    assert_eq!(on_threads(1, || tsne.fit(&x).unwrap()).embedding(), fit.embedding());
    assert_ne!(tsne.seed(2).fit(&x).unwrap().embedding(), fit.embedding());
}

#[test]
fn the_divergence_is_that_of_its_definition() {
    // With this perplexity every row is a neighbour of every other.
    let (x, perplexity) = (normal(40, 4, 1), 15_f64);
    let fit =
        Tsne::new(2).perplexity(perplexity).optimizer(BarnesHut::new().angle(0.0)).fit(&x).unwrap();
    let mut p = distances(x.view()).pow2();
    for (i, mut row) in p.rows_mut().into_iter().enumerate() {
        row[i] = 1e30;
        let chances = |precision: f64| (&row * -precision).exp() / (&row * -precision).exp().sum();
        let mut bracket = [0.0_f64, 20.0];
        for _ in 0..60 {
            let middle = bracket[0].midpoint(bracket[1]);
            let entropy = tercet::loss::entropy(&chances(middle).to_vec()).unwrap();
            bracket[usize::from(entropy < perplexity.ln())] = middle;
        }
        let found = chances(bracket[0]);
        row.assign(&found);
    }
    let p = (&p + &p.t()) / 80.0;
    let q = (distances(fit.embedding()).pow2() + 1.0).recip() - Array2::<f64>::eye(40);
    let divergence: f64 = p
        .iter()
        .zip(&(&q / q.sum()))
        .filter(|(p, _)| **p > 0.0)
        .map(|(p, q)| p * (p / q).ln())
        .sum();
    assert_close([&fit.report().objective], &[divergence], 1e-4);
    assert_close(&fit.embedding().sum_axis(Axis(0)), &[0.0; 2], 1e-9);
}
