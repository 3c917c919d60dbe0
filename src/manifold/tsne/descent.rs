//! Gradient descent on the points.

use std::ops::ControlFlow;

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::Neighborhoods;
use super::affinities::Affinities;
use super::tree::Tree;
use crate::error::{Result, require, require_count};
use crate::kernel;
use crate::loss::KullbackLeibler;
use crate::manifold::neighbors::Neighbors;
use crate::matrix::Rows;
use crate::optimizer::{Objective, Optimizer, Progress, Report, Stop};
use crate::prior::NoPrior;

/// How much stronger the attractions are at first, which lets groups form and pass each other.
const EXAGGERATION: f32 = 12.0;
const MOMENTUM: f32 = 0.8;
/// No point moves further in one step.
const LONGEST_STEP: f32 = 5.0;
/// The iterations between sortings of the tree, and between measurements of the divergence.
const SORT_PERIOD: usize = 5;
const REPORT_PERIOD: usize = 25;

/// The optimizer of [`Tsne`](super::Tsne): gradient descent with momentum and a gain for each
/// coordinate, at the rate of Belkina and others (2019), with repulsion by a Barnes–Hut tree.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct BarnesHut {
    iterations: usize,
    angle: f64,
}

impl Default for BarnesHut {
    fn default() -> Self {
        Self::new()
    }
}

impl BarnesHut {
    /// 750 iterations, at an angle of 0.7.
    pub fn new() -> Self {
        Self { iterations: 750, angle: 0.7 }
    }

    /// The number of iterations. The first 250, or the first third, exaggerate the attractions.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Points repel as one if the diagonal of their box is under this share of their distance: from
    /// 0, which is exact and takes n² operations, to 1.
    pub fn angle(self, angle: f64) -> Self {
        Self { angle, ..self }
    }

    fn descend<const D: usize>(
        &self,
        p: &Affinities,
        (map, order): (&mut Array2<f64>, &[usize]),
        callback: &dyn Fn(Progress) -> ControlFlow<()>,
    ) -> Report {
        let n = order.len();
        let mut points: Vec<[f32; D]> =
            order.iter().map(|&row| std::array::from_fn(|d| map[[row, d]] as f32)).collect();
        let (mut tree, mut history) = (Tree::new(n), Vec::new());
        let [mut pulls, mut pushes, mut velocities, mut gains] =
            [0.0, 0.0, 0.0, 1.0].map(|start| vec![[start; D]; n]);
        let (early, mut iteration) = ((self.iterations / 3).min(250), 0);
        let stop = loop {
            let repel = || {
                tree.update(&points, iteration % SORT_PERIOD == 0);
                tree.repel(self.angle as f32, &mut pushes)
            };
            let attract = |(run, pulls): (usize, &mut [[f32; D]])| {
                kernel::attraction(&points, 256 * run, (&p.starts, &p.links), pulls)
            };
            let (total, ()) =
                rayon::join(repel, || pulls.par_chunks_mut(256).enumerate().for_each(attract));
            let is_last = iteration == self.iterations;
            if is_last || (iteration > 0 && iteration % REPORT_PERIOD == 0) {
                history.push(p.divergence(&points) + total.ln());
                let progress = Progress::new(iteration, history[history.len() - 1]);
                let flow =
                    callback(progress.with_fraction(iteration as f64 / self.iterations as f64));
                if is_last || flow.is_break() {
                    break if is_last { Stop::BudgetSpent } else { Stop::Cancelled };
                }
            }
            if iteration == early {
                velocities.fill([0.0; D]);
                gains.fill([1.0; D]);
            }
            let exaggeration = if iteration < early { EXAGGERATION } else { 1.0 };
            let (rate, share) = (n as f32 / exaggeration, total.recip() as f32);
            let forces = pulls.as_flattened().iter().zip(pushes.as_flattened());
            let state = velocities.as_flattened_mut().iter_mut().zip(gains.as_flattened_mut());
            for ((x, (pull, push)), (velocity, gain)) in
                points.as_flattened_mut().iter_mut().zip(forces).zip(state)
            {
                let slope = exaggeration * pull - share * push;
                *gain = if slope * *velocity < 0.0 { *gain + 0.2 } else { 0.8 * *gain + 0.01 };
                *velocity = (MOMENTUM * *velocity - rate * *gain * slope)
                    .clamp(-LONGEST_STEP, LONGEST_STEP);
                *x += *velocity;
            }
            iteration += 1;
        };
        for (&row, point) in order.iter().zip(points) {
            map.row_mut(row).iter_mut().zip(point).for_each(|(to, x)| *to = x.into());
        }
        *map -= &(map.sum_axis(Axis(0)) / n as f64);
        Report { iterations: iteration, ..Report::new(stop, history[history.len() - 1], history) }
    }

    fn run(
        &self,
        model: &Neighborhoods,
        rows: Rows,
        map: &mut Array2<f64>,
        callback: &dyn Fn(Progress) -> ControlFlow<()>,
    ) -> Report {
        let perplexity = model.perplexity(rows.len());
        // A Gaussian of this perplexity leaves next to nothing for the rest.
        let count = ((3.0 * perplexity) as usize).min(rows.len() - 1);
        let neighbors = Neighbors::of(rows, count);
        let order = neighbors.order.clone();
        let p = Affinities::new(neighbors, count, perplexity);
        match model.dimensions {
            1 => self.descend::<1>(&p, (map, &order), callback),
            2 => self.descend::<2>(&p, (map, &order), callback),
            _ => self.descend::<3>(&p, (map, &order), callback),
        }
    }
}

impl<P: NoPrior> Optimizer<f64, Neighborhoods, KullbackLeibler, P> for BarnesHut {
    fn minimize(
        &self,
        objective: &Objective<f64, Neighborhoods, KullbackLeibler, P>,
        map: &mut Array2<f64>,
    ) -> Result<Report> {
        require_count("iterations", self.iterations)?;
        require((0.0..=1.0).contains(&self.angle), "angle", self.angle, "between 0 and 1")?;
        Ok(self.run(objective.model, Rows::of(objective.data)?.0, map, &|progress| {
            objective.progress(progress)
        }))
    }
}
