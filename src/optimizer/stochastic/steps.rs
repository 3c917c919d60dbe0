//! Steps on mini-batches.

use rayon::prelude::*;

use super::batches::{Batches, Part};
use super::lazy;
use super::rules::{Columns, Stepper};
use crate::error::Result;
use crate::loss::Loss;
use crate::matrix::{Pass, Reader};
use crate::model::Differentiable;
use crate::optimizer::Objective;
use crate::prior::Penalty;

/// A batch is shared among threads in parts of at least this many rows and operations.
const PART_ROWS: usize = 64;
const PART_WORK: usize = 1 << 20;
const MOST_PARTS: usize = 16;
/// The entries that stay in cache from the forward pass to the backward one.
const BLOCK_ENTRIES: usize = 1 << 13;
/// The length of the trials that choose a rate.
pub(super) const TRIAL_STEPS: usize = 300;

/// The rate at each step.
type RateAt<'a> = &'a (dyn Fn(usize) -> f64 + Sync);

impl<M: Differentiable, L: Loss<f64, M::Target>> Batches<'_, '_, M, L> {
    /// The objective after a short run from `params`, at a `rate` that falls to zero.
    pub fn trial(
        &self,
        params: &M::Params,
        stepper: &Stepper,
        (steps, rate): (usize, f64),
    ) -> Result<f64> {
        let (mut tried, rate_at) =
            (params.clone(), |step| rate * (1.0 - step as f64 / steps as f64));
        self.advance(&mut tried, &mut stepper.clone(), (steps, &rate_at), &mut |_, _| ());
        self.value(&tried)
    }

    /// Takes a step on each batch. It returns the objective after that; or, if that is dear and
    /// this is not the last epoch, its mean on the way.
    pub fn epoch(
        &self,
        params: &mut M::Params,
        stepper: &mut Stepper,
        rate_at: RateAt,
        is_last: bool,
    ) -> Result<f64> {
        let on_the_way = self.advance(params, stepper, (self.steps(), rate_at), &mut |_, _| ());
        match self.is_dear && !is_last {
            true => Ok(on_the_way + self.objective.penalty_value(params)),
            false => self.whole_value(params),
        }
    }

    /// Takes `steps` steps, going round the rows again if need be, and returns their mean loss. It
    /// shows `follow` the parameters after each.
    pub fn advance(
        &self,
        params: &mut M::Params,
        stepper: &mut Stepper,
        (steps, rate_at): (usize, RateAt),
        follow: &mut (dyn FnMut(usize, &[f64]) + Send),
    ) -> f64 {
        let Objective { model, data, penalty, .. } = *self.objective;
        let (x, origin) = (data.input(), model.origin(params).cloned());
        let (length, penalized) = (params.as_ref().len(), model.penalized(params));
        let pass = Pass::new(x, 1).from(origin.as_ref());
        let batches = Vec::from_iter(self.order.chunks(self.size).cycle().take(steps));
        let scale = |rows: &[usize]| self.order.len() as f64 / (rows.len() as f64 * self.share);
        let mut step = 0;
        let mut take_step = |params: &mut M::Params, parts: &mut [Part<_>], columns: &[usize]| {
            let mut gradients = parts.iter_mut().map(|part| &mut part.sums.gradient[..]);
            let (gradient, rate) = (gradients.next().expect("there is a part"), rate_at(step));
            let others = &mut Vec::from_iter(gradients)[..];
            let lazy = self.lazy.as_ref().map_or(0, |(width, rarities)| {
                let columns = Columns { used: columns, width: *width, rarities };
                stepper.step_columns(columns, (rate, penalty), (params.as_mut(), gradient));
                width * rarities.len()
            });
            let sets =
                [((0, lazy..penalized), penalty), ((1, penalized..length), Penalty::default())];
            for (set, penalty) in sets {
                stepper.step(set, (rate, penalty), params.as_mut(), (gradient, others));
            }
            follow(step, params.as_ref());
            step += 1;
        };

        let count = self.parts(length);
        let mut parts = Vec::from_iter((0..count).map(|_| Part::new(length)));
        if self.lazy.is_some() {
            let entries = self.entries_per_batch();
            lazy::for_each_batch(pass, (&batches, entries), &mut |block, rows, columns| {
                self.add(params, (block, rows), scale(rows), &mut parts[0]);
                take_step(params, &mut parts, columns);
            });
        } else {
            let mut readers = Vec::from_iter((0..count).map(|_| Reader::default()));
            let mut take_all = || {
                for rows in &batches {
                    self.add_in_parts(
                        params,
                        (pass, rows, scale(rows)),
                        (&mut parts, &mut readers),
                    );
                    take_step(params, &mut parts, &[]);
                }
            };
            // From inside the pool, a step does not wait for sleeping threads.
            if count == 1 { take_all() } else { rayon::scope(|_| take_all()) }
        }
        parts.iter().map(|part| part.sums.loss).sum::<f64>() / steps as f64
    }

    /// Adds the gradient of a batch of `rows`, of which each of `parts` takes a share.
    fn add_in_parts(
        &self,
        params: &M::Params,
        (pass, rows, scale): (Pass, &[usize], f64),
        (parts, readers): (&mut [Part<M::Target>], &mut [Reader<f64>]),
    ) {
        let block_rows = match self.is_light(params.as_ref().len()) {
            true => (BLOCK_ENTRIES / pass.columns()).max(1).next_multiple_of(4),
            false => rows.len(),
        };
        let add = |part: &mut Part<_>, reader: &mut Reader<_>, share: &[usize]| {
            for rows in share.chunks(block_rows) {
                self.add(params, (&pass.select(Some(rows)).whole(reader), rows), scale, part);
            }
        };
        if let [part] = parts {
            return add(part, &mut readers[0], rows);
        }
        let shares = rows.par_chunks(rows.len().div_ceil(parts.len()));
        (parts, readers, shares).into_par_iter().for_each(|(a, b, share)| add(a, b, share));
    }

    /// Whether rows are dense and have one score, so that the time goes on reading them.
    fn is_light(&self, parameters: usize) -> bool {
        let x = self.objective.data.input();
        parameters < 2 * x.columns() && !x.is_sparse()
    }

    /// The parts in which threads share a batch.
    fn parts(&self, parameters: usize) -> usize {
        let (work, rows) =
            if self.is_light(parameters) { (32 * parameters, 12) } else { (parameters, PART_ROWS) };
        let most = if self.lazy.is_some() { 1 } else { MOST_PARTS };
        1 << (self.size / rows).min(self.size * work / PART_WORK).clamp(1, most).ilog2()
    }

    /// Whether trials of this many `steps` are worth waking a thread for.
    pub fn is_long(&self, steps: usize) -> bool {
        steps * self.entries_per_batch() >= 1 << 18
    }
}
