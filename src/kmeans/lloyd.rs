//! Lloyd's rounds, with Hamerly's bounds (2010).

use std::ops::ControlFlow;

use ndarray::{Array1, Array2, Axis, aview1};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::prelude::*;

use super::centers::{Centers, Centroids, Nearest};
use super::seeding;
use crate::error::{Error, Result, require_count, require_non_negative};
use crate::kernel;
use crate::loss::Squared;
use crate::matrix::{Block, Data};
use crate::optimizer::{Objective, Optimizer, Progress, Report, Stop};
use crate::prior::NoPrior;

/// The optimizer of [`KMeans`](super::KMeans). Each round moves every centre to the mean of its rows,
/// and then gives every row to its nearest centre.
///
/// Bounds on the distances let it pass over rows that cannot have changed cluster, which changes no
/// result. An empty cluster takes the row that is farthest from its own centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lloyd {
    pub(super) rounds: usize,
    pub(super) tolerance: f64,
    pub(super) starts: usize,
}

impl Lloyd {
    pub(super) fn new() -> Self {
        Self { rounds: 300, tolerance: 1e-4, starts: 1 }
    }

    /// Each start is chosen among a `sample` of that many rows, or among all.
    pub(super) fn run(
        &self,
        (model, data): (&Centroids, &Data),
        sample: Option<usize>,
        centers: &mut Centers,
        callback: &dyn Fn(Progress) -> ControlFlow<()>,
    ) -> Result<Report> {
        require_count("max_iterations", self.rounds)?;
        require_count("restarts", self.starts)?;
        require_non_negative("tolerance", self.tolerance)?;
        if model.initial.is_some() {
            return self.descend(data, centers, callback);
        }
        let mut random = Xoshiro256PlusPlus::seed_from_u64(model.seed);
        let mut best: Option<(Report, Array2<f64>)> = None;
        for _ in 0..self.starts {
            let rows = sample.map(|count| {
                let mut rows = data.shuffled_rows(&mut random);
                rows.truncate(count);
                rows
            });
            centers.offsets =
                seeding::choose(centers, data, (model.clusters, rows.as_deref()), &mut random);
            let report = self.descend(data, centers, callback)?;
            let stop = report.stop;
            if best
                .as_ref()
                .is_none_or(|(best, _)| report.objective < (1.0 - 1e-12) * best.objective)
            {
                best = Some((report, centers.offsets.clone()));
            }
            if stop == Stop::Cancelled {
                best.iter_mut().for_each(|(report, _)| report.stop = stop);
                break;
            }
        }
        let (report, offsets) = best.expect("there was a start");
        centers.offsets = offsets;
        Ok(report)
    }

    pub(super) fn descend(
        &self,
        data: &Data,
        centers: &mut Centers,
        callback: &dyn Fn(Progress) -> ControlFlow<()>,
    ) -> Result<Report> {
        let mut nearest = centers.nearest(data.input(), None)?;
        let (mut totals, mut history) = (Totals::of(data, centers, &nearest), Vec::new());
        let stop = loop {
            totals.fill_empty_clusters(data, centers, &mut nearest)?;
            let mut means = centers.offsets.clone();
            totals.place(&mut means);
            let moves = (&means - &centers.offsets).pow2().sum_axis(Axis(1));
            centers.offsets = means;
            history.push(totals.objective());
            let changes = reassign(data, centers, &moves.sqrt(), &mut nearest)?;
            totals.apply(data, centers, &changes);
            if totals.is_stale() {
                totals = Totals::of(data, centers, &nearest);
            }
            let progress = Progress::new(history.len(), history[history.len() - 1]);
            if callback(progress.with_fraction(history.len() as f64 / self.rounds as f64))
                .is_break()
            {
                break Stop::Cancelled;
            }
            if changes.is_empty()
                || (moves.sum() <= self.tolerance * centers.variance && !totals.counts.contains(&0))
            {
                break Stop::Converged;
            }
            if history.len() == self.rounds {
                break Stop::BudgetSpent;
            }
        };
        Ok(Report::new(stop, centers.objective(data, &nearest), history))
    }
}

