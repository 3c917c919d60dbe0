//! The loop over epochs.

use std::f64::consts::PI;

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use super::Schedule;
use super::batches::Batches;
use super::rules::{Rule, Stepper};
use super::steps::TRIAL_STEPS;
use crate::error::{Error, Result, require, require_count, require_non_negative, require_positive};
use crate::loss::Loss;
use crate::model::Differentiable;
use crate::optimizer::landscape::{Flattened, Point};
use crate::optimizer::{Objective, Progress, Report, Stop};

/// The settings that every stochastic optimizer has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plan {
    pub learning_rate: Option<f64>,
    pub schedule: Option<Schedule>,
    pub batch_size: usize,
    pub epochs: Option<usize>,
    pub seed: u64,
    /// The share of the rows to hold out, and the epochs to wait for their loss to fall.
    pub early_stopping: Option<(f64, usize)>,
}

pub(super) enum Rate {
    Known(f64),
    AtMost(f64),
}

impl Rate {
    /// Halves a bound for as long as a `trial` from an objective of `start` ends lower for it.
    /// Long trials run two at a time.
    pub fn choose(
        self,
        start: f64,
        are_long: bool,
        trial: &(dyn Fn(f64) -> Result<f64> + Sync),
    ) -> Result<f64> {
        let boldest = match self {
            Self::Known(rate) => return Ok(rate),
            Self::AtMost(rate) => rate,
        };
        let (mut best, mut next) = ((f64::INFINITY, boldest), None);
        for rate in (0..60).map(|halvings| boldest * 0.5f64.powi(halvings)) {
            let value = next.take().unwrap_or_else(|| match are_long {
                true => {
                    let (value, of_half) = rayon::join(|| trial(rate), || trial(0.5 * rate));
                    next = Some(of_half);
                    value
                }
                false => trial(rate),
            })?;
            // Of two rates that do nearly as well, the bolder gets further in a long run.
            if best.0 <= start && value > best.0 - 0.01 * best.0.abs() {
                break;
            }
            best = (value, rate);
        }
        Ok(best.1)
    }
}

impl Schedule {
    fn validate(self) -> Result<()> {
        match self {
            Self::InversePower(power) => require_non_negative("the schedule's power", power),
            Self::Exponential(f) => {
                require(f > 0.0 && f <= 1.0, "the schedule's factor", f, "above 0 and at most 1")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn factor(self, done: f64, epochs: usize) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Linear => 1.0 - done / epochs as f64,
            Self::Cosine => 0.5 + 0.5 * (PI * done / epochs as f64).cos(),
            Self::InversePower(power) => (1.0 + done).powf(-power),
            Self::Exponential(factor) => factor.powf(done),
        }
    }
}

impl Plan {
    pub const DEFAULT: Self = Self {
        learning_rate: None,
        schedule: None,
        batch_size: 32,
        epochs: None,
        seed: 1,
        early_stopping: None,
    };

    pub fn is_tuned(&self) -> bool {
        self.learning_rate.is_none()
    }

    pub fn validate(&self, rule: Rule) -> Result<()> {
        require_positive("learning_rate", self.learning_rate.unwrap_or(1.0))?;
        require_count("batch_size", self.batch_size)?;
        require_count("epochs", self.epochs.unwrap_or(1))?;
        rule.validate().and(self.schedule.map_or(Ok(()), Schedule::validate))
    }

    pub fn run<M: Differentiable, L: Loss<f64, M::Target>>(
        &self,
        rule: Rule,
        objective: &Objective<f64, M, L, ()>,
        params: &mut M::Params,
    ) -> Result<Report> {
        self.validate(rule)?;
        // A random row of a column-major matrix costs a cache miss for each value.
        objective.data.input().by_rows(|x| {
            let data = objective.data.with_input(x.view());
            self.run_epochs(rule, &objective.with_data(&data), params)
        })
    }

