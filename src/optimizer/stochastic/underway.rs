//! Steps on rows that come batch by batch, with no end in sight.
//!
//! The rate cannot fall to zero on time, so it falls as 1/√t and the result is an average of the
//! steps, the later ones counting most (Shamir and Zhang, 2013).

use std::borrow::Cow;
use std::sync::Arc;

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use super::Schedule;
use super::batches::Batches;
use super::epochs::{Plan, Rate, is_too_high};
use super::rules::{Rule, Stepper};
use super::sightings::Sightings;
use super::steps::TRIAL_STEPS;
use crate::error::{Error, Result};
use crate::kernel;
use crate::loss::Loss;
use crate::matrix::Moments;
use crate::model::Differentiable;
use crate::optimizer::landscape::{Flattened, Point};
use crate::optimizer::{Objective, share_of_latest};

/// What [`Sgd`](super::Sgd) and [`Adam`](super::Adam) keep between batches.
#[derive(Clone)]
pub struct Underway<Params> {
    params: Params,
    pub(super) average: Params,
    stepper: Stepper,
    sightings: Arc<Sightings>,
    rate: f64,
    first_value: f64,
    random: Xoshiro256PlusPlus,
    batches: usize,
    /// In steps of full size.
    progress: f64,
    /// The rows so far, and their weight.
    seen: (f64, f64),
}

impl Plan {
    pub fn begin<M: Differentiable, L: Loss<f64, M::Target>>(
        &self,
        rule: Rule,
        objective: &Objective<f64, M, L, ()>,
        mut params: M::Params,
    ) -> Result<(Underway<M::Params>, f64)> {
        self.validate(rule)?;
        let needs_an_end = matches!(self.schedule, Some(Schedule::Linear | Schedule::Cosine));
        if needs_an_end || self.early_stopping.is_some() {
            let what = if needs_an_end { "a schedule that ends at zero" } else { "early stopping" };
            return Err(Error::Undefined { what, when: "the rows come by `partial_fit`" });
        }
        if self.is_tuned() {
            objective.model.recenter(&mut params, objective.data, 0.0);
            settle_intercepts(objective, &mut params)?;
        }
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let order = objective.data.shuffled_rows(&mut random);
        let mut sightings = Sightings::default();
        let batches = Batches::new(objective, &params, (order, self.batch_size), &mut sightings);
        let (first_value, stepper, rate) =
            self.first_step(rule, (objective, &batches), &mut params)?;
        let average = params.clone();
        let mut state = Underway {
            params,
            average,
            stepper,
            sightings: sightings.into(),
            rate: 0.0,
            first_value,
            random,
            batches: 0,
            progress: 0.0,
            seen: (batches.order.len() as f64, objective.data.total_weight()),
        };
        let rate = match (rule, rate) {
            // The bias of Adam's average grows as the rate squared, and shows only in a long run.
            (Rule::Adam(_), Rate::AtMost(boldest)) => Rate::AtMost(boldest / 8.0),
            (_, rate) => rate,
        };
        state.rate = rate.choose(first_value, batches.is_long(TRIAL_STEPS), &|rate| {
            let mut tried = Underway { rate, ..state.clone() };
            self.advance(&mut tried, &batches, TRIAL_STEPS, 1.0);
            // The average would hide noise that still biases it.
            batches.value(&tried.params)
        })?;
        // A few rows are worth going over again, until the start has been left behind.
        let steps = batches.steps().max(if self.is_tuned() { TRIAL_STEPS } else { 0 });
        let (mut state, value) = self.take_steps(&state, (objective, &batches), steps)?;
        // But they count once.
        state.progress *= batches.steps() as f64 / steps as f64;
        Ok((state, value))
    }

    pub fn absorb<M: Differentiable, L: Loss<f64, M::Target>>(
        &self,
        objective: &Objective<f64, M, L, ()>,
        start: &Underway<M::Params>,
    ) -> Result<(Underway<M::Params>, f64)> {
        let (mut random, mut sightings) =
            (start.random.clone(), Sightings::clone(&start.sightings));
        let order = objective.data.shuffled_rows(&mut random);
        let (rows, weight) = (order.len() as f64, objective.data.total_weight());
        let seen = (start.seen.0 + rows, start.seen.1 + weight);
        let mut batches =
            Batches::new(objective, &start.params, (order, self.batch_size), &mut sightings);
        batches.weigh(weight / rows / (seen.1 / seen.0));
        let (state, value) = self.take_steps(start, (objective, &batches), batches.steps())?;
        Ok((Underway { sightings: sightings.into(), random, seen, ..state }, value))
    }

