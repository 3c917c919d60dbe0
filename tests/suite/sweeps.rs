//! Logistic regression on rows that are read again and again, against the fit in memory.

use ndarray::{Array1, Array2, ArrayView1, Axis, array, s};
use proptest::prelude::*;
use tercet::logistic::Sweep;
use tercet::prelude::*;

use crate::support::*;

fn classes_of(x: &Array2<f64>, count: u8, seed: u64) -> Array1<u8> {
    response(x, seed).mapv(|y| (y + f64::from(count) / 2.0).clamp(0.0, f64::from(count - 1)) as u8)
}

/// Deals batches of `size` rows, last first, to copies that travel as JSON, and merges those.
fn deal(
    sweep: &mut Sweep<f64, u8>,
    (x, labels): (&Array2<f64>, ArrayView1<u8>),
    size: usize,
) -> tercet::Result<()> {
    let travel =
        |own: &Sweep<f64, u8>| serde_json::from_str(&serde_json::to_string(own).unwrap()).unwrap();
    let mut copies: [Sweep<f64, u8>; 3] = [(); 3].map(|()| travel(sweep));
    let batches = x.axis_chunks_iter(Axis(0), size).zip(labels.axis_chunks_iter(Axis(0), size));
    for (i, (x, labels)) in batches.rev().enumerate() {
        copies[i % 3].add(x, labels)?;
    }
    copies.iter().try_for_each(|copy| sweep.merge(&travel(copy)))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_batches_give_the_fit_in_memory_in_a_few_sweeps(
        (columns, classes, size, seed) in (2..7_usize, 2..5_u8, prop_oneof![1..4_usize, 4..400_usize], 0..1000_u64),
    ) {
        let mut x = normal(300, columns, seed);
        let labels = classes_of(&x, classes, seed + 1);
        x.column_mut(1).mapv_inplace(|x| x + 1e9);
        macro_rules! compare {
            ($($prior:expr => $exactly:expr),*) => {$(
                let (estimator, mut sweeps) = (LogisticRegression::new().prior($prior), 0);
                let found = estimator.fit_batches(|sweep| {
                    sweeps += 1;
                    deal(sweep, (&x, labels.view()), size)
                }).unwrap();
                let fit = estimator.optimizer($exactly).fit(&x, &labels).unwrap();
                assert!(sweeps <= 9, "{sweeps} sweeps");
                assert_close([&found.report().objective], &[fit.report().objective], 1e-10);
                assert_close(&differences(&found), &differences(&fit), 1e-10);
                // A score is a difference of numbers near 1e9, which are 1e-7 apart.
                assert_close(&found.predict_proba(&x).unwrap(), &fit.predict_proba(&x).unwrap(), 1e-5);
            )*};
        }
        let newton = Newton::new().tolerance(1e-13);
        compare!(
            Gaussian { tau: 1.0, sigma: 1.0 } => newton,
            Flat => newton,
            L1L2 { alpha: 0.02, l1_ratio: 0.5 } => CoordinateDescent::new().tolerance(1e-13)
        );
    }
}

/// The coefficients that the probabilities depend on.
fn differences(fit: &LogisticFit<f64, u8>) -> Array2<f64> {
    let all = fit.coefficients();
    if all.nrows() == 1 { all.to_owned() } else { &all - &all.row(0) }
}

#[test]
fn weights_sparse_rows_constant_columns_and_other_settings_agree_too() {
    let mut x = scattered(240, 6, 3, 3);
    let labels = classes_of(&x, 3, 4);
    x.column_mut(5).fill(0.1);
    let weights = Array1::from_shape_fn(240, |i| if i < 40 { 0.0 } else { (i % 4) as f64 });
    let source = |sweep: &mut Sweep<f64, u8>| {
        (0..240).step_by(40).map(|first| first..first + 40).try_for_each(|rows| {
            let x = csr(&x.slice(s![rows.clone(), ..]).to_owned());
            sweep.add_weighted(&x, labels.slice(s![rows.clone()]), weights.slice(s![rows]))
        })
    };
    let exactly = GradientDescent::new().tolerance(1e-13);
    let textbook = GradientDescent::new().learning_rate(0.3).steps(5);
    let plain = LogisticRegression::new().optimizer(exactly);
    for estimator in [
        plain.clone().class_weights(ClassWeights::Balanced),
        plain.clone().fit_intercept(false),
        plain.optimizer(textbook),
    ] {
        let fit = estimator.fit_weighted(&x, &labels, &weights).unwrap();
        let found = estimator.fit_batches(source).unwrap();
        assert_close(&logistic_parameters(&found), &logistic_parameters(&fit), 1e-10);
    }
    let mle = LogisticRegression::new().prior(Flat).fit_batches(source).unwrap();
    assert_eq!(mle.coefficients().column(5).to_vec(), [0.0; 3]);
}