    fn run_epochs<M: Differentiable, L: Loss<f64, M::Target>>(
        &self,
        rule: Rule,
        objective: &Objective<f64, M, L, ()>,
        params: &mut M::Params,
    ) -> Result<Report> {
        let is_tuned = self.is_tuned();
        let schedule =
            self.schedule.unwrap_or(if is_tuned { Schedule::Linear } else { Schedule::Constant });
        if is_tuned {
            objective.model.recenter(params, objective.data, 0.0);
        }
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let mut order = objective.data.shuffled_rows(&mut random);
        let held_out = self.hold_out(&mut order)?;
        let mut batches =
            Batches::new(objective, params, (order, self.batch_size), &mut Default::default());
        let epochs = self.epochs.unwrap_or((10_000 / batches.steps()).clamp(10, 2000));
        let (start, mut stepper, rate) = self.first_step(rule, (objective, &batches), params)?;
        let trial_steps = (epochs.saturating_mul(batches.steps()) / 3).clamp(8, TRIAL_STEPS);
        let mut rate = rate.choose(start, batches.is_long(trial_steps), &|rate| {
            batches.trial(params, &stepper, (trial_steps, rate))
        })?;

        let (mut history, mut stop, mut retries) = (Vec::new(), Stop::BudgetSpent, 0);
        let mut best = None::<(f64, usize, M::Params)>;
        while history.len() < epochs && stop == Stop::BudgetSpent {
            let (epoch, before) =
                (history.len(), is_tuned.then(|| (params.clone(), stepper.clone())));
            let steps = batches.steps();
            let rate_at =
                |step| rate * schedule.factor(epoch as f64 + step as f64 / steps as f64, epochs);
            let value = batches.epoch(params, &mut stepper, &rate_at, epoch + 1 == epochs)?;
            batches.order.shuffle(&mut random);
            if is_too_high(value, start, is_tuned || epoch + 1 == epochs) {
                let diverged = Error::Diverged { unit: "epoch", iteration: epoch + 1 };
                (*params, stepper) = before.filter(|_| retries < 100).ok_or(diverged)?;
                (rate, retries) = (0.5 * rate, retries + 1);
                continue;
            }
            history.push(value);
            if let Some((_, patience)) = self.early_stopping {
                let loss = batches.loss_on(params, &held_out)?;
                match &best {
                    Some((least, then, _)) if *least <= loss => {
                        stop = if epoch >= then + patience { Stop::EarlyStopped } else { stop }
                    }
                    _ => best = Some((loss, epoch, params.clone())),
                }
            }
            let progress =
                Progress::new(epoch + 1, value).with_fraction((epoch + 1) as f64 / epochs as f64);
            if objective.progress(progress).is_break() {
                stop = Stop::Cancelled;
            }
        }
        let mut value = history[history.len() - 1];
        if best.is_some() || stop != Stop::BudgetSpent {
            best.into_iter().for_each(|(.., least)| *params = least);
            value = batches.whole_value(params)?;
        }
        Ok(Report::new(stop, value, history))
    }

    /// Takes the rows for early stopping out of `order`.
    fn hold_out(&self, order: &mut Vec<usize>) -> Result<Vec<usize>> {
        let Some((share, patience)) = self.early_stopping else { return Ok(Vec::new()) };
        let count = (share * order.len() as f64).ceil();
        require(
            count >= 1.0 && count < order.len() as f64,
            "the share to hold out",
            share,
            "such as to leave rows for both uses",
        )?;
        require_count("patience", patience)?;
        Ok(order.split_off(order.len() - count as usize))
    }

    /// The objective at the start, and the stepper and the rate to start with.
    pub fn first_step<M: Differentiable, L: Loss<f64, M::Target>>(
        &self,
        rule: Rule,
        (objective, batches): (&Objective<f64, M, L, ()>, &Batches<M, L>),
        params: &mut M::Params,
    ) -> Result<(f64, Stepper, Rate)> {
        let (model, mut start) = (objective.model, Point::new(params.as_ref().to_vec()));
        let units = if model.adam_rate().is_some() {
            start.value = batches.value(params)?;
            start.check_finite()?;
            model.preconditioner(params, objective.data.input(), &[], objective.penalty.l2)?
        } else {
            Flattened::new(objective, params).units(&mut start, false)?
        };
        if let Some(rate) = self.learning_rate {
            return Ok((
                start.value,
                Stepper::new(rule, &vec![1.0; start.at.len()], 1e-8),
                Rate::Known(rate),
            ));
        }
        let scale = (2.0 * start.value.abs()).sqrt().max(1e-150);
        let curvatures = units.curvatures(start.at.len());
        let stepper = Stepper::new(rule, &curvatures, 1e-8 * scale);
        // In these units a row's curvature is about the number of columns that outweigh the prior.
        let of_rows = curvatures.iter().map(|own| 1.0 - objective.penalty.l2 / own).sum::<f64>();
        let stable = batches.size as f64 * model.scores_per_row(params) as f64 / of_rows.max(1.0);
        let rate = match (rule, model.adam_rate()) {
            (Rule::Adam(_), Some(rate)) => Rate::Known(rate * scale),
            (Rule::Adam(_), None) => Rate::AtMost(scale),
            // Such a model's units bound its curvature loosely.
            (Rule::Momentum(momentum), hint) => Rate::AtMost(
                (1.0 - momentum) * if hint.is_some() { 512.0 } else { (64.0 * stable).min(2.0) },
            ),
        };
        Ok((start.value, stepper, rate))
    }
}

/// Noise may lift the objective a little above its `start`, and unless one `is_strict` for a while.
pub(super) fn is_too_high(value: f64, start: f64, is_strict: bool) -> bool {
    let rise = (value - start) / start.abs().max(f64::MIN_POSITIVE);
    rise.is_nan() || rise > if is_strict { 1.0 } else { 1e9 }
}