    fn take_steps<M: Differentiable, L: Loss<f64, M::Target>>(
        &self,
        start: &Underway<M::Params>,
        (objective, batches): (&Objective<f64, M, L, ()>, &Batches<M, L>),
        steps: usize,
    ) -> Result<(Underway<M::Params>, f64)> {
        let (is_tuned, mut start) = (self.is_tuned(), Cow::Borrowed(start));
        for attempt in 0..if is_tuned { 60 } else { 1 } {
            let mut state = Underway::clone(&start);
            let on_the_way =
                self.advance(&mut state, batches, steps, 0.5_f64.powi((attempt - 1).max(0)));
            let is_usual = |value| !is_too_high(value, start.first_value, is_tuned);
            // These rows may simply be harder than the first were.
            let is_no_worse = || {
                let [before, after] = [&*start, &state].map(|own| batches.whole_value(&own.params));
                before.and_then(|before| {
                    Ok(!is_too_high(after?, before.max(start.first_value), is_tuned))
                })
            };
            if (is_usual(on_the_way) && is_usual(batches.rough_value(&state.params)?))
                || is_no_worse()?
            {
                let value = batches.value(&state.average)?;
                return Ok((state, value));
            }
            if attempt == 0 {
                start.to_mut().follow_scales(objective);
            }
        }
        Err(Error::Diverged { unit: "batch", iteration: start.batches + 1 })
    }

    /// Returns the mean loss on the way.
    fn advance<M: Differentiable, L: Loss<f64, M::Target>>(
        &self,
        state: &mut Underway<M::Params>,
        batches: &Batches<M, L>,
        steps: usize,
        caution: f64,
    ) -> f64 {
        let Underway { params, average, stepper, rate, batches: done, progress, .. } = state;
        let (start, fullness) = (*progress, batches.size as f64 / self.batch_size as f64);
        let rate =
            *rate * caution * if self.is_tuned() { stepper.share_of_rate(fullness) } else { 1.0 };
        let rate_at = |step: usize| match self.schedule {
            Some(schedule) => rate * schedule.factor(*done as f64 + step as f64 / steps as f64, 1),
            None if !self.is_tuned() => rate,
            None => rate / (1.0 + (start + step as f64 * fullness) / TRIAL_STEPS as f64).sqrt(),
        };
        // Averaging reads every parameter, which a step on sparse rows does not.
        let stride = batches.steps_per_reading().max(4);
        let mut follow = |step: usize, values: &[f64]| {
            if (step + 1).is_multiple_of(stride) || step + 1 == steps {
                let before = std::mem::replace(progress, start + (step + 1) as f64 * fullness);
                let share = if self.is_tuned() { share_of_latest(before, *progress) } else { 1.0 };
                kernel::combine(values, average.as_mut(), |new, old| {
                    *old = (1.0 - share) * *old + share * new
                });
            }
        };
        let loss = batches.advance(params, stepper, (steps, &rate_at), &mut follow);
        *done += 1;
        loss
    }
}

/// Steps on the intercepts alone, for as long as that halves the objective. A target far from zero
/// would otherwise set the scale of every step, and its trace would stay in the average.
fn settle_intercepts<M: Differentiable, L: Loss<f64, M::Target>>(
    objective: &Objective<f64, M, L, ()>,
    params: &mut M::Params,
) -> Result<()> {
    let (first, mut point) =
        (objective.model.penalized(params), Point::new(params.as_ref().to_vec()));
    // A network starts at its best constants.
    for _ in (0..50).filter(|_| objective.model.adam_rate().is_none()) {
        let mut moved = params.clone();
        let curvatures = Flattened::new(objective, &mut moved)
            .units(&mut point, false)?
            .curvatures(point.at.len());
        (first..point.at.len()).for_each(|at| point.at[at] -= point.gradient[at] / curvatures[at]);
        moved.as_mut().copy_from_slice(&point.at);
        match objective.value(&moved)? < 0.5 * point.value {
            true => *params = moved,
            false => break,
        }
    }
    Ok(())
}

impl<Params: AsRef<[f64]>> Underway<Params> {
    /// Shortens the steps on columns that are much larger in this batch than they were at first.
    fn follow_scales<M, L>(&mut self, objective: &Objective<f64, M, L, ()>)
    where
        M: Differentiable<Params = Params>,
    {
        let (model, data) = (objective.model, objective.data);
        if let Some(width) = model.parameters_per_column(&self.params) {
            let means =
                Moments::around(data.input(), model.origin(&self.params), data.row_weights());
            let squares = &means[data.input().columns()..];
            self.stepper.follow_columns(squares, width, model.penalized(&self.params));
        }
    }
}
