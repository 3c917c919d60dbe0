//! k-means on a few random rows at a time (Sculley, 2010).

use std::ops::ControlFlow;

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use super::centers::{Centers, Centroids};
use super::lloyd::{Change, Totals};
use super::seeding;
use crate::error::{Result, require_count};
use crate::loss::Squared;
use crate::matrix::Data;
use crate::optimizer::{Objective, Optimizer, Progress, Report, Stop};
use crate::prior::NoPrior;

/// An optimizer of [`KMeans`](super::KMeans) for very many rows. Each centre is the running mean of
/// the rows that it has won, batch after batch; a last round of [`Lloyd`](super::Lloyd)'s ends it.
///
/// It starts from a sample, and ends a per cent or two above `Lloyd`'s inertia.
///
/// ```
/// use tercet::{kmeans::MiniBatch, ndarray::Array2, prelude::*};
///
/// let x = Array2::from_shape_fn((5000, 1), |(i, _)| (i % 2 * 100 + i % 3) as f64);
/// assert!(KMeans::new(2).optimizer(MiniBatch::new()).fit(&x)?.inertia() < 5000.0);
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct MiniBatch {
    batch_size: usize,
    steps: usize,
}

impl Default for MiniBatch {
    fn default() -> Self {
        Self::new()
    }
}

impl MiniBatch {
    /// 200 steps on batches of 1,024 rows.
    pub fn new() -> Self {
        Self { batch_size: 1024, steps: 200 }
    }

    /// The rows in a step.
    pub fn batch_size(self, batch_size: usize) -> Self {
        Self { batch_size, ..self }
    }

    /// The number of steps.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    fn run(
        &self,
        (model, data): (&Centroids, &Data),
        centers: &mut Centers,
        callback: &dyn Fn(Progress) -> ControlFlow<()>,
    ) -> Result<Report> {
        require_count("batch_size", self.batch_size)?;
        require_count("steps", self.steps)?;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(model.seed);
        let order = data.shuffled_rows(&mut random);
        if model.initial.is_none() {
            let sample = &order[..order.len().min(model.sample_size())];
            centers.offsets =
                seeding::choose(centers, data, (model.clusters, Some(sample)), &mut random);
        }
        let lloyd = |rounds| super::Lloyd { rounds, ..super::Lloyd::new() };
        if order.len() <= self.batch_size {
            // Each batch would be all the rows.
            return lloyd(self.steps).descend(data, centers, callback);
        }
        let (mut totals, mut history, mut stop) =
            (Totals::new(centers.offsets.dim()), Vec::new(), Stop::BudgetSpent);
        let mut share = 0.0;
        for rows in order.chunks(self.batch_size).cycle().take(self.steps) {
            // Rows that were won long ago, by centres that have since moved, count for less and less.
            totals.fade(0.9);
            share =
                0.9 * share + rows.iter().map(|&row| data.row_weights().share(row)).sum::<f64>();
            centers.absorb(data, rows, &mut totals)?;
            history.push(totals.objective() / share);
            let progress = Progress::new(history.len(), history[history.len() - 1]);
            if callback(progress.with_fraction(history.len() as f64 / self.steps as f64)).is_break()
            {
                stop = Stop::Cancelled;
                break;
            }
        }
        let last = lloyd(1).descend(data, centers, &|_| ControlFlow::Continue(()))?;
        Ok(Report::new(stop, last.objective, history))
    }
}

impl Centers {
    /// Adds each of `rows` to the totals of its nearest centre, and moves those to their means.
    pub(super) fn absorb(
        &mut self,
        data: &Data,
        rows: &[usize],
        totals: &mut Totals,
    ) -> Result<()> {
        let nearest = self.nearest(data.input(), Some(rows))?;
        totals.apply(
            data,
            self,
            &Vec::from_iter(rows.iter().zip(nearest).map(|(&row, nearest)| Change {
                row,
                from: None,
                to: nearest.center,
            })),
        );
        totals.place(&mut self.offsets);
        Ok(())
    }
}

impl<P: NoPrior> Optimizer<f64, Centroids, Squared, P> for MiniBatch {
    fn minimize(
        &self,
        objective: &Objective<f64, Centroids, Squared, P>,
        centers: &mut Centers,
    ) -> Result<Report> {
        self.run((objective.model, objective.data), centers, &|progress| {
            objective.progress(progress)
        })
    }
}
