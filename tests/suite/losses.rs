//! Every loss under one derivative test, and the measures of information.

use tercet::loss::{cross_entropy, entropy, kl_divergence};
use tercet::{Error, prelude::*};

use crate::support::*;

fn evaluate<T>(loss: &impl Loss<f64, T>, scores: &[f64], targets: &[T]) -> (f64, Vec<f64>) {
    let (mut values, mut gradients) = (vec![0.0; targets.len()], scores.to_vec());
    loss.evaluate(scores, targets, &mut values, &mut gradients);
    (values.iter().sum(), gradients)
}

/// `damping` is what the loss may add to a curvature of zero.
fn check<T>(loss: impl Curvature<T>, targets: &[T], width: usize, damping: f64) {
    let scores = (normal(1, targets.len() * width, 1) * 2.0).row(0).to_vec();
    let (gradients, mut curvatures) = (evaluate(&loss, &scores, targets).1, scores.clone());
    loss.curvatures(&scores, targets, &gradients, &mut curvatures);
    for i in 0..scores.len() {
        let [above, below] = [1e-5, -1e-5].map(|by| {
            let mut scores = scores.clone();
            scores[i] += by;
            evaluate(&loss, &scores, targets)
        });
        assert_close([&gradients[i]], [&((above.0 - below.0) / 2e-5)], 1e-7);
        let run = i / width * width..(i / width + 1) * width;
        for j in run.clone() {
            let coupling =
                curvatures[i] * curvatures[j] / curvatures[run.clone()].iter().sum::<f64>();
            let claimed =
                f64::from(i == j) * curvatures[i] - if width > 1 { coupling } else { 0.0 };
            assert_close([&claimed], [&((above.1[j] - below.1[j]) / 2e-5)], 1e-7 + damping);
        }
    }
    for size in [800.0, 1e100] {
        let extreme: Vec<f64> = scores.iter().map(|score| score * size).collect();
        let (value, gradients) = evaluate(&loss, &extreme, targets);
        assert!(value.is_finite() && value >= 0.0 && gradients.iter().all(|g| g.is_finite()));
    }
}

#[test]
fn every_loss_has_the_derivatives_of_its_value_and_stays_finite() {
    let numbers = normal(1, 11, 2).row(0).to_vec();
    check(Squared, &numbers, 1, 0.0);
    check(Huber(1.35), &numbers, 1, 0.01);
    check(Poisson, &[0.0, 1.0, 0.5, 7.0, 0.0, 30.0], 1, 0.0);
    check(LogLoss, &[0, 1, 1, 0, 0, 1, 0], 1, 0.0);
    check(LogLoss, &[0, 2, 1, 3, 3], 4, 0.0);
}

#[test]
fn poisson_regression_agrees_with_statsmodels_and_predicts_counts() {
    let table = wine();
    let (x, proline) = (table.x.slice(ndarray::s![.., ..12]), table.x.column(12));
    let poisson = LinearRegression::new().loss(Poisson).optimizer(Newton::new().tolerance(1e-10));
    let fit = poisson.fit(x, proline).unwrap();
    assert_close(&linear_parameters(&fit), &reference("wine poisson"), 1e-8);
    assert_close([&fit.predict(x).unwrap().sum()], [&proline.sum()], 1e-10);
    let negative = poisson.fit(&ndarray::array![[1.0], [2.0]], &[1.0, -1.0]);
    assert!(matches!(negative, Err(Error::NegativeCount { position: 1, .. })));
}

#[test]
fn cross_entropy_is_entropy_plus_divergence() {
    let (q, p, ln_2) = ([0.5, 0.25, 0.25, 0.0], [0.125, 0.125, 0.25, 0.5], 2f64.ln());
    let found = [entropy(&q), kl_divergence(&q, &p), cross_entropy(&q, &p)].map(Result::unwrap);
    assert_close(&found, &[1.5 * ln_2, 1.25 * ln_2, 2.75 * ln_2], 1e-15);
    assert_eq!(kl_divergence(&p, &q).unwrap(), f64::INFINITY);
    for bad in [[0.5, 0.6], [1.5, -0.5], [f64::NAN, 1.0]] {
        assert!(matches!(entropy(&bad), Err(Error::NotADistribution { .. })));
    }
    assert!(matches!(
        cross_entropy(&q, &[1.0]),
        Err(Error::WrongCount { expected: 4, found: 1, .. })
    ));
}
