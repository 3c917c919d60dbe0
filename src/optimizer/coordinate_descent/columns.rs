//! A step on copies of the working set's columns, where their Gram matrix would be too large or
//! a row has several scores.

use super::working_set::Units;
use crate::kernel;
use crate::matrix::{ColumnSubset, Pass};
use crate::optimizer::curved::Curved;
use crate::optimizer::landscape::Point;
use crate::optimizer::quadratic::{Hessian, Quadratic};

/// Writes the step that minimises the quadratic model over the `chosen` coefficients and the
/// intercepts.
pub(super) fn step(
    curved: &Curved,
    units: &Units,
    point: &Point,
    chosen: &[usize],
    tolerance: f64,
    step: &mut [f64],
) {
    let (k, p, n) = (curved.shape.outputs, curved.x.columns(), curved.x.rows());
    // Centring speeds up the sweeps, but would fill in sparse columns.
    let mean =
        |at: usize| if at < p * k && !curved.x.is_sparse() { units.means[at / k] } else { 0.0 };
    let mut used: Vec<usize> = chosen.iter().map(|at| at / k).collect();
    used.dedup();
    let mut columns = vec![Vec::new(); used.len()];
    if !used.is_empty() {
        let origin = curved.origin().map(|origin| origin.select(&used));
        let subset = ColumnSubset::new(used.clone(), p);
        Pass::new(&curved.x.with_columns(&subset), 1).from(origin.as_ref()).for_each(|block| {
            let first = block.range().start;
            block.for_each_entry(|i, place, x| {
                columns[place].push((first + i, x - mean(used[place] * k)))
            });
        });
    }
    columns.push((0..n).map(|row| (row, 1.0)).collect());

    let intercepts = (p * k..(p + 1) * k).filter(|_| curved.shape.center);
    let all: Vec<usize> = chosen.iter().copied().chain(intercepts).collect();
    let place = |at: &usize| (used.partition_point(|&j| j < at / k), at % k);
    let hessian = ByColumns::new(curved, columns, all.iter().map(place).collect());
    let slope = |&at: &usize| point.gradient[at] - mean(at) * point.gradient[p * k + at % k];
    let (start, slopes) =
        (all.iter().map(|&at| point.at[at]).collect(), all.iter().map(slope).collect());
    let quadratic =
        Quadratic::new(&hessian, curved.penalty, start, slopes).penalizing(chosen.len());
    for (&at, w) in all.iter().zip(quadratic.solve(tolerance)) {
        step[at] += w - point.at[at];
        step[p * k + at % k] -= mean(at) * (w - point.at[at]);
    }
}

/// The image of a step is its change of each score and then, if a row's scores are coupled, each
/// row's curvature-weighted mean of those changes.
struct ByColumns<'a> {
    /// (row, value) pairs.
    columns: Vec<Vec<(usize, f64)>>,
    /// The column and the score of each coordinate.
    coordinates: Vec<(usize, usize)>,
    diagonal: Vec<f64>,
    curvatures: &'a [f64],
    outputs: usize,
    /// One over the sum of each row's curvatures; empty unless they are coupled.
    couplings: Vec<f64>,
}

impl<'a> ByColumns<'a> {
    fn new(
        curved: &'a Curved,
        columns: Vec<Vec<(usize, f64)>>,
        coordinates: Vec<(usize, usize)>,
    ) -> Self {
        let (curvatures, outputs) = (&curved.curvatures[..], curved.shape.outputs);
        let rows = curvatures.chunks(outputs).filter(|_| curved.coupled);
        let couplings: Vec<f64> = rows.map(|row| kernel::sum(row).max(1e-300).recip()).collect();
        let diagonal = |&(column, score): &(usize, usize)| {
            let term = |&(row, x): &(usize, f64)| {
                let c = curvatures[row * outputs + score];
                x * x
                    * c
                    * couplings.get(row).map_or(1.0, |coupling| (1.0 - c * coupling).max(1e-12))
            };
            columns[column].iter().map(term).sum()
        };
        let diagonal = coordinates.iter().map(diagonal).collect();
        Self { columns, coordinates, diagonal, curvatures, outputs, couplings }
    }
}

impl Hessian for ByColumns<'_> {
    fn diagonal(&self, j: usize) -> f64 {
        self.diagonal[j]
    }

    fn empty_image(&self) -> Vec<f64> {
        vec![0.0; self.curvatures.len() + self.couplings.len()]
    }

    fn push(&self, j: usize, amount: f64, image: &mut [f64]) {
        let ((column, score), (changes, means)) =
            (self.coordinates[j], image.split_at_mut(self.curvatures.len()));
        for &(row, x) in &self.columns[column] {
            let at = row * self.outputs + score;
            changes[at] += amount * x;
            if let Some(mean) = means.get_mut(row) {
                *mean += amount * x * self.curvatures[at] * self.couplings[row];
            }
        }
    }

    fn pull(&self, j: usize, image: &[f64]) -> f64 {
        let ((column, score), (changes, means)) =
            (self.coordinates[j], image.split_at(self.curvatures.len()));
        let term = |&(row, x): &(usize, f64)| {
            let at = row * self.outputs + score;
            x * self.curvatures[at] * (changes[at] - means.get(row).unwrap_or(&0.0))
        };
        self.columns[column].iter().map(term).sum()
    }
}
