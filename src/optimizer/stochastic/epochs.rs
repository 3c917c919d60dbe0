//! The loop over epochs and mini-batches.

use std::f64::consts::PI;

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use super::Schedule;
use super::rules::{Rule, Stepper};
use crate::error::{Error, Result, require, require_count, require_non_negative, require_positive};
use crate::loss::Loss;
use crate::matrix::{Block, Pass};
use crate::model::Differentiable;
use crate::optimizer::gradient::{Curvatures, Sums};
use crate::optimizer::landscape::{Flattened, Landscape, Point};
use crate::optimizer::{Objective, Progress, Report, Stop};
use crate::prior::Penalty;

/// The settings that every stochastic optimizer has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plan {
    pub learning_rate: Option<f64>,
    pub schedule: Option<Schedule>,
    pub batch_size: usize,
    pub epochs: Option<usize>,
    pub seed: u64,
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

    fn factor(self, done: f64, epochs: usize) -> f64 {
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
    pub const DEFAULT: Self =
        Self { learning_rate: None, schedule: None, batch_size: 32, epochs: None, seed: 1 };

    pub fn run<M: Differentiable, L: Loss<f64, M::Target>, P>(
        &self,
        rule: Rule,
        objective: &Objective<f64, M, L, P>,
        params: &mut M::Params,
    ) -> Result<Report> {
        let is_tuned = self.learning_rate.is_none();
        let schedule =
            self.schedule.unwrap_or(if is_tuned { Schedule::Linear } else { Schedule::Constant });
        require_positive("learning_rate", self.learning_rate.unwrap_or(1.0))?;
        require_count("batch_size", self.batch_size)?;
        require_count("epochs", self.epochs.unwrap_or(1))?;
        rule.validate().and(schedule.validate())?;

        if is_tuned {
            objective.model.recenter(params, objective.data, 0.0);
        }
        let mut start = Point::new(params.as_ref().to_vec());
        let units = Flattened::new(objective, params).survey(&mut start)?;
        let mut batches = Batches::new(objective, params, self.batch_size);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        batches.order.shuffle(&mut random);
        let (mut stepper, mut rate) = match self.learning_rate {
            Some(rate) => (Stepper::new(rule, &vec![1.0; start.at.len()], 1e-8), rate),
            None => {
                let scale = (2.0 * start.value.abs()).sqrt().max(1e-150);
                let stepper = Stepper::new(rule, &units.curvatures(start.at.len()), 1e-8 * scale);
                let boldest = if let Rule::Momentum(momentum) = rule {
                    2.0 * (1.0 - momentum)
                } else {
                    scale
                };
                let rate = batches.choose_rate(params, &stepper, boldest)?;
                (stepper, rate)
            }
        };

        let epochs = self.epochs.unwrap_or((10_000 / batches.steps()).clamp(10, 2000));
        let (mut history, mut stop, mut retries) = (Vec::new(), Stop::BudgetSpent, 0);
        while history.len() < epochs && stop == Stop::BudgetSpent {
            let (epoch, before) =
                (history.len(), is_tuned.then(|| (params.clone(), stepper.clone())));
            let steps = batches.steps();
            let rate_at =
                |step| rate * schedule.factor(epoch as f64 + step as f64 / steps as f64, epochs);
            let value = batches.train(params, &mut stepper, steps, &rate_at)?;
            batches.order.shuffle(&mut random);
            // Noise may lift the objective a little, and for a while.
            let rise = (value - start.value) / start.value.abs().max(f64::MIN_POSITIVE);
            let allowed = if is_tuned || epoch + 1 == epochs { 1.0 } else { 1e9 };
            if rise.is_nan() || rise > allowed {
                let diverged = Error::Diverged { unit: "epoch", iteration: epoch + 1 };
                (*params, stepper) = before.filter(|_| retries < 100).ok_or(diverged)?;
                (rate, retries) = (0.5 * rate, retries + 1);
                continue;
            }
            history.push(value);
            let progress =
                Progress::new(epoch + 1, value).with_fraction((epoch + 1) as f64 / epochs as f64);
            if objective.progress(progress).is_break() {
                stop = Stop::Cancelled;
            }
        }
        Ok(Report::new(stop, history[history.len() - 1], history))
    }
}

/// The rows that have weight, cut into batches.
struct Batches<'a, 'b, M: Differentiable, L, P> {
    objective: &'a Objective<'b, f64, M, L, P>,
    order: Vec<usize>,
    size: usize,
    /// For sparse input, the parameters of each column, and each column's chance to be in a batch.
    lazy: Option<(usize, Vec<f64>)>,
}

