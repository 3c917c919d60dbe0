//! Steps on mini-batches.

use rayon::prelude::*;

use super::lazy;
use super::rules::{Columns, Stepper};
use super::sightings::Sightings;
use crate::error::Result;
use crate::loss::Loss;
use crate::matrix::{Block, Origin, Pass, Reader};
use crate::model::Differentiable;
use crate::optimizer::Objective;
use crate::optimizer::gradient::{Curvatures, Sums};
use crate::prior::Penalty;

/// A batch is shared among threads in parts of at least this many rows and operations.
const PART_ROWS: usize = 64;
const PART_WORK: usize = 1 << 20;
const MOST_PARTS: usize = 16;
const BLOCK_ENTRIES: usize = 1 << 13;
/// The length of the trials that choose a rate.
pub(super) const TRIAL_STEPS: usize = 300;

/// The rate at each step.
type RateAt<'a> = &'a (dyn Fn(usize) -> f64 + Sync);

/// The rows to train on, cut into batches.
pub(super) struct Batches<'a, 'b, M: Differentiable, L> {
    objective: &'a Objective<'b, f64, M, L, ()>,
    pub order: Vec<usize>,
    size: usize,
    /// The share of all the weight that these rows have.
    share: f64,
    /// For sparse input, the parameters of each column, and its [rarity](Sightings::rarities).
    lazy: Option<(usize, Vec<f64>)>,
    /// Whether the objective is too dear to work out after each epoch.
    is_dear: bool,
}

/// One thread's buffers.
struct Part<T> {
    sums: Sums,
    targets: Vec<T>,
}

impl<T> Part<T> {
    fn new(parameters: usize) -> Self {
        Self { sums: Sums::rough(parameters), targets: Vec::new() }
    }
}

impl<'a, 'b, M: Differentiable, L: Loss<f64, M::Target>> Batches<'a, 'b, M, L> {
    pub fn new(
        objective: &'a Objective<'b, f64, M, L, ()>,
        params: &M::Params,
        (order, most): (Vec<usize>, usize),
        sightings: &mut Sightings,
    ) -> Self {
        let (x, weights) = (objective.data.input(), objective.data.row_weights());
        // Even batches, since a tiny last one would be all noise.
        let size = order.len().div_ceil(order.len().div_ceil(most));
        let rarities = |width| {
            let pass = Pass::new(x, 1).from(objective.model.origin(params));
            sightings
                .add(pass.select(Some(&order[..]).filter(|own| own.len() < x.rows())), x.columns());
            (width, sightings.rarities(size))
        };
        let lazy =
            objective.model.parameters_per_column(params).filter(|_| x.is_sparse()).map(rarities);
        let (share, is_dear) = (
            order.iter().map(|&row| weights.share(row)).sum(),
            objective.model.adam_rate().is_some(),
        );
        Self { objective, order, size, share, lazy, is_dear }
    }

    pub fn steps(&self) -> usize {
        self.order.len().div_ceil(self.size)
    }

