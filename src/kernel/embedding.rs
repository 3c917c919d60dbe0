//! The arithmetic of training word vectors, on rows that other threads are changing too.
//!
//! Every function takes the rows' `width` and works on whole registers; the padding is zero and
//! stays zero.

#![allow(clippy::needless_range_loop, reason = "tiles are indexed alike, by constants")]

use pulp::Simd;

use super::{Row, dispatch::dispatch, vector::Vector};

/// The most input rows in one block: with their errors they fill the 16 registers of AVX2.
pub const MAX_INPUTS: usize = 6;

/// Writes the product of output `j` and input `i` to `scores[j * inputs.len() + i]`.
pub fn score_block(width: usize, inputs: &[Row], outputs: &[Row], scores: &mut [f32]) {
    dispatch!(|simd| match inputs.len() {
        1 => score::<_, 1, 6>(simd, width, inputs, outputs, scores),
        2 => score::<_, 2, 3>(simd, width, inputs, outputs, scores),
        3 => score::<_, 3, 3>(simd, width, inputs, outputs, scores),
        4 => score::<_, 4, 2>(simd, width, inputs, outputs, scores),
        5 => score::<_, 5, 2>(simd, width, inputs, outputs, scores),
        _ => score::<_, MAX_INPUTS, 2>(simd, width, inputs, outputs, scores),
    })
}

/// `M` inputs against `N` outputs at a time, so that each load feeds several products.
#[inline(always)]
fn score<S: Simd, const M: usize, const N: usize>(
    simd: S,
    width: usize,
    inputs: &[Row],
    outputs: &[Row],
    scores: &mut [f32],
) {
    let registers = width.div_ceil(S::F32_LANES);
    let inputs = Row::tile::<S, M>(inputs, registers);
    let zero = Vector::splat(simd, 0.0);
    for (outputs, scores) in outputs.chunks(N).zip(scores.as_chunks_mut::<M>().0.chunks_mut(N)) {
        let outputs = Row::tile::<S, N>(outputs, registers);
        let mut sums = [[zero; M]; N];
        for r in 0..registers {
            let mut output = [zero; N];
            for j in 0..N {
                output[j] = outputs[j][r].get(simd);
            }
            for i in 0..M {
                let input = inputs[i][r].get(simd);
                for j in 0..N {
                    sums[j][i] = input.mul_add(output[j], sums[j][i]);
                }
            }
        }
        for j in 0..N {
            if let Some(scores) = scores.get_mut(j) {
                for i in 0..M {
                    scores[i] = sums[j][i].sum();
                }
            }
        }
    }
}

/// One step of gradient descent on a block that [`score_block`] scored.
#[derive(Clone, Copy)]
pub struct BlockStep<'a> {
    pub inputs: &'a [Row<'a>],
    pub outputs: &'a [Row<'a>],
    /// The rows that take the inputs' errors: one per input, or any number for a single input.
    pub learners: &'a [Row<'a>],
    /// The derivative of the loss by each score.
    pub gradients: &'a [f32],
    pub rate: f32,
}

impl BlockStep<'_> {
    /// Moves the outputs and the learners, each by what the other side was before the step.
    pub fn take(&self, width: usize) {
        dispatch!(|simd| match self.inputs.len() {
            1 => self.sweep::<_, 1, 6>(simd, width),
            2 => self.sweep::<_, 2, 2>(simd, width),
            3 => self.sweep::<_, 3, 2>(simd, width),
            4 => self.sweep::<_, 4, 1>(simd, width),
            5 => self.sweep::<_, 5, 1>(simd, width),
            _ => self.sweep::<_, MAX_INPUTS, 1>(simd, width),
        })
    }

    #[inline(always)]
    fn sweep<S: Simd, const M: usize, const C: usize>(&self, simd: S, width: usize) {
        let registers = width.div_ceil(S::F32_LANES);
        let tiled = registers / C * C;
        for first in (0..tiled).step_by(C) {
            self.columns::<S, M, C>(simd, first);
        }
        for first in tiled..registers {
            self.columns::<S, M, 1>(simd, first);
        }
    }

    /// Holds `C` registers of each input and of its error while the outputs stream past.
    #[inline(always)]
    fn columns<S: Simd, const M: usize, const C: usize>(&self, simd: S, first: usize) {
        let (zero, step) = (Vector::splat(simd, 0.0), Vector::splat(simd, -self.rate));
        let (mut moves, mut errors) = ([[zero; C]; M], [[zero; C]; M]);
        for i in 0..M {
            let input = self.inputs[i].span::<S, C>(first);
            for c in 0..C {
                moves[i][c] = step * input[c].get(simd);
            }
        }
        for (output, gradients) in self.outputs.iter().zip(self.gradients.as_chunks::<M>().0) {
            let gradients = *gradients;
            for (c, lanes) in output.span::<S, C>(first).iter().enumerate() {
                let before = lanes.get(simd);
                // Two partial sums halve the chain of latencies.
                let mut after = [before; 2];
                for i in 0..M {
                    let gradient = Vector::splat(simd, gradients[i]);
                    errors[i][c] = gradient.mul_add(before, errors[i][c]);
                    after[i % 2] = match i == 1 {
                        true => gradient * moves[i][c],
                        false => gradient.mul_add(moves[i][c], after[i % 2]),
                    };
                }
                lanes.set(if M == 1 { after[0] } else { after[0] + after[1] });
            }
        }
        for i in 0..M {
            let learners = if M == 1 { self.learners } else { &self.learners[i..=i] };
            for learner in learners {
                for (c, lanes) in learner.span::<S, C>(first).iter().enumerate() {
                    lanes.set(step.mul_add(errors[i][c], lanes.get(simd)));
                }
            }
        }
    }
}

