//! k-means on rows that come batch by batch: each centre is a running mean (MacQueen, 1967).

use super::lloyd::Totals;
use super::{Centers, Centroids, Lloyd};
use crate::error::Result;
use crate::loss::Squared;
use crate::matrix::Data;
use crate::optimizer::{Incremental, Objective, share_of_latest};
use crate::prior::NoPrior;

/// What [`Lloyd`] keeps between batches.
#[derive(Clone)]
pub struct RunningMeans {
    centers: Centers,
    /// In shares of the latest batch's weight.
    totals: Totals,
    latest_weight: f64,
    weight: f64,
}

impl RunningMeans {
    fn absorb(mut self, data: &Data) -> Result<(Self, f64)> {
        let (before, own) = (self.weight, data.total_weight());
        let rows = data.counted_rows();
        // Rows that were won long ago, by centres that have since moved, count for less.
        let kept = (1.0 - share_of_latest(before, before + own)).cbrt();
        self.totals.fade(kept * self.latest_weight / own);
        // The centres move several times in a long batch.
        let mut value = 0.0;
        for rows in rows.chunks((before as usize / 8).max(1 << 14)) {
            let old = self.totals.objective();
            self.centers.absorb(data, rows, &mut self.totals)?;
            value += self.totals.objective() - old;
        }
        (self.latest_weight, self.weight) = (own, before + own);
        Ok((self, value.max(0.0)))
    }
}

impl<P: NoPrior> Incremental<Centroids, Squared, P> for Lloyd {
    type State = RunningMeans;

    fn first_rows(&self, model: &Centroids) -> usize {
        model.sample_size()
    }

    fn begin(
        &self,
        objective: &Objective<f64, Centroids, Squared, P>,
        mut centers: Centers,
    ) -> Result<(RunningMeans, f64)> {
        let Objective { model, data, .. } = *objective;
        // A start needs no polish, if more rows are to come.
        let (rounds, sample) = match data.input().rows() >= model.sample_size() {
            true => (self.rounds.min(5), Some((model.sample_size() / 3).max(3000))),
            false => (self.rounds, None),
        };
        let callback = |progress| objective.progress(progress);
        Self { rounds, ..*self }.run((model, data), sample, &mut centers, &callback)?;
        let totals = Totals::new(centers.offsets.dim());
        RunningMeans { centers, totals, latest_weight: 0.0, weight: 0.0 }.absorb(objective.data)
    }

    fn absorb(
        &self,
        objective: &Objective<f64, Centroids, Squared, P>,
        state: &RunningMeans,
    ) -> Result<(RunningMeans, f64)> {
        state.clone().absorb(objective.data)
    }

    fn result(&self, state: &RunningMeans) -> Centers {
        state.centers.clone()
    }
}