    /// Multiplies the loss of every step, for rows that are heavier or lighter than the usual.
    pub fn weigh(&mut self, factor: f64) {
        self.share /= factor;
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// How many steps cost as much as reading every parameter.
    pub fn steps_per_reading(&self) -> usize {
        let x = self.objective.data.input();
        x.columns() / (self.size * x.entries() / x.rows()).max(1)
    }

    /// The objective on the rows to train on.
    pub fn whole_value(&self, params: &M::Params) -> Result<f64> {
        self.value_of_first(params, self.order.len())
    }

    /// The same, or if that is dear an estimate from some of them.
    pub fn value(&self, params: &M::Params) -> Result<f64> {
        self.value_of_first(
            params,
            if self.is_dear { self.order.len().min(2048) } else { self.order.len() },
        )
    }

    /// An estimate from a few of them.
    pub fn rough_value(&self, params: &M::Params) -> Result<f64> {
        self.value_of_first(params, self.order.len().min(256))
    }

    fn value_of_first(&self, params: &M::Params, rows: usize) -> Result<f64> {
        let (Objective { model, data, .. }, x) = (self.objective, self.objective.data.input());
        match !self.is_dear && rows == x.rows() {
            // Only the steps need centred columns, and without them rows are read in place.
            true if model.origin(params).is_some() && x.entries() > 64 * x.columns().max(256) => {
                let mut restated = params.clone();
                model.recenter(&mut restated, data, Origin::ITERATIVE_REACH);
                self.objective.value(&restated)
            }
            true => self.objective.value(params),
            false => {
                Ok(self.loss_on(params, &self.order[..rows])?
                    + self.objective.penalty_value(params))
            }
        }
    }

    /// The weighted mean loss of some rows.
    pub fn loss_on(&self, params: &M::Params, rows: &[usize]) -> Result<f64> {
        let (data, origin) = (self.objective.data, self.objective.model.origin(params));
        let scale = rows.iter().map(|&row| data.row_weights().share(row)).sum::<f64>().recip();
        let visit = |part: &mut Part<M::Target>, block: &Block| {
            self.add(params, (block, &rows[block.range()]), scale, part)
        };
        let pass = Pass::new(data.input(), 1).from(origin).select(Some(rows)).block_rows(256);
        let pass = pass.work_per_entry(1 + params.as_ref().len() / (4 * data.input().columns()));
        let loss = pass
            .fold(|| Part::new(0), visit, |all, other| all.sums.loss += other.sums.loss)
            .sums
            .loss;
        if loss.is_finite() { Ok(loss) } else { data.input().check_finite().map(|()| loss) }
    }

    /// Adds the loss and gradient of a block of these `rows`, each at its share times `scale`.
    fn add(
        &self,
        params: &M::Params,
        (block, rows): (&Block, &[usize]),
        scale: f64,
        Part { sums, targets }: &mut Part<M::Target>,
    ) {
        let data = self.objective.data;
        targets.clear();
        sums.shares.clear();
        for &row in rows {
            targets.extend_from_slice(data.targets_of(row..row + 1));
            sums.shares.push(scale * data.row_weights().share(row));
        }
        self.objective.add_block(params, (block, targets), sums, Curvatures::none());
    }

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

        let (count, block_rows) = self.cuts(length);
        let mut parts = Vec::from_iter((0..count).map(|_| Part::new(length)));
        if self.lazy.is_some() {
            let entries = self.size * x.entries() / x.rows();
            lazy::for_each_batch(pass, (&batches, entries), &mut |block, rows, columns| {
                self.add(params, (block, rows), scale(rows), &mut parts[0]);
                take_step(params, &mut parts, columns);
            });
        } else {
            let mut readers = Vec::from_iter((0..count).map(|_| Reader::default()));
            let mut take_all = || {
                for rows in &batches {
                    let (start, scale) = (&*params, scale(rows));
                    let add =
                        |((part, reader), own): ((&mut Part<_>, &mut Reader<_>), &[usize])| {
                            for own in own.chunks(block_rows) {
                                self.add(
                                    start,
                                    (&pass.select(Some(own)).whole(reader), own),
                                    scale,
                                    part,
                                );
                            }
                        };
                    match count {
                        1 => add(((&mut parts[0], &mut readers[0]), rows)),
                        _ => (parts.par_iter_mut().zip(&mut readers))
                            .zip(rows.par_chunks(rows.len().div_ceil(count)))
                            .for_each(add),
                    }
                    take_step(params, &mut parts, &[]);
                }
            };
            // From inside the pool, a step does not wait for sleeping threads.
            if count == 1 { take_all() } else { rayon::scope(|_| take_all()) }
        }
        parts.iter().map(|part| part.sums.loss).sum::<f64>() / steps as f64
    }

    /// The parts in which threads share a batch, and the rows that each takes at a time.
    fn cuts(&self, parameters: usize) -> (usize, usize) {
        let x = self.objective.data.input();
        // With one score to a row the time goes on reading it, and it should then stay in cache.
        let (work, part_rows, block_rows) = match parameters < 2 * x.columns() && !x.is_sparse() {
            true => (32 * parameters, 12, (BLOCK_ENTRIES / x.columns()).max(1).next_multiple_of(4)),
            false => (parameters, PART_ROWS, self.size),
        };
        let most = if self.lazy.is_some() { 1 } else { MOST_PARTS };
        let parts = (self.size / part_rows).min(self.size * work / PART_WORK).clamp(1, most);
        (1 << parts.ilog2(), block_rows)
    }

    /// Whether trials of this many `steps` are worth waking a thread for.
    pub fn is_long(&self, steps: usize) -> bool {
        let x = self.objective.data.input();
        steps * self.size * x.entries() / x.rows() >= 1 << 18
    }
}
