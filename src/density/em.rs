//! Expectation–maximisation (Dempster, Laird and Rubin, 1977).

use ndarray::{Array2, Axis, aview1};

use super::gaussians::{Covariances, Gaussians};
use super::mixture::Mixture;
use crate::error::{Result, require_count};
use crate::kernel::{self, Gram, GramRows, Upcoming};
use crate::linalg;
use crate::loss::NegativeLogDensity;
use crate::matrix::{Block, Data};
use crate::optimizer::{Monitor, Objective, Optimizer, Report, Stop, Tolerance, adjustable_limits};
use crate::prior::NoPrior;

/// A row adds nothing to a component that has less than this chance of it.
const NEGLIGIBLE: f64 = 1e-16;

/// The optimizer of [`GaussianMixture`](super::GaussianMixture). Each round shares every row among
/// the components by their chances of it, and fits each component to its share.
///
/// Its error is a round's gain in the mean log density, which has no units.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Em {
    limits: Tolerance,
    rounds: Option<usize>,
    pub(super) starts: usize,
}

adjustable_limits!(Em);

impl Em {
    /// A tolerance of 1e-6, within 10,000 rounds.
    pub fn new() -> Self {
        Self { limits: Tolerance::adjustable("EM", 1e-6, 10_000), rounds: None, starts: 1 }
    }

    /// Ends normally after this many rounds, if the tolerance is not met before.
    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds: Some(rounds), ..self }
    }

    fn climb(
        &self,
        (model, data): (&Mixture, &Data),
        monitor: Monitor,
        gaussians: &mut Gaussians,
    ) -> Result<Report> {
        let (mut monitor, mut shares) =
            (monitor.with_budget(self.rounds), Shares::of(data, gaussians)?);
        loop {
            let before = shares.loss;
            shares.refit(model.floor, gaussians);
            shares = Shares::of(data, gaussians)?;
            if let Some(stop) =
                monitor.after_iteration(shares.loss, (before - shares.loss).abs())?
            {
                return Ok(monitor.report(stop, shares.loss));
            }
        }
    }
}

impl<P: NoPrior> Optimizer<f64, Mixture, NegativeLogDensity, P> for Em {
    fn minimize(
        &self,
        objective: &Objective<f64, Mixture, NegativeLogDensity, P>,
        best: &mut Gaussians,
    ) -> Result<Report> {
        self.limits.validate()?;
        require_count("rounds", self.rounds.unwrap_or(1))?;
        require_count("restarts", self.starts)?;
        let (model, data) = (objective.model, objective.data);
        let mut report = self.climb((model, data), objective.monitor(self.limits), best)?;
        for start in (1..self.starts as u64).filter(|_| model.initial_means.is_none()) {
            if report.stop == Stop::Cancelled {
                break;
            }
            let mut other = model.start(data, model.seed.wrapping_add(start))?;
            let found = self.climb((model, data), objective.monitor(self.limits), &mut other)?;
            if found.stop == Stop::Cancelled {
                report.stop = found.stop;
            } else if found.objective < report.objective - 1e-9 {
                (report, *best) = (found, other);
            }
        }
        Ok(report)
    }
}

/// Each component's share of the rows, summed around its present mean so that nothing cancels.
pub(super) struct Shares {
    loss: f64,
    /// Of [x − mean, 1], if the covariances are full.
    grams: Vec<Gram>,
    /// Otherwise, for each: the sums of x − mean, of their squares, and of 1.
    moments: Vec<f64>,
    /// Room for one component's rows.
    members: Vec<f64>,
}

