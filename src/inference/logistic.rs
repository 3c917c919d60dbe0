//! The statistics of logistic regression.

use std::fmt;

use ndarray::ArrayView1;

use super::information::Information;
use super::summary::{Summary, Table, rounded};
use crate::error::{Error, Result};
use crate::estimator::Estimator;
use crate::kernel::Float;
use crate::logistic::{self, LogisticFit};
use crate::loss::{Class, Curvature, LogLoss, Loss, entropy};
use crate::matrix::{AsMatrix, AsVector, Data, RowWeights};
use crate::model::{Linear, Model};
use crate::optimizer::Newton;
use crate::prior::Unpenalized;

/// What [`LogisticRegression`](crate::logistic::LogisticRegression)'s `summary` gives.
pub type LogisticSummary<F, C> = Summary<LogisticFit<F, C>, LogisticStatistics>;

/// How well logistic regression fits. k counts the coefficients and any intercept.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogisticStatistics {
    /// n: the number of rows, or their total weight.
    pub observations: f64,
    /// Of the labels under the fit.
    pub log_likelihood: f64,
    /// −2·log-likelihood.
    pub deviance: f64,
    /// The deviance with every coefficient but the intercept at zero.
    pub null_deviance: f64,
    /// McFadden's: 1 − deviance/null deviance.
    pub pseudo_r_squared: f64,
    /// Deviance + 2k.
    pub aic: f64,
    /// Deviance + k·ln n.
    pub bic: f64,
}

impl<O, P> Estimator<Linear<Class>, LogLoss, O, P> {
    /// Fits two classes by Newton's method, whatever the optimizer, and works out the
    /// [statistics](crate::inference). It needs `.prior(Flat)`.
    ///
    /// # Errors
    /// Those of `fit`; more than two classes; a column that is constant or a combination of others.
    pub fn summary<F: Float, C: Ord + Clone>(
        &self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
    ) -> Result<LogisticSummary<F, C>>
    where
        P: Unpenalized,
    {
        summarise(&self.model, Data::unlabeled(&x)?, labels.as_vector())
    }

    /// The same with a weight for each row. A weight of 2 is a repeated row.
    pub fn summary_weighted<F: Float, C: Ord + Clone>(
        &self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<LogisticSummary<F, C>>
    where
        P: Unpenalized,
    {
        summarise(&self.model, Data::unlabeled(&x)?.weighted(&weights)?, labels.as_vector())
    }
}

fn summarise<F: Float, C: Ord + Clone>(
    model: &Linear<Class>,
    data: Data,
    labels: ArrayView1<C>,
) -> Result<LogisticSummary<F, C>> {
    if model.class_weights != Default::default() {
        return Err(Error::ClassWeightsInSummary);
    }
    let (data, classes) = logistic::label(data, labels, &model.class_weights)?;
    if classes.len() != 2 {
        return Err(Error::NotBinary { what: "a summary", classes: classes.len() });
    }
    let (x, weights, n, center) =
        (data.input(), data.row_weights(), data.total_weight(), model.fit_intercept);
    let k = x.columns() + usize::from(center);
    Information::require_rows(&data, k)?;
    let newton = Estimator::from_parts(model.clone(), LogLoss, Newton::new().tolerance(1e-10));
    let fit: LogisticFit<F, C> = newton.fit_classes(&data, classes)?;

    let (scores, _) = model.predict(fit.params(), x)?.into_raw_vec_and_offset();
    let (mut curvatures, mut slopes, mut second_class) = (scores.clone(), scores.clone(), 0.0);
    LogLoss.evaluate(&scores, data.targets(), &mut curvatures, &mut slopes);
    LogLoss.curvatures(&scores, data.targets(), &slopes, &mut curvatures);
    for (row, &class) in data.targets().iter().enumerate() {
        curvatures[row] *= n * weights.share(row);
        slopes[row] *= (n * weights.share(row)).sqrt();
        second_class += f64::from(class) * weights.share(row);
    }
    let information = Information::new(x, RowWeights::of(&curvatures), center)?;
    let (spread, (_, w, b)) = (information.spread_of(x, &slopes), fit.params().parts());

    let null_chance = if center { second_class } else { 0.5 };
    let null_deviance = 2.0 * n * entropy(&[null_chance, 1.0 - null_chance])?;
    let deviance = 2.0 * n * fit.report().objective;
    let covariances = [
        information.covariance(information.identity().view())?,
        information.covariance(spread.view())?,
    ];
    let tests = [null_deviance - deviance, information.wald(w, spread.view())];
    let table = Table::new((center.then_some(b[0]), w), covariances, tests, f64::INFINITY);
    let statistics = LogisticStatistics {
        observations: n,
        log_likelihood: -0.5 * deviance,
        deviance,
        null_deviance,
        pseudo_r_squared: 1.0 - deviance / null_deviance,
        aic: deviance + 2.0 * k as f64,
        bic: deviance + k as f64 * n.ln(),
    };
    Ok(Summary { fit, statistics, table })
}

impl<F, C> LogisticSummary<F, C> {
    /// For each of the [`terms`](Self::terms), the factor by which one unit more multiplies the
    /// odds of the second class, with its interval.
    pub fn odds_ratios(&self) -> Vec<(f64, [f64; 2])> {
        self.terms().iter().map(|term| (term.estimate.exp(), term.interval.map(f64::exp))).collect()
    }
}

impl<F: Float, C: Clone + fmt::Debug> fmt::Display for LogisticSummary<F, C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (s, test, classes) = (&self.statistics, self.overall_test(), self.fit.classes());
        writeln!(
            f,
            "Log-odds of {:?} over {:?}, on {} observations",
            classes[1], classes[0], s.observations
        )?;
        self.write_terms(f, &["odds ratio"], |term| {
            [term.estimate, term.interval[0], term.interval[1]].map(f64::exp).to_vec()
        })?;
        let [share, statistic, p] = [s.pseudo_r_squared, test.statistic, test.p_value].map(rounded);
        writeln!(
            f,
            "Deviance {:.2}, null deviance {:.2}, McFadden's R² {share}",
            s.deviance, s.null_deviance
        )?;
        writeln!(f, "χ²({}) = {statistic}, p = {p}", test.degrees_of_freedom)?;
        write!(f, "Log-likelihood {:.2}, AIC {:.2}, BIC {:.2}", s.log_likelihood, s.aic, s.bic)
    }
}
