//! Fits to rows that came batch by batch, against fits to all of them at once.

use ndarray::{Array1, Array2, Axis, array, s};
use proptest::prelude::*;
use tercet::prelude::*;

use crate::support::*;

/// Deals batches of `size` rows, last first, to several digests, and merges those.
fn digest_of<F: Float>(x: &Array2<F>, y: &Array1<F>, size: usize, hands: usize) -> Digest<F> {
    let mut digests = vec![Digest::new(); hands];
    let batches = x.axis_chunks_iter(Axis(0), size).zip(y.axis_chunks_iter(Axis(0), size));
    for (i, (x, y)) in batches.rev().enumerate() {
        digests[i % hands].add(x, y).unwrap();
    }
    let mut all = Digest::new();
    digests.iter().for_each(|digest| all.merge(digest).unwrap());
    all
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_batches_in_any_order_give_the_fit_in_memory(
        (columns, size, hands, seed) in (2..9_usize, prop_oneof![1..8_usize, 8..400_usize], 1..5_usize, 0..1000_u64),
        y_offset in prop_oneof![Just(0.0), Just(1e9)],
    ) {
        let mut x = normal(300, columns, seed);
        let y = response(&x, seed + 1) + y_offset;
        x.column_mut(1).mapv_inplace(|x| x + 1e9);
        let digest = digest_of(&x, &y, size, hands);
        assert_eq!(digest.rows(), 300);
        macro_rules! compare {
            ($($estimator:expr),*) => {$(
                let (found, fit) = ($estimator.fit_digest(&digest).unwrap(), $estimator.fit(&x, &y).unwrap());
                assert_close(found.coefficients(), fit.coefficients(), 1e-10);
                assert_close([&found.noise_variance()], &[fit.noise_variance()], 1e-10);
                // A prediction is a difference of numbers near 1e9, which are 1e-7 apart.
                let gaps = found.predict(&x).unwrap() - fit.predict(&x).unwrap();
                assert!(gaps.iter().all(|gap| gap.abs() < 1e-5), "{gaps}");
            )*};
        }
        let exactly = CoordinateDescent::new().tolerance(1e-13);
        compare!(
            LinearRegression::new(),
            Ridge::new(0.3),
            Lasso::new(0.1).optimizer(exactly),
            ElasticNet::new(0.1, 0.5).optimizer(exactly)
        );

        let pca = Pca::new(2).whiten(true);
        let (found, fit) = (pca.fit_digest(&digest).unwrap(), pca.fit(&x).unwrap());
        assert_close(found.explained_variance(), fit.explained_variance(), 1e-10);
        assert_close(&found.transform(&x).unwrap(), &fit.transform(&x).unwrap(), 1e-10);
        for (found, fit) in [
            (StandardScaler::new().fit_digest(&digest), StandardScaler::new().fit(&x)),
            (MinMaxScaler::new().fit_digest(&digest), MinMaxScaler::new().fit(&x)),
        ] {
            let (found, fit) = (found.unwrap(), fit.unwrap());
            assert_close(found.scales(), fit.scales(), 1e-10);
            assert_close(found.shifts(), fit.shifts(), 1e-10);
            let ridge = Ridge::new(0.3);
            assert_close(
                &linear_parameters(&ridge.fit_digest(&fit.transform_digest(&digest).unwrap()).unwrap()),
                &linear_parameters(&ridge.fit(fit.transform(&x).unwrap(), &y).unwrap()),
                1e-10,
            );
        }
    }
}

#[test]
fn nearly_collinear_columns_keep_their_digits() {
    // The Gram matrix of these powers has a condition number near 1e13.
    let x = Array2::from_shape_fn((2000, 9), |(i, j)| (i as f64 / 2000.0).powi(j as i32 + 1));
    let y = x.sum_axis(Axis(1));
    for size in [7, 500, 2000] {
        let digest = digest_of(&x, &y, size, 2);
        assert_close(
            LinearRegression::new().fit_digest(&digest).unwrap().coefficients(),
            &[1.0; 9],
            1e-7,
        );
        let ratios = &Pca::new(9).fit_digest(&digest).unwrap().singular_values()
            / &Pca::new(9).fit(&x).unwrap().singular_values();
        assert_close(&ratios, &[1.0; 9], 1e-8);
    }
}

