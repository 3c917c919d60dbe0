//! The rows to train on, and the objective on them.

use super::sightings::Sightings;
use crate::error::Result;
use crate::loss::Loss;
use crate::matrix::{Block, Origin, Pass};
use crate::model::Differentiable;
use crate::optimizer::Objective;
use crate::optimizer::gradient::{Curvatures, Sums};

/// Some rows, cut into batches.
pub(super) struct Batches<'a, 'b, M: Differentiable, L> {
    pub objective: &'a Objective<'b, f64, M, L, ()>,
    pub order: Vec<usize>,
    pub size: usize,
    /// The share of all the weight that these rows have.
    pub share: f64,
    /// For sparse input, the parameters of each column, and its [rarity](Sightings::rarities).
    pub lazy: Option<(usize, Vec<f64>)>,
    /// Whether the objective is too dear to work out after each epoch.
    pub is_dear: bool,
}

/// One thread's buffers.
pub(super) struct Part<T> {
    pub sums: Sums,
    targets: Vec<T>,
}

impl<T> Part<T> {
    pub fn new(parameters: usize) -> Self {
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

    pub fn entries_per_batch(&self) -> usize {
        let x = self.objective.data.input();
        self.size * x.entries().div_ceil(x.rows()).max(1)
    }

    /// How many steps cost as much as reading every parameter.
    pub fn steps_per_reading(&self) -> usize {
        self.objective.data.input().columns() / self.entries_per_batch()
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
    pub fn add(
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
}