impl<P: NoPrior> Optimizer<f64, Centroids, Squared, P> for Lloyd {
    fn minimize(
        &self,
        objective: &Objective<f64, Centroids, Squared, P>,
        centers: &mut Centers,
    ) -> Result<Report> {
        self.run((objective.model, objective.data), None, centers, &|progress| {
            objective.progress(progress)
        })
    }
}

/// A row that goes from one cluster, if any, to another.
pub(super) struct Change {
    pub row: usize,
    pub from: Option<u32>,
    pub to: u32,
}

/// Loosens each row's bounds by how far the centres moved, and measures those left in doubt.
fn reassign(
    data: &Data,
    centers: &Centers,
    moves: &Array1<f64>,
    nearest: &mut [Nearest],
) -> Result<Vec<Change>> {
    /// Covers the rounding of each update of a bound.
    const SLACK: f32 = 4.0 * f32::EPSILON;
    let moves = Vec::from_iter(moves.iter().map(|&length| (length as f32).next_up()));
    let longest =
        (0..moves.len()).fold(0, |longest, c| if moves[c] > moves[longest] { c } else { longest });
    let next_longest =
        (0..moves.len()).filter(|&c| c != longest).map(|c| moves[c]).fold(0.0, f32::max);
    let of_others = Vec::from_iter(
        (0..moves.len()).map(|c| if c == longest { next_longest } else { moves[longest] }),
    );
    let (x, weights) = (data.input(), data.row_weights());
    // A run is long enough to pay for laying the centres out.
    let run = (32 * centers.offsets.len() * x.rows() / x.entries().max(1)).max(1 << 13);
    let of_run = |(first, nearest): (usize, &mut [Nearest])| {
        let (first, mut doubtful, mut count) = (first * run, vec![0; nearest.len()], 0);
        for (row, nearest) in (first..).zip(&mut *nearest) {
            nearest.within = (nearest.within + moves[nearest.center as usize]) * (1.0 + SLACK);
            nearest.others_beyond =
                nearest.others_beyond * (1.0 - SLACK) - of_others[nearest.center as usize];
            doubtful[count] = row;
            count += 1 - usize::from(nearest.within < nearest.others_beyond);
        }
        let mut changes = Vec::new();
        for (&row, found) in doubtful.iter().zip(centers.nearest(x, Some(&doubtful[..count]))?) {
            let from = std::mem::replace(&mut nearest[row - first], found).center;
            if from != found.center && weights.share(row) > 0.0 {
                changes.push(Change { row, from: Some(from), to: found.center });
            }
        }
        Ok(changes)
    };
    if nearest.len() <= run {
        return of_run((0, nearest));
    }
    let runs: Vec<_> =
        nearest.par_chunks_mut(run).enumerate().map(of_run).collect::<Result<_>>()?;
    Ok(runs.into_iter().flatten().collect())
}

/// What each cluster's rows add up to.
#[derive(Clone)]
pub(super) struct Totals {
    /// A row for each cluster: Σ share·x, then Σ share·‖x‖², Σ share, and what has been taken from
    /// those two.
    sums: Array2<f64>,
    pub counts: Vec<usize>,
}

const EXTRAS: usize = 4;

impl Totals {
    pub fn new((k, columns): (usize, usize)) -> Self {
        Self { sums: Array2::zeros((k, columns + EXTRAS)), counts: vec![0; k] }
    }

    fn of(data: &Data, centers: &Centers, nearest: &[Nearest]) -> Self {
        let (mut totals, weights) = (Self::new(centers.offsets.dim()), data.row_weights());
        let rows = nearest.iter().enumerate().filter(|&(row, _)| weights.share(row) > 0.0);
        totals.apply(
            data,
            centers,
            &Vec::from_iter(rows.map(|(row, nearest)| Change {
                row,
                from: None,
                to: nearest.center,
            })),
        );
        totals
    }