#[test]
fn columns_that_differ_only_by_rounding_are_dependent() {
    let mut x = normal(500, 4, 1);
    let (y, first) = (response(&x, 2), x.column(0).to_owned());
    x.column_mut(2).fill(0.1);
    x.column_mut(3).assign(&(&first + 1e9));
    let fit = LinearRegression::new().fit(&x, &y).unwrap();
    for size in [1, 60] {
        let found = LinearRegression::new().fit_digest(&digest_of(&x, &y, size, 3)).unwrap();
        assert_eq!([found.rank(), fit.rank()], [Some(2); 2]);
        assert_close(found.coefficients(), fit.coefficients(), 1e-7);
    }
    x.column_mut(3).assign(&(first * 0.3));
    let single = digest_of(&x.mapv(|x| x as f32), &y.mapv(|y| y as f32), 60, 1);
    assert_eq!(LinearRegression::new().fit_digest(&single).unwrap().rank(), Some(2));
}

#[test]
fn weights_sparse_rows_and_fits_without_centring_agree_too() {
    let x = scattered(240, 6, 2, 3);
    let (y, mut digest) = (response(&x, 4) + 2.0, Digest::new());
    // The first batch has no weight at all.
    let weights = Array1::from_shape_fn(240, |i| if i < 40 { 0.0 } else { (i % 4) as f64 });
    for rows in (0..240).step_by(40).map(|first| first..first + 40) {
        let x = csr(&x.slice(s![rows.clone(), ..]).to_owned());
        digest.add_weighted(&x, y.slice(s![rows.clone()]), weights.slice(s![rows])).unwrap();
    }
    for has_intercept in [true, false] {
        let map = LinearRegression::new()
            .prior(Gaussian { tau: 0.5, sigma: 1.0 })
            .fit_intercept(has_intercept);
        let fit = map.fit_weighted(&x, &y, &weights).unwrap();
        assert_close(
            &linear_parameters(&map.fit_digest(&digest).unwrap()),
            &linear_parameters(&fit),
            1e-10,
        );
    }
    let (found, fit) = (
        TruncatedSvd::new(3).fit_digest(&digest).unwrap(),
        TruncatedSvd::new(3).fit_weighted(&x, &weights).unwrap(),
    );
    assert_close(found.components(), fit.components(), 1e-10);
    assert_close(found.singular_values(), fit.singular_values(), 1e-10);
    assert_eq!(StandardScaler::new().fit_digest(&digest).unwrap().shifts().sum(), 0.0);
}

#[test]
fn a_bad_batch_is_named_and_changes_nothing() {
    let (x, mut digest) = (array![[1.0, 2.0, 0.0], [3.0, 5.0, 1.0]], Digest::new());
    assert_fails(Pca::new(1).fit_digest(&digest), &["0 rows"]);
    digest.add_unlabeled(&x).unwrap();
    let before = format!("{digest:?}");
    digest.add_unlabeled(x.slice(s![..0, ..])).unwrap();
    assert_fails(digest.add(&x, &[1.0, 2.0]), &["targets in this batch is 1", "is 0"]);
    assert_fails(digest.add_unlabeled(&array![[1.0]]), &["columns in this batch is 1", "is 3"]);
    assert_fails(digest.add_unlabeled(&array![[1.0, f64::NAN, 0.0]]), &["NaN", "column 1"]);
    assert_fails(digest.add_unlabeled(&array![[1e300, 0.0, 0.0]]), &["overflowed"]);
    assert_fails(digest.add_unlabeled(&Array2::zeros((1, 10_001))), &["limit of 10000"]);
    assert_eq!(format!("{digest:?}"), before);
    assert_fails(LinearRegression::new().fit_digest(&digest), &["without a target"]);
    assert_fails(Pca::new(3).fit_digest(&digest), &["2 rows and 3 columns"]);
}

