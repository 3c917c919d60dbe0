//! Improves the mixes and the components in turn.

use super::model::{Factors, Misfit, Parts, values, values_mut};
use super::{hals::Hals, multiplicative::Multiplicative};
use crate::error::{Result, require_count};
use crate::loss::{KullbackLeibler, Squared};
use crate::matrix::{Data, RowWeights, tall};
use crate::optimizer::{
    Extrapolation, Monitor, Objective, Optimizer, Report, Tolerance, adjustable_limits,
};
use crate::prior::{Penalty, Prior};

/// The optimizer of [`Nmf`](super::Nmf): coordinate descent (HALS) under squared loss, and
/// multiplicative updates under `KullbackLeibler`, both with extrapolation between rounds.
///
/// Its error is the share of the objective that a round removes, averaged over the last five.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Alternating {
    limits: Tolerance,
    rounds: Option<usize>,
}

adjustable_limits!(Alternating);

impl Alternating {
    /// A tolerance of 1e-5, within 10,000 rounds.
    pub fn new() -> Self {
        Self { limits: Tolerance::adjustable("the factorisation", 1e-5, 10_000), rounds: None }
    }

    /// Ends normally after this many rounds, if the tolerance is not met before.
    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds: Some(rounds), ..self }
    }

    fn run(
        &self,
        (data, penalty, misfit): (&Data, Penalty, Misfit),
        monitor: Monitor,
        params: &mut Factors,
    ) -> Result<Report> {
        self.limits.validate()?;
        require_count("rounds", self.rounds.unwrap_or(1))?;
        (params.dictionary.misfit, params.dictionary.penalty) = (misfit, penalty);
        let mut rule: Box<dyn Rule> = match misfit {
            Misfit::Squared => Box::new(Hals::new(data, params)),
            Misfit::Divergence => Box::new(Multiplicative::new(data, params)),
        };
        let mut monitor = monitor.with_budget(self.rounds);
        let mut extrapolation =
            Extrapolation::new(values(&params.dictionary.columns), 1e-8 * rule.size());
        loop {
            let value = rule.round(params);
            if let Some(stop) = monitor.after_iteration(value, extrapolation.record(value))? {
                return Ok(monitor.report(stop, rule.final_value(params).unwrap_or(value)));
            }
            // A multiplicative update cannot move what has reached zero.
            let least = if misfit == Misfit::Squared { 0.0 } else { 0.3 };
            let limit = |reached: f64, moved: f64| {
                if moved > least * reached { moved } else { least * reached }
            };
            let columns = &mut params.dictionary.columns;
            let totals = penalty.is_zero().then(|| tall::column_sums(columns));
            extrapolation.advance(values_mut(columns), limit);
            // Without a prior nothing fixes a component's scale, and momentum would run away with it.
            if let Some(totals) = totals {
                let scales = (totals / tall::column_sums(columns))
                    .mapv(|scale| if scale.is_normal() { scale } else { 1.0 });
                tall::scale_columns(columns, &scales.to_vec());
            }
        }
    }
}

/// A way of improving both factors.
pub(super) trait Rule {
    /// The scale of the loss.
    fn size(&self) -> f64;

    /// Improves W and then H, and returns the objective on the way or at the end.
    fn round(&mut self, params: &mut Factors) -> f64;

    /// The objective now, if the last round did not give it.
    fn final_value(&self, params: &Factors) -> Option<f64>;
}

impl Factors {
    pub(super) fn penalty_value(&self, weights: RowWeights) -> f64 {
        let penalty = self.dictionary.penalty;
        if penalty.is_zero() {
            return 0.0;
        }
        let rows = values(&self.mixes).chunks(self.mixes.ncols()).enumerate();
        rows.map(|(row, w)| weights.share(row) * penalty.value(w)).sum::<f64>()
            + penalty.value(values(&self.dictionary.columns))
    }
}

impl<P: Prior> Optimizer<f64, Parts, Squared, P> for Alternating {
    fn minimize(
        &self,
        objective: &Objective<f64, Parts, Squared, P>,
        params: &mut Factors,
    ) -> Result<Report> {
        self.run(
            (objective.data, objective.penalty, Misfit::Squared),
            objective.monitor(self.limits),
            params,
        )
    }
}

impl<P: Prior> Optimizer<f64, Parts, KullbackLeibler, P> for Alternating {
    fn minimize(
        &self,
        objective: &Objective<f64, Parts, KullbackLeibler, P>,
        params: &mut Factors,
    ) -> Result<Report> {
        self.run(
            (objective.data, objective.penalty, Misfit::Divergence),
            objective.monitor(self.limits),
            params,
        )
    }
}