impl<'a, 'b, M: Differentiable, L: Loss<f64, M::Target>, P> Batches<'a, 'b, M, L, P> {
    fn new(objective: &'a Objective<'b, f64, M, L, P>, params: &M::Params, most: usize) -> Self {
        let (x, weights) = (objective.data.input(), objective.data.row_weights());
        let order: Vec<usize> = (0..x.rows()).filter(|&row| weights.share(row) > 0.0).collect();
        // Even batches, since a tiny last one would be all noise.
        let size = order.len().div_ceil(order.len().div_ceil(most));
        let chances = |width| {
            let mut counts = vec![0.0; x.columns()];
            let pass = Pass::new(x, 1).from(objective.model.origin(params)).select(Some(&order));
            pass.for_each(|block| block.for_each_entry(|_, j, _| counts[j] += 1.0));
            (
                width,
                counts.into_iter().map(|count| chance_in_batch(count, order.len(), size)).collect(),
            )
        };
        let lazy =
            objective.model.parameters_per_column(params).filter(|_| x.is_sparse()).map(chances);
        Self { objective, order, size, lazy }
    }

    fn steps(&self) -> usize {
        self.order.len().div_ceil(self.size)
    }

    /// Halves the rate for as long as a short run from `params` ends lower for it.
    fn choose_rate(&self, params: &M::Params, stepper: &Stepper, boldest: f64) -> Result<f64> {
        let (mut best, start) = ((f64::INFINITY, boldest), self.objective.value(params)?);
        for rate in (0..60).map(|halvings| boldest * 0.5f64.powi(halvings)) {
            let value = self.train(&mut params.clone(), &mut stepper.clone(), 300, &|step| {
                rate * (1.0 - step as f64 / 300.0)
            })?;
            // Of two rates that do nearly as well, the bolder gets further in a long run.
            if best.0 <= start && value > best.0 - 0.01 * best.0.abs() {
                break;
            }
            best = (value, rate);
        }
        Ok(best.1)
    }

    /// Takes `steps` steps, going round the rows again if need be, and returns the objective.
    fn train(
        &self,
        params: &mut M::Params,
        stepper: &mut Stepper,
        steps: usize,
        rate_at: &dyn Fn(usize) -> f64,
    ) -> Result<f64> {
        let Objective { model, data, penalty, .. } = *self.objective;
        let (length, penalized) = (params.as_ref().len(), model.penalized(params));
        let (origin, weights) = (model.origin(params).cloned(), data.row_weights());
        let (mut sums, mut targets, mut step) = (Sums::new(length), Vec::new(), 0);
        let mut last_seen = vec![usize::MAX; self.lazy.as_ref().map_or(0, |lazy| lazy.1.len())];
        while step < steps {
            let order = &self.order[..self.order.len().min((steps - step) * self.size)];
            let pass = Pass::new(data.input(), 1).from(origin.as_ref()).select(Some(order));
            pass.block_rows(self.size).for_each(|block: &Block| {
                let rows = &order[block.range()];
                let scale = self.order.len() as f64 / rows.len() as f64;
                targets.clear();
                sums.shares.clear();
                for &row in rows {
                    targets.extend_from_slice(data.targets_of(row..row + 1));
                    sums.shares.push(scale * weights.share(row));
                }
                self.objective.add_block(params, (block, &targets), &mut sums, Curvatures::none());

                let (rate, values, gradient) = (rate_at(step), params.as_mut(), &mut sums.gradient);
                match &self.lazy {
                    None => stepper.step(0..penalized, (rate, penalty), values, gradient),
                    // A rare column takes its whole share of the penalty when it does appear.
                    Some((width, chances)) => block.for_each_entry(|_, j, _| {
                        if std::mem::replace(&mut last_seen[j], step) != step {
                            let penalty = Penalty {
                                l1: penalty.l1 / chances[j],
                                l2: penalty.l2 / chances[j],
                            };
                            stepper.step(
                                j * width..(j + 1) * width,
                                (rate, penalty),
                                values,
                                gradient,
                            );
                        }
                    }),
                }
                stepper.step(penalized..length, (rate, Penalty::default()), values, gradient);
                step += 1;
            });
        }
        self.objective.value(params)
    }
}

/// The chance that `size` of `rows` rows, drawn without replacement, hold one of `count` marked ones.
fn chance_in_batch(count: f64, rows: usize, size: usize) -> f64 {
    let (draws, marked) = (size.min(count as usize), count.max(size as f64));
    1.0 - (0..draws).map(|drawn| (1.0 - marked / (rows - drawn) as f64).max(0.0)).product::<f64>()
}
