//! Iterative refinement (Björck, 1967): wins back the digits that a factorisation lost.
//!
//! The gradient at a nearly right solution is all cancellation, so it is summed in twice the
//! precision of f64. Any rough inverse of the Gram matrix then turns it into a correction.

use super::Problem;
use crate::kernel::{Twofold, add_scaled, dot};
use crate::linalg::GramInverse;
use crate::matrix::{Block, Moments, Pass};

/// The digits that a factorisation may lose, if refinement follows.
pub(super) const RECOVERABLE_DIGITS: i32 = 10;

/// One output's coefficients and intercept.
pub(super) struct Solution {
    pub w: Vec<f64>,
    pub b: f64,
}

/// Whether `solution` may have lost more than a plain sum over the rows would.
pub(super) fn is_needed(
    problem: &Problem,
    inverse: &GramInverse,
    means: &[f64],
    solution: &Solution,
) -> bool {
    // The intercept is ȳ − x̄·w, in which most digits can cancel.
    let terms: f64 = means.iter().zip(&solution.w).map(|(mean, w)| (mean * w).abs()).sum();
    let cancellation = terms / solution.b.abs().max(f64::MIN_POSITIVE);
    let allowed = (problem.data.input().rows() as f64).clamp(8.0, 1e5);
    inverse.condition * cancellation.max(1.0) > allowed
}

/// Corrects the `solution` for one `output` until rounding is all that is left.
pub(super) fn refine(
    problem: &Problem,
    (inverse, moments): (&GramInverse, &Moments),
    output: usize,
    solution: &mut Solution,
) {
    let (means, total) = (moments.means(), problem.data.total_weight());
    let size =
        |w: &[f64]| w.iter().zip(&moments.variances).map(|(w, v)| w * w * v).sum::<f64>().sqrt();
    let mut previous = f64::INFINITY;
    for _ in 0..8 {
        let mut sums = gradient(problem, output, solution);
        let of_intercept = sums.pop().filter(|_| problem.model.fit_intercept).unwrap_or_default();
        let centered = |j: usize| {
            let penalized = sums[j].plus(problem.penalty.l2 * total, solution.w[j]);
            penalized.plus(-means[j], of_intercept).value() / total
        };
        let correction = inverse.solve(&Vec::from_iter((0..means.len()).map(centered)));
        let change = size(&correction);
        if change.is_nan() || change >= previous {
            return;
        }
        add_scaled(-1.0, &correction, &mut solution.w);
        solution.b -= of_intercept.value() / total - dot(&means, &correction);
        // Each round leaves about this share of the error before it.
        let contraction = (1e3 * f64::EPSILON * inverse.condition).min(1.0);
        if change * contraction <= f64::EPSILON * size(&solution.w) {
            return;
        }
        previous = change;
    }
}

/// Σ weight·residual·[x, 1].
fn gradient(problem: &Problem, output: usize, Solution { w, b }: &Solution) -> Vec<Twofold> {
    let data = problem.data;
    let add = |sums: &mut Vec<Twofold>, block: &Block| {
        for (i, row) in block.range().enumerate() {
            let weight = data.weights().map_or(1.0, |weights| weights[row]);
            let start = Twofold::from(*b).plus(-1.0, data.targets_of(row..row + 1)[output]);
            let residual = block.add_exact_gradient(i, (w, start), weight, sums);
            sums[w.len()] = sums[w.len()].plus(weight, residual);
        }
    };
    let merge = |sums: &mut Vec<Twofold>, other: Vec<Twofold>| {
        sums.iter_mut().zip(other).for_each(|(sum, other)| *sum = sum.plus(1.0, other));
    };
    let pass = Pass::new(data.input(), 1).work_per_entry(8).state_length(w.len() + 1);
    pass.fold(|| vec![Twofold::default(); w.len() + 1], add, merge)
}
