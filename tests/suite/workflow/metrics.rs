//! Metrics against scikit-learn's.

use ndarray::{Axis, array};
use tercet::prelude::*;

use crate::support::*;

fn cultivars() -> Vec<usize> {
    LabelEncoder::fit(&wine().labels).transform(&wine().labels).unwrap().to_vec()
}

#[test]
fn errors_of_numbers_match_scikit_learn() {
    let x = wine().x;
    let (truth, guess) = (x.column(5), x.column(6));
    let found = [
        metrics::mean_squared_error(truth, guess),
        metrics::mean_absolute_error(truth, guess),
        metrics::r_squared(truth, guess),
    ];
    assert_close(&found.map(Result::unwrap), &reference("regression metrics"), 1e-12);
    assert_eq!(metrics::r_squared([1e9, 1e9 + 2.0], [1e9, 1e9 + 1.0]).unwrap(), 0.5);
    assert_eq!(
        [0.1, 0.2].map(|last| metrics::r_squared([0.1; 3], [0.1, 0.1, last]).unwrap()),
        [1.0, 0.0]
    );
}

#[test]
fn counts_of_labels_match_scikit_learn() {
    let (truth, given) =
        (cultivars(), wine().x.column(6).mapv(|x| usize::from(x <= 2.6) + usize::from(x <= 1.0)));
    let confusion = ConfusionMatrix::new(&truth, &given).unwrap();
    let mut found = vec![metrics::accuracy(&truth, &given).unwrap()];
    for measure in [metrics::precision, metrics::recall, metrics::f1] {
        found.extend([0, 1, 2].map(|class| measure(truth.clone(), given.clone(), &class).unwrap()));
    }
    found.extend([confusion.macro_average(), confusion.weighted_average()].concat());
    found.extend(confusion.counts().iter().map(|&count| count as f64));
    assert_close(&found, &reference("label metrics"), 1e-12);

    let printed = ConfusionMatrix::new(["no", "yes", "yes"], ["no"; 3]).unwrap().to_string();
    let expected = [
        "true \\ predicted  no  yes   precision  recall     F1",
        "no                 1    0       0.333   1.000  0.500",
        "yes                2    0       0.000   0.000  0.000",
    ];
    assert_eq!(printed, expected.join("\n"));
}

#[test]
fn log_loss_and_a_roc_curve_with_ties_match_scikit_learn() {
    let (x, truth) = (wine().x, cultivars());
    let chances = x.select(Axis(1), &[6, 10, 1]);
    let chances = &chances / &chances.sum_axis(Axis(1)).insert_axis(Axis(1));
    let roc = Roc::new(&truth, (&x.column(0) * 2.0).floor(), &0).unwrap();
    let mut found = vec![metrics::log_loss(&truth, &chances, &[0, 1, 2]).unwrap(), roc.auc()];
    found.extend(roc.points().iter().map(|point| point.false_positive_rate));
    found.extend(roc.points().iter().map(|point| point.true_positive_rate));
    assert_close(&found, &reference("score metrics"), 1e-12);
    assert_eq!(metrics::roc_auc([0, 1], [0.0, -0.0], &1).unwrap(), 0.5);
}

#[test]
fn a_metric_without_a_value_is_an_error() {
    assert_fails(metrics::accuracy([1, 2], [1]), &["2 predictions", "1 were"]);
    assert_fails(metrics::mean_squared_error([0.0; 0], [0.0; 0]), &["no rows"]);
    assert_fails(metrics::r_squared([1.0, 2.0], [1.0, f64::NAN]), &["NaN at row 1"]);
    assert_fails(metrics::roc_auc([1, 1], [0.2, 0.3], &1), &["every row"]);
    assert_fails(metrics::f1(["a"], ["b"], &"A"), &["\"A\""]);
    assert_fails(metrics::log_loss([0], &array![[0.7, 0.7]], &[0, 1]), &["sum to 1.4"]);
    assert_fails(metrics::log_loss([2], &array![[0.5, 0.5]], &[0, 1]), &["label 2"]);
}