#[test]
fn a_file_in_batches_gives_what_the_whole_file_does() {
    let (scratch, rows) = (Scratch::new(), 0..400_000_u64);
    let cells = |i: u64| (i % 97, i * i % 1013, i % 97 * 2 + i % 5);
    let text =
        String::from_iter(rows.clone().map(cells).map(|(a, b, y)| format!("{a};{b},5000;{y}\n")));
    let csv = scratch.write("rows.csv", format!("A;B;y\n{text}"));
    let text = String::from_iter(rows.map(cells).map(|(a, b, y)| format!("{y} 1:{a} 2:{b}.5\n")));
    let libsvm = scratch.write("rows.libsvm", text);

    let (mut of_tables, mut of_sparse, mut batches) = (Digest::new(), Digest::new(), 0);
    on_threads(1, || {
        Csv::new().read_batches(&csv, |mut table| {
            let y = table.take_numbers("y")?;
            batches += 1;
            of_tables.add(table.matrix()?, &y)
        })?;
        Libsvm::new().width(2).read_batches(&libsvm, |x, y| of_sparse.add(&x, &y))
    })
    .unwrap();
    assert!(batches > 1);
    let (x, y) = Libsvm::new().read(&libsvm).unwrap();
    let whole = LinearRegression::new().fit(&x, &y).unwrap();
    for digest in [&of_tables, &of_sparse] {
        let fit = LinearRegression::new().fit_digest(digest).unwrap();
        assert_eq!(digest.rows(), 400_000);
        assert_close(&linear_parameters(&fit), &linear_parameters(&whole), 1e-10);
    }
    let by_name = FittedPipeline::with_names(
        ["b", "a"],
        LinearFit::from_coefficients([10.0, 1.0], 0.0).unwrap(),
    );
    assert_eq!(by_name.unwrap().predict(&Table::read(&csv).unwrap()).unwrap()[1], 16.0);
    assert_fails(Libsvm::new().read_batches(&libsvm, |_, _| Ok(())), &["`Libsvm::width`"]);
}

#[test]
fn a_fault_in_a_later_batch_is_named() {
    let scratch = Scratch::new();
    let read = |text: String, take: fn(Table) -> tercet::Result<()>| {
        on_threads(1, || Csv::new().read_batches(scratch.write("rows.csv", text), take))
    };
    let numbers = "1.25,2.125\n".repeat(400_000);
    let result = read(format!("a,b\n{numbers}3,NA\n"), |table| table.matrix().map(|_| ()));
    let Err(tercet::Error::InBatch { first_row, cause }) = result else { panic!("{result:?}") };
    let tercet::Error::MissingValue { column, row } = *cause else { panic!("{cause}") };
    assert!(first_row > 0 && (&*column, first_row + row as u64) == ("b", 400_000));

    let words = "1.25,green\n".repeat(400_000);
    assert_fails(
        read(format!("a,b\n{words}{numbers}"), |_| Ok(())),
        &["\"b\"", "numbers and text"],
    );
    assert_fails(read("a,b\n".into(), |_| Ok(())), &["no rows"]);
}

#[test]
fn hundreds_of_columns_merge_whole_even_if_some_are_dependent() {
    let mut x = normal(900, 250, 5);
    let y = response(&x, 6);
    let twin = x.column(20).to_owned();
    x.column_mut(130).assign(&twin);
    x.column_mut(95).fill(2.0);
    let fit = LinearRegression::new().fit(&x, &y).unwrap();
    let found = LinearRegression::new().fit_digest(&digest_of(&x, &y, 200, 2)).unwrap();
    assert_eq!(found.rank(), Some(248));
    assert_close(&linear_parameters(&found), &linear_parameters(&fit), 1e-10);
}