impl Shares {
    pub fn of(data: &Data, gaussians: &Gaussians) -> Result<Self> {
        let (factored, (k, p), weights) =
            (gaussians.factored()?, gaussians.means.dim(), data.row_weights());
        let full = usize::from(gaussians.shape == Covariances::Full);
        let start = || Self {
            loss: 0.0,
            members: Vec::new(),
            grams: (0..full * k).map(|_| Gram::new(p + 1)).collect(),
            moments: vec![0.0; (1 - full) * k * (2 * p + 1)],
        };
        let visit = |own: &mut Self, block: &Block| {
            let (mut rows, mut chances, mut logs, mut shares) =
                (Vec::new(), Vec::new(), vec![0.0; block.rows()], Vec::new());
            gaussians.rows(block, &mut rows);
            gaussians.explain(&factored, &rows, &mut logs, &mut chances);
            weights.shares(block.range(), &mut shares);
            own.loss -= kernel::dot(&logs, &shares);
            let (mut members, mut parts) = (Vec::new(), Vec::new());
            for c in 0..k {
                members.clear();
                parts.clear();
                for (i, &chance) in chances[c..]
                    .iter()
                    .step_by(k)
                    .enumerate()
                    .filter(|(_, chance)| **chance > NEGLIGIBLE)
                {
                    members.push(i);
                    parts.push(chance * shares[i]);
                }
                if !parts.is_empty() {
                    own.add((c, linalg::row(&gaussians.means, c)), &rows, (&members, &mut parts));
                }
            }
        };
        let merge = |own: &mut Self, other: Self| {
            own.loss += other.loss;
            own.grams.iter_mut().zip(&other.grams).for_each(|(gram, other)| gram.merge(other));
            kernel::add_scaled(1.0, &other.moments, &mut own.moments);
        };
        let shares = gaussians
            .pass(data.input())
            .state_length(4 * gaussians.covariances.len())
            .fold(start, visit, merge);
        data.input().explain_unless(shares.loss.is_finite()).map(|()| shares)
    }

    fn add(
        &mut self,
        (c, mean): (usize, &[f64]),
        rows: &[f64],
        (members, parts): (&[usize], &mut [f64]),
    ) {
        let p = mean.len();
        if let Some(gram) = self.grams.get_mut(c) {
            parts.iter_mut().for_each(|part| *part = part.sqrt());
            self.members.resize(members.len() * p, 0.0);
            kernel::gather(rows, (members, p), None, &mut self.members);
            return gram.add(
                &GramRows { values: &self.members, origin: mean, extra: &[], scales: parts },
                Upcoming::default(),
            );
        }
        let (sums, rest) = self.moments[c * (2 * p + 1)..][..2 * p + 1].split_at_mut(p);
        kernel::add_moments_around((rows, mean), (members, parts), sums, &mut rest[..p]);
        rest[p] += kernel::sum(parts);
    }

    /// Fits each component to its share, and adds `floor` of each column's variance to its own.
    pub fn refit(&self, floor: f64, gaussians: &mut Gaussians) {
        let (k, p) = gaussians.means.dim();
        for c in 0..k {
            let lower = self.grams.get(c).map(Gram::lower_triangle);
            let (sums, weight) = match &lower {
                Some(lower) => (&lower[p * (p + 1)..][..p], lower[lower.len() - 1]),
                None => {
                    (&self.moments[c * (2 * p + 1)..][..p], self.moments[c * (2 * p + 1) + 2 * p])
                }
            };
            // A component that no row wants stays where it is.
            gaussians.weights[c] = weight.max(1e-100);
            if weight < 1e-100 {
                continue;
            }
            let (shift, floors) = (&aview1(sums) / weight, &aview1(&gaussians.spread) * floor);
            gaussians.means.row_mut(c).scaled_add(1.0, &shift);
            let mut own = gaussians.covariances.row_mut(c);
            if let Some(lower) = &lower {
                let mut covariance = Array2::from_shape_fn((p, p), |(i, j)| {
                    lower[i.max(j) * (p + 1) + i.min(j)] / weight - shift[i] * shift[j]
                });
                covariance.diag_mut().scaled_add(1.0, &floors);
                own.assign(&covariance.flatten());
            } else {
                own.assign(
                    &((&aview1(&self.moments[c * (2 * p + 1) + p..][..p]) / weight - shift.pow2())
                        .mapv(|variance| variance.max(0.0))
                        + floors),
                );
            }
            if gaussians.shape == Covariances::Spherical {
                let mean = own.sum_axis(Axis(0)) / p as f64;
                own.assign(&mean);
            }
        }
    }
}
