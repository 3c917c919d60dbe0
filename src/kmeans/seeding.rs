//! Greedy k-means++ (Arthur and Vassilvitskii, 2007).

use ndarray::Array2;
use rand::{RngExt, rngs::Xoshiro256PlusPlus};

use super::Centers;
use crate::kernel;
use crate::matrix::{Block, Data, Points};

/// Rows whose potentials are summed together, so that a draw need not walk through all.
const RUN: usize = 1024;

/// Chooses `k` of all `rows` or of some. Each is the best of a few, drawn in proportion to their
/// weight times their squared distance from those chosen before.
pub(super) fn choose(
    centers: &Centers,
    data: &Data,
    (k, rows): (usize, Option<&[usize]>),
    random: &mut Xoshiro256PlusPlus,
) -> Array2<f64> {
    let (x, weights) = (data.input(), data.row_weights());
    let (n, row) =
        (rows.map_or(x.rows(), <[usize]>::len), |at: usize| rows.map_or(at, |rows| rows[at]));
    let most_trials = 2 + (k as f64).ln() as usize;
    let shares = Vec::from_iter((0..n).map(|at| weights.share(row(at))));
    let (mut potentials, mut chosen, mut tried) =
        (shares.clone(), Vec::new(), kernel::zeroed(n * most_trials));
    let mut squares = vec![0.0; n];
    let measure = |own: &mut Vec<f64>, block: &Block, out: &mut [f64]| {
        block.squared_lengths(own);
        out.copy_from_slice(own);
    };
    centers.pass(x, 1).select(rows).fold_into(&mut squares, Vec::new, measure, |_, _| ());
    while chosen.len() < k {
        let trials = if chosen.is_empty() { 1 } else { most_trials };
        let runs = Vec::from_iter(potentials.chunks(RUN).map(kernel::sum));
        let candidates =
            Vec::from_iter((0..trials).map(|_| row(draw(&potentials, &runs, random.random()))));
        let points = Points::new(centers.rows_of(x, &candidates).view());
        let is_first = chosen.is_empty();
        let measure =
            |(totals, excesses): &mut (Vec<f64>, Vec<f64>), block: &Block, out: &mut [f64]| {
                points.excesses(block, excesses);
                for ((at, square), (excesses, out)) in block
                    .range()
                    .zip(&squares[block.range()])
                    .zip(excesses.chunks_exact(trials).zip(out.chunks_exact_mut(trials)))
                {
                    let before = if is_first { f64::INFINITY } else { potentials[at] };
                    for ((excess, out), total) in excesses.iter().zip(out).zip(&mut *totals) {
                        let potential = if excess + square > 1e-14 * square {
                            shares[at] * (excess + square)
                        } else {
                            0.0
                        };
                        *out = if potential < before { potential } else { before };
                        *total += *out;
                    }
                }
            };
        let tried = &mut tried[..n * trials];
        let start = || (vec![0.0; trials], Vec::new());
        let (totals, _) =
            centers.pass(x, trials).select(rows).fold_into(tried, start, measure, |all, other| {
                kernel::add_scaled(1.0, &other.0, &mut all.0)
            });
        // Of those that tie but for rounding, the first wins.
        let best = (1..trials).fold(0, |best, trial| {
            if totals[trial] < (1.0 - 1e-12) * totals[best] { trial } else { best }
        });
        potentials
            .iter_mut()
            .zip(tried[best..].iter().step_by(trials))
            .for_each(|(potential, new)| *potential = *new);
        chosen.push(candidates[best]);
    }
    centers.rows_of(x, &chosen)
}

/// The place at which this `share` of the total potential has been passed. With none left, any will
/// do: Lloyd's rounds move an empty cluster, or find that there are too few distinct rows.
fn draw(potentials: &[f64], runs: &[f64], share: f64) -> usize {
    let mut left = share * kernel::sum(runs);
    let mut find = |values: &[f64]| {
        let found = values.iter().position(|&value| {
            let is_here = left < value;
            left -= if is_here { 0.0 } else { value };
            is_here
        });
        found.or_else(|| values.iter().rposition(|&value| value > 0.0)).unwrap_or(0)
    };
    let first = RUN * find(runs);
    first + find(&potentials[first..potentials.len().min(first + RUN)])
}
