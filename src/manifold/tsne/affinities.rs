//! P: how close each pair of rows is.

use rayon::prelude::*;

use crate::kernel::{self, Links};
use crate::manifold::neighbors::Neighbors;

/// A symmetric sparse matrix whose entries sum to 1.
pub(super) struct Affinities {
    pub starts: Vec<usize>,
    pub links: Vec<Links>,
}

impl Affinities {
    /// From `count` neighbours for each row.
    pub fn new(Neighbors { order, mut nearest }: Neighbors, count: usize, perplexity: f64) -> Self {
        let n = order.len();
        nearest.par_chunks_mut(count).with_min_len(64).for_each(|row| calibrate(row, perplexity));
        let mut both: Vec<Vec<(u32, f32)>> =
            nearest.chunks(count).map(|row| row.iter().map(|&(p, j)| (j, p)).collect()).collect();
        for (at, (p, j)) in nearest.into_iter().enumerate() {
            both[j as usize].push(((at / count) as u32, p));
        }
        both.par_iter_mut().with_min_len(64).for_each(|row| {
            row.sort_unstable_by_key(|&(j, _)| j);
            row.dedup_by(|later, first| {
                first.1 += if later.0 == first.0 { later.1 } else { 0.0 };
                later.0 == first.0
            });
        });
        let (mut starts, mut links) = (vec![0], Vec::new());
        for row in both {
            for eight in row.chunks(8) {
                let mut link = Links::default();
                for (at, &(j, p)) in eight.iter().enumerate() {
                    // Weights that would be subnormal slow every iteration, and move nothing.
                    (link.to[at], link.weights[at]) =
                        (j, if p > 1e-12 { p / (2 * n) as f32 } else { 0.0 });
                }
                links.push(link);
            }
            starts.push(links.len());
        }
        Self { starts, links }
    }

    /// Σ p·ln(p·(1 + d²)): the divergence, but for the logarithm of Q's normaliser.
    pub fn divergence<const D: usize>(&self, points: &[[f32; D]]) -> f64 {
        let of_row = |i: usize| {
            let links = self.links[self.starts[i]..self.starts[i + 1]].iter();
            let (mut chances, mut closeness) = (Vec::new(), Vec::new());
            for (&j, &p) in links.flat_map(|links| links.to.iter().zip(&links.weights)) {
                let square: f32 =
                    (0..D).map(|d| (points[i][d] - points[j as usize][d]).powi(2)).sum();
                chances.push(f64::from(p));
                closeness.push(f64::from((1.0 + square).recip()));
            }
            kernel::ratios(&chances, &mut closeness, true)
        };
        kernel::sum(
            &(0..points.len()).into_par_iter().with_min_len(256).map(of_row).collect::<Vec<_>>(),
        )
    }
}

/// Turns a row's squared distances into Gaussian chances whose entropy is ln `perplexity`.
fn calibrate(row: &mut [(f32, u32)], perplexity: f64) {
    let least = row.iter().map(|entry| entry.0).fold(f32::INFINITY, f32::min);
    let gaps = Vec::from_iter(row.iter().map(|entry| f64::from(entry.0 - least)));
    let mut chances = vec![0.0; row.len()];
    // Newton's method on the logarithm of the precision, within a bracket.
    let mut log_precision = (3.0 * row.len() as f64 / kernel::sum(&gaps).max(1e-100)).ln();
    let (mut low, mut high) = (log_precision - 40.0, log_precision + 40.0);
    for _ in 0..60 {
        let precision = log_precision.exp();
        chances.iter_mut().zip(&gaps).for_each(|(chance, gap)| *chance = -precision * gap);
        kernel::exp_in_place(&mut chances);
        let total = kernel::sum(&chances);
        let mean = precision * kernel::dot(&chances, &gaps) / total;
        let excess = total.ln() + mean - perplexity.ln();
        if excess.abs() < 1e-5 || high - low < 1e-6 {
            break;
        }
        *(if excess > 0.0 { &mut low } else { &mut high }) = log_precision;
        let variance = chances
            .iter()
            .zip(&gaps)
            .map(|(chance, gap)| chance * (precision * gap - mean).powi(2))
            .sum::<f64>()
            / total;
        let step = log_precision + (excess / variance).clamp(-3.0, 3.0);
        log_precision = if step > low && step < high { step } else { low.midpoint(high) };
    }
    let total = kernel::sum(&chances);
    row.iter_mut().zip(chances).for_each(|(entry, chance)| entry.0 = (chance / total) as f32);
}