#[test]
fn too_many_columns_for_a_hessian_still_give_the_minimum() {
    let dense = scattered(600, 2500, 12, 5);
    let (labels, x) = (classes_of(&dense, 2, 6), csr(&dense));
    let source = |sweep: &mut Sweep<f64, u8>| {
        sweep.add(x.slice_outer(..250), labels.slice(s![..250]))?;
        sweep.add(x.slice_outer(250..), labels.slice(s![250..]))
    };
    let estimator = LogisticRegression::new().optimizer(GradientDescent::new().tolerance(1e-12));
    let (found, fit) =
        (estimator.fit_batches(source).unwrap(), estimator.fit(&x, &labels).unwrap());
    assert_close(&logistic_parameters(&found), &logistic_parameters(&fit), 1e-10);
    assert_fails(estimator.prior(Flat).fit_batches(source), &["2501", "add a prior"]);
}

#[test]
fn separation_is_an_error_and_a_far_row_is_not() {
    let mle = |x: &Array2<f64>, labels: &Array1<u8>| {
        LogisticRegression::new()
            .prior(Flat)
            .fit_batches(|sweep| deal(sweep, (x, labels.view()), 70))
    };
    for (classes, seed) in [(2, 1), (2, 2), (3, 3), (4, 4)] {
        let mut x = normal(400, 3, seed);
        let mut labels = classes_of(&x, classes, seed + 10);
        assert_fails(mle(&x, &x.column(0).mapv(|x| u8::from(x > 0.2))), &["separation"]);

        let mut far = x.clone();
        (far[[7, 0]], labels[7]) = (1e6, classes - 1);
        let fit = LogisticRegression::new().prior(Flat).optimizer(Newton::new()).fit(&far, &labels);
        assert_close(
            [&mle(&far, &labels).unwrap().report().objective],
            &[fit.unwrap().report().objective],
            1e-9,
        );

        // Two columns differ in a few rows only, which are all of one class.
        for i in 0..400 {
            x[[i, 2]] = x[[i, 1]] + f64::from(i % 50 == 0 && labels[i] == 0 || i == 1);
        }
        labels[1] = 0;
        assert_fails(mle(&x, &labels), &["separation"]);
    }
}

#[test]
fn a_source_that_changes_or_is_bad_is_named() {
    let (x, estimator) = (array![[1.0], [2.0], [3.0]], LogisticRegression::new());
    for later in [&[][..], &[0, 1], &[0, 0, 1], &[0, 1, 2]] {
        let mut labels = &[0, 1, 1][..];
        let result = estimator.fit_batches(|sweep| {
            let labels = std::mem::replace(&mut labels, later);
            sweep.add(x.slice(s![..labels.len(), ..]), labels)
        });
        assert_fails(result, &["differ from those of the first sweep"]);
    }
    assert_fails(estimator.fit_batches(|_: &mut Sweep<f64, u8>| Ok(())), &["0 rows"]);
    assert_fails(estimator.fit_batches(|sweep| sweep.add(&x, &[1, 1, 1])), &["same label"]);

    let mut first = None;
    let found = estimator.fit_batches(|sweep| {
        sweep.add(&x, &[0, 1, 0])?;
        assert_fails(sweep.add(&array![[1.0, 2.0]], &[0]), &["columns in this batch is 2"]);
        assert_fails(sweep.add(&array![[f64::NAN]], &[0]), &["NaN"]);
        assert_fails(sweep.add(&x, &[0]), &["3 rows but y has 1"]);
        match &first {
            Some(first) => assert_fails(sweep.merge(first), &["copies of one sweep"]),
            None => first = Some(sweep.clone()),
        }
        Ok(())
    });
    assert_close(found.unwrap().intercepts(), &[-2.0_f64.ln()], 1e-12);
}
