//! The exact fit to rows that are read again and again.

use super::LogisticFit;
use super::separation::Margins;
use super::sweep::{Request, Sweep, Tally};
use crate::error::{Error, Result};
use crate::estimator::Estimator;
use crate::kernel::Float;
use crate::loss::{Class, LogLoss};
use crate::matrix::Origin;
use crate::model::Linear;
use crate::optimizer::{Bend, GradientDescent, Swept};
use crate::prior::Prior;

/// The most parameters whose Hessian is summed.
const LARGEST_HESSIAN: usize = 2048;

impl<P: Prior> Estimator<Linear<Class>, LogLoss, GradientDescent, P> {
    /// Gives what `fit` would on all the rows, which `source` adds to each [`Sweep`] in any batches
    /// and any order.
    ///
    /// ```
    /// use tercet::{ndarray::array, prelude::*};
    ///
    /// let fit = LogisticRegression::new().fit_batches(|sweep| {
    ///     sweep.add(&array![[0.5], [1.0], [2.5]], &["fail", "fail", "fail"])?;
    ///     sweep.add(&array![[2.0], [3.0], [4.0]], &["pass", "pass", "pass"])
    /// })?;
    /// assert_eq!(fit.predict(&array![[4.5]])?[0], "pass");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `fit` and of `source`; a source whose count of some class changes between sweeps;
    /// over 2,048 parameters with no prior.
    ///
    /// # Cost
    /// Up to 2,048 parameters, steps are in the units of the Hessian, so they are Newton's, and about
    /// eight sweeps do. Beyond that they are in the units of its diagonal, and sweeps number tens to
    /// hundreds.
    pub fn fit_batches<F: Float, C: Ord + Clone>(
        &self,
        mut source: impl FnMut(&mut Sweep<F, C>) -> Result<()>,
    ) -> Result<LogisticFit<F, C>> {
        self.optimizer.validate()?;
        self.prior.penalty(1.0)?;
        let mut read = |request| {
            let mut sweep = Sweep::new(request);
            source(&mut sweep).map(|()| sweep.into_tally())
        };
        let census = read(None)?.ok_or(Error::Empty { rows: 0, columns: 0 })?;
        let (mut request, weight) = self.first_request(&census)?;
        let (penalty, expansion) = (self.prior.penalty(weight)?, request.expansion());
        request.wants_margins = penalty.is_zero() && self.optimizer.is_tuned();
        if request.wants_margins && request.bend != Bend::Whole {
            return Err(Error::TooLarge {
                what: "the test for separation",
                side: expansion.parameters(),
                limit: LARGEST_HESSIAN,
                remedy: "add a prior",
            });
        }

        let mut margins = Margins::default();
        let mut sweep = |at: &[f64], bend| {
            let tally = read(Some(Request { at: at.to_vec(), bend, ..request.clone() }))?;
            let rows = |tally: &Tally<C>| Vec::from_iter(tally.classes.iter().map(|class| class.1));
            let tally =
                tally.filter(|own| rows(own) == rows(&census)).ok_or(Error::ChangedSource)?;
            margins = tally.margins;
            margins.check(false).map(|()| tally.means)
        };
        let swept =
            Swept { sweep: &mut sweep, expansion, penalty, center: self.model.fit_intercept };
        let end = (self.optimizer).minimize_swept(
            swept,
            request.at.clone(),
            self.callback().as_deref(),
        )?;
        margins.check(end.is_drifting)?;
        request.at = end.at;
        let params = request.params().without_origin();
        LogisticFit::assemble(request.classes, params, end.report)
    }

    /// The request of the second sweep, and the total weight under the class weights.
    fn first_request<C: Clone>(&self, census: &Tally<C>) -> Result<(Request<C>, f64)> {
        let (classes, totals): (Vec<C>, Vec<f64>) =
            census.classes.iter().map(|(label, _, weight)| (label.clone(), weight)).unzip();
        if classes.len() < 2 {
            return Err(Error::OneClass);
        }
        let factors = self.model.class_weights.factors(&totals)?;
        let totals =
            Vec::from_iter(totals.iter().zip(&factors).map(|(total, factor)| total * factor));
        let (columns, scores) = (census.columns, Linear::scores_for(classes.len()));
        let (mut at, mut origin) = (vec![0.0; (columns + 1) * scores], None);
        if self.model.fit_intercept && self.optimizer.is_tuned() {
            let (means, squares) = census.means.split_at(columns);
            let variances =
                Vec::from_iter(means.iter().zip(squares).map(|(m, s)| (s - m * m).max(0.0)));
            origin = Origin::of_far_columns(means, &variances, 1.0);
            // The best intercepts for coefficients of zero.
            let logs = Vec::from_iter(totals.iter().map(|total| total.ln()));
            let level =
                if scores == 1 { logs[0] } else { logs.iter().sum::<f64>() / scores as f64 };
            at.iter_mut()
                .rev()
                .zip(logs.iter().rev())
                .take(scores)
                .for_each(|(b, log)| *b = log - level);
        }
        let bend = if at.len() <= LARGEST_HESSIAN { Bend::Whole } else { Bend::Diagonal };
        let (model, wants_margins) = (self.model.clone(), false);
        let request = Request { model, classes, factors, columns, origin, at, bend, wants_margins };
        Ok((request, totals.iter().sum()))
    }
}