    pub fn apply(&mut self, data: &Data, centers: &Centers, changes: &[Change]) {
        let (rows, width, weights) = (
            Vec::from_iter(changes.iter().map(|change| change.row)),
            self.sums.ncols(),
            data.row_weights(),
        );
        let add = |block: &Block, sums: &mut [f64]| {
            let mut squares = Vec::new();
            block.squared_lengths(&mut squares);
            for (i, (change, square)) in changes[block.range()].iter().zip(squares).enumerate() {
                let share = weights.share(change.row);
                for (cluster, share) in
                    [(change.to, share)].into_iter().chain(change.from.map(|from| (from, -share)))
                {
                    let (of_x, extras) =
                        sums[cluster as usize * width..][..width].split_at_mut(width - EXTRAS);
                    block.add_row(i, share, of_x);
                    let taken = (-share).max(0.0);
                    extras
                        .iter_mut()
                        .zip([share * square, share, taken * square, taken])
                        .for_each(|(sum, term)| *sum += term);
                }
            }
        };
        let sums = centers
            .pass(data.input(), 1)
            .select(Some(&rows))
            .work_per_entry(2)
            .sum(self.sums.len(), add);
        kernel::add_scaled(1.0, &sums, self.sums.as_slice_mut().expect("a new array is row-major"));
        for change in changes {
            self.counts[change.to as usize] += 1;
            change.from.into_iter().for_each(|from| self.counts[from as usize] -= 1);
        }
    }

    pub fn fade(&mut self, factor: f64) {
        self.sums *= factor;
    }

    fn extras(&self, cluster: usize) -> [f64; EXTRAS] {
        *crate::linalg::row(&self.sums, cluster).last_chunk().expect("every row has them")
    }

    /// Whether so much has left some cluster that the rounding of it shows in what is left.
    fn is_stale(&self) -> bool {
        (0..self.counts.len()).map(|c| self.extras(c)).any(
            |[squares, share, taken_squares, taken]| {
                taken_squares > 1e3 * squares || taken > 1e3 * share
            },
        )
    }

    /// Moves each centre that has rows to their mean.
    pub fn place(&self, centers: &mut Array2<f64>) {
        for (c, mut center) in centers.rows_mut().into_iter().enumerate() {
            let (share, sums) = (self.extras(c)[1], crate::linalg::row(&self.sums, c));
            if share.is_normal() {
                center.zip_mut_with(&aview1(&sums[..sums.len() - EXTRAS]), |to, sum| {
                    *to = sum / share
                });
            }
        }
    }

    /// The objective with each centre at its mean.
    pub fn objective(&self) -> f64 {
        let of_cluster = |c: usize| {
            let ([squares, share, ..], sums) =
                (self.extras(c), &crate::linalg::row(&self.sums, c)[..self.sums.ncols() - EXTRAS]);
            (squares - kernel::dot(sums, sums) / share).max(0.0)
        };
        0.5 * (0..self.counts.len()).map(of_cluster).sum::<f64>()
    }

    pub fn fill_empty_clusters(
        &mut self,
        data: &Data,
        centers: &Centers,
        nearest: &mut [Nearest],
    ) -> Result<()> {
        let empty = Vec::from_iter((0..self.counts.len()).filter(|&c| self.counts[c] == 0));
        if empty.is_empty() {
            return Ok(());
        }
        let (squares, own_squares, weights) = (
            centers.squared_distances(data.input(), nearest),
            centers.squares(),
            data.row_weights(),
        );
        // A mean of equal rows may differ from them by rounding.
        let is_apart = |&row: &usize| {
            weights.share(row) > 0.0
                && squares[row] > 1e-26 * own_squares[nearest[row].center as usize]
        };
        let mut farthest = Vec::from_iter((0..nearest.len()).filter(is_apart));
        farthest.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        let mut farthest = farthest.into_iter();
        for to in empty {
            let row = farthest
                .find(|&row| self.counts[nearest[row].center as usize] > 1)
                .ok_or(Error::TooFewDistinct { wanted: self.counts.len() })?;
            self.counts[nearest[row].center as usize] -= 1;
            nearest[row] = Nearest { center: to as u32, within: f32::INFINITY, others_beyond: 0.0 };
        }
        *self = Self::of(data, centers, nearest);
        Ok(())
    }
}
