//! Stress majorisation (de Leeuw, 1977).

use ndarray::Array2;
use rayon::prelude::*;

use super::Configuration;
use crate::error::{Error, Result};
use crate::kernel;
use crate::loss::Squared;
use crate::matrix::{Block, Data, Matrix, Pass, Rows};
use crate::optimizer::{
    Extrapolation, Monitor, Objective, Optimizer, Report, Stop, Tolerance, adjustable_limits,
};
use crate::prior::NoPrior;

/// The optimizer of [`Mds`](super::Mds). Each round moves every point to the mean of where the
/// others would have it, which never raises the stress; extrapolation makes the rounds fewer.
///
/// Its error is the share of the stress that a round removes, averaged over the last five.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Smacof {
    limits: Tolerance,
    rounds: Option<usize>,
}

adjustable_limits!(Smacof);

impl Smacof {
    /// A tolerance of 1e-6, within 10,000 rounds.
    pub fn new() -> Self {
        Self { limits: Tolerance::adjustable("SMACOF", 1e-6, 10_000), rounds: None }
    }

    /// Ends normally after this many rounds, if the tolerance is not met before.
    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds: Some(rounds), ..self }
    }

    fn run(&self, wanted: &Matrix, monitor: Monitor, points: &mut Array2<f64>) -> Result<Report> {
        let mut monitor = monitor.with_budget(self.rounds);
        let (mut value, mut next) = guttman_transform(wanted, points)?;
        let size = points.pow2().sum() / points.nrows() as f64;
        let (mut extrapolation, mut stop) =
            (Extrapolation::new(flat(points), 1e-12 * size), Stop::BudgetSpent);
        while self.rounds != Some(0) {
            *points = next;
            if monitor.iterations() > 0 {
                extrapolation.advance(flat(points), |_, moved| moved);
            }
            (value, next) = guttman_transform(wanted, points)?;
            if let Some(reason) = monitor.after_iteration(value, extrapolation.record(value))? {
                stop = reason;
                break;
            }
        }
        Ok(monitor.report(stop, value))
    }
}

fn flat(points: &mut Array2<f64>) -> &mut [f64] {
    points.as_slice_mut().expect("points are row-major")
}

impl<P: NoPrior> Optimizer<f64, Configuration, Squared, P> for Smacof {
    fn minimize(
        &self,
        objective: &Objective<f64, Configuration, Squared, P>,
        points: &mut Array2<f64>,
    ) -> Result<Report> {
        self.limits.validate()?;
        let monitor = objective.monitor(self.limits);
        match objective.model.takes_distances {
            true => self.run(objective.data.input(), monitor, points),
            false => self.run(&Matrix::dense(distances(objective.data)?.view()), monitor, points),
        }
    }
}

/// The objective at `points`, and the points that minimise its majorising function there.
fn guttman_transform(wanted: &Matrix, points: &Array2<f64>) -> Result<(f64, Array2<f64>)> {
    let ((n, k), axes) = (points.dim(), Vec::from_iter(points.t().iter().copied()));
    let mut next = Array2::zeros((n, k));
    let visit = |(stress, scratch): &mut (f64, Vec<f64>), block: &Block, next: &mut [f64]| {
        for ((i, wanted), next) in
            block.range().zip(block.stored().chunks(n)).zip(next.chunks_mut(k))
        {
            *stress += kernel::guttman_row(&axes, i, wanted, scratch, next);
        }
    };
    let pass = Pass::new(wanted, 1).work_per_entry(2 + k);
    let (twice_stress, _) = pass.fold_into(
        flat(&mut next),
        || (0.0, vec![0.0; n]),
        visit,
        |sum, other| sum.0 += other.0,
    );
    let value = twice_stress / (2 * n * (n - 1)).max(1) as f64;
    value
        .is_finite()
        .then(|| (value, next / n as f64))
        .ok_or(Error::Overflow { quantity: "the stress" })
}

fn distances(data: &Data) -> Result<Array2<f64>> {
    const RUN: usize = 192;
    let (rows, unit) = Rows::for_all_pairs(data)?;
    let (n, runs) = (rows.len(), rows.runs(RUN));
    let mut distances = kernel::zeros((n, n));
    flat(&mut distances).par_chunks_mut(RUN * n).enumerate().for_each(|(run, out)| {
        let own = run * RUN..run * RUN + out.len() / n;
        rows.measure(own.clone(), (0..).step_by(RUN).zip(&runs), |i, first, squares| {
            let row = &mut out[(i - own.start) * n..][..n];
            row[first..].iter_mut().zip(squares).for_each(|(distance, &square)| {
                *distance = unit * if square > 0.0 { square } else { 0.0 }.sqrt()
            });
            row[i] = 0.0;
        });
    });
    Ok(distances)
}