/// Sets `total` to `scale` times the sum of `rows`.
pub fn combine_rows(width: usize, rows: &[Row], scale: f32, total: Row) {
    #[inline(always)]
    fn columns<S: Simd, const C: usize>(simd: S, first: usize, rows: &[Row], scale: f32, to: Row) {
        let mut sums = [Vector::splat(simd, 0.0); C];
        for row in rows {
            for (sum, lanes) in sums.iter_mut().zip(row.span::<S, C>(first)) {
                *sum = *sum + lanes.get(simd);
            }
        }
        for (sum, lanes) in sums.into_iter().zip(to.span::<S, C>(first)) {
            lanes.set(sum * Vector::splat(simd, scale));
        }
    }
    #[inline(always)]
    fn run<S: Simd>(simd: S, width: usize, rows: &[Row], scale: f32, total: Row) {
        let registers = width.div_ceil(S::F32_LANES);
        let tiled = registers / 6 * 6;
        for first in (0..tiled).step_by(6) {
            columns::<S, 6>(simd, first, rows, scale, total);
        }
        for first in tiled..registers {
            columns::<S, 1>(simd, first, rows, scale, total);
        }
    }
    dispatch!(|simd| run(simd, width, rows, scale, total))
}

/// Adds `share` of what `copy` has gained over `base` to `original`, then sets all three alike.
pub fn merge_row(width: usize, [original, copy, base]: [Row; 3], share: f32) {
    #[inline(always)]
    fn run<S: Simd>(simd: S, width: usize, rows: [Row; 3], share: f32) {
        let registers = width.div_ceil(S::F32_LANES);
        let [original, copy, base] = Row::tile::<S, 3>(&rows, registers);
        for r in 0..registers {
            let gain = copy[r].get(simd) - base[r].get(simd);
            let merged = gain.mul_add(Vector::splat(simd, share), original[r].get(simd));
            for row in [original, copy, base] {
                row[r].set(merged);
            }
        }
    }
    dispatch!(|simd| run(simd, width, [original, copy, base], share))
}

/// A row of parameters, with the sum of the squares of each one's steps before scaling.
#[derive(Clone, Copy)]
pub struct AdaptiveRow<'a> {
    pub values: Row<'a>,
    pub squares: Row<'a>,
}

/// Writes the product of each pair of rows to `scores`.
pub fn score_pairs(width: usize, pairs: &[[AdaptiveRow; 2]], scores: &mut [f32]) {
    dispatch!(|simd| for ([a, b], product) in pairs.iter().zip(scores) {
        score::<_, 1, 1>(simd, width, &[a.values], &[b.values], std::slice::from_mut(product));
    })
}

/// One step of AdaGrad on a pair, where `slope` is the rate times the derivative by its product.
pub fn adapt_pair(width: usize, pair: [AdaptiveRow; 2], slope: f32) {
    #[inline(always)]
    fn run<S: Simd>(simd: S, width: usize, [a, b]: [AdaptiveRow; 2], slope: f32) {
        let registers = width.div_ceil(S::F32_LANES);
        let values = Row::tile::<S, 2>(&[a.values, b.values], registers);
        let squares = Row::tile::<S, 2>(&[a.squares, b.squares], registers);
        let (slope, one) = (Vector::splat(simd, slope), Vector::splat(simd, 1.0));
        for r in 0..registers {
            let before = [values[0][r].get(simd), values[1][r].get(simd)];
            for side in 0..2 {
                let (step, sum) = (slope * before[1 - side], squares[side][r].get(simd));
                values[side][r].set(before[side] - step / (one + sum).sqrt());
                squares[side][r].set(step.mul_add(step, sum));
            }
        }
    }
    dispatch!(|simd| run(simd, width, pair, slope))
}
