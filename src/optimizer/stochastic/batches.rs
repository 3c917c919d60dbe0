//! Steps on mini-batches.

use rayon::prelude::*;

use super::rules::Stepper;
use super::sightings::Sightings;
use crate::error::Result;
use crate::loss::Loss;
use crate::matrix::{Block, Matrix, Origin, Pass};
use crate::model::Differentiable;
use crate::optimizer::Objective;
use crate::optimizer::gradient::{Curvatures, Sums};
use crate::prior::Penalty;

/// A batch is shared among threads in parts of at least this many rows and operations.
const PART_ROWS: usize = 64;
const PART_WORK: usize = 1 << 20;
const MOST_PARTS: usize = 16;
/// The length of the trials that choose a rate.
pub(super) const TRIAL_STEPS: usize = 300;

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
        match !self.is_dear && rows == self.objective.data.input().rows() {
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
        rate_at: &dyn Fn(usize) -> f64,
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
        (steps, rate_at): (usize, &dyn Fn(usize) -> f64),
        follow: &mut dyn FnMut(usize, &[f64]),
    ) -> f64 {
        let Objective { model, data, penalty, .. } = *self.objective;
        let (length, penalized, origin) =
            (params.as_ref().len(), model.penalized(params), model.origin(params).cloned());
        let count = if self.lazy.is_some() {
            1
        } else {
            (self.size / PART_ROWS).min(self.size * length / PART_WORK).clamp(1, MOST_PARTS)
        };
        let mut parts: Vec<_> =
            (0..1 << count.ilog2()).map(|_| (Part::new(length), Default::default())).collect();
        let mut last_seen = vec![usize::MAX; self.lazy.as_ref().map_or(0, |lazy| lazy.1.len())];
        let (mut seen, mut stretches) = (Vec::new(), Vec::new());
        for (step, rows) in self.order.chunks(self.size).cycle().take(steps).enumerate() {
            let scale = self.order.len() as f64 / (rows.len() as f64 * self.share);
            let pass = |rows| Self::pass(data.input(), origin.as_ref(), rows);
            if let [(part, reader)] = &mut parts[..] {
                let block = pass(rows).whole(reader);
                self.add(params, (&block, rows), scale, part);
                seen.clear();
                if self.lazy.is_some() {
                    let mut count = 0;
                    seen.resize(block.stored().len(), 0);
                    block.for_each_entry(|_, j, _| {
                        seen[count] = j;
                        count += usize::from(std::mem::replace(&mut last_seen[j], step) != step);
                    });
                    seen.truncate(count);
                }
            } else {
                let (shares, params) =
                    (rows.par_chunks(rows.len().div_ceil(parts.len())), &*params);
                parts.par_iter_mut().zip(shares).for_each(|((part, reader), rows)| {
                    self.add(params, (&pass(rows).whole(reader), rows), scale, part)
                });
            }

            let mut gradients: Vec<_> =
                parts.iter_mut().map(|(part, _)| &mut part.sums.gradient[..]).collect();
            let (gradient, others) = gradients.split_first_mut().expect("there is a part");
            let rate = rate_at(step);
            let lazy = self.lazy.as_ref().map_or(0, |(width, rarities)| {
                // A rare column takes its whole share of the penalty when it does appear.
                let stretch = |&j: &usize| {
                    let own =
                        Penalty { l1: penalty.l1 * rarities[j], l2: penalty.l2 * rarities[j] };
                    stepper.stretch((2 + j, j * width..(j + 1) * width), own)
                };
                stretches.clear();
                stretches.extend(seen.iter().map(stretch));
                stepper.step_each(&stretches, rate, (params.as_mut(), gradient));
                width * rarities.len()
            });
            let mut take = |set, penalty| {
                stepper.step(set, (rate, penalty), params.as_mut(), (gradient, others))
            };
            take((0, lazy..penalized), penalty);
            take((1, penalized..length), Penalty::default());
            follow(step, params.as_ref());
        }
        parts.iter().map(|(part, _)| part.sums.loss).sum::<f64>() / steps as f64
    }

    fn pass<'c>(x: &'c Matrix<'c>, origin: Option<&'c Origin>, rows: &'c [usize]) -> Pass<'c> {
        Pass::new(x, 1).from(origin).select(Some(rows))
    }
}
