//! The units in which gradient descent measures a step.

use rayon::prelude::*;

use super::units::Units;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::LinearShape;

/// A positive definite matrix M that resembles the objective's curvature.
///
/// A gradient step is −M⁻¹g, which is the plain step in coordinates where M is the identity: for a
/// linear model, on centred, scaled and decorrelated features.
#[derive(Clone, Debug)]
pub struct Preconditioner {
    /// The parameters are rows of `outputs`. There is one block for all their columns, or one for
    /// each. Then a row's scores matter only by their differences, and steps keep its sum.
    blocks: Vec<Units>,
    outputs: usize,
}

/// Which rows a linear model's covariance is taken from. Its diagonal always comes from all.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sampling {
    Every,
    /// A sample, or none if there are too many columns.
    Some,
    /// A smaller sample, for one of many blocks.
    Few,
    /// None: the diagonal will do.
    None,
}

impl Preconditioner {
    /// A diagonal M: a positive curvature for each parameter.
    pub fn diagonal(curvatures: Vec<f64>) -> Self {
        Self::of_block(Units::diagonal(curvatures), 1)
    }

    /// The same `units` for each of `outputs`.
    pub(super) fn of_block(units: Units, outputs: usize) -> Self {
        Self { blocks: vec![units], outputs }
    }

    /// The covariance of x plus `l2`, with the rows weighted by `curvatures`: one for each row, or
    /// for each score of a loss that ignores shifts.
    pub(crate) fn linear(
        x: &Matrix,
        curvatures: &[f64],
        l2: f64,
        shape: &LinearShape,
        sampling: Sampling,
    ) -> Result<Self> {
        let blocks = match curvatures.len() / x.rows() {
            1 => vec![Units::linear(x, curvatures, l2, shape, sampling)?],
            k => {
                let of_score = |c: usize| {
                    let own: Vec<f64> = curvatures[c..].iter().step_by(k).copied().collect();
                    let sampling =
                        if sampling == Sampling::None { sampling } else { Sampling::Few };
                    Units::linear(x, &own, l2, shape, sampling).map(Units::smooth_only)
                };
                (0..k).into_par_iter().map(of_score).collect::<Result<_>>()?
            }
        };
        Ok(Self { blocks, outputs: shape.outputs })
    }

    /// Whether there is room for a curvature per score, and a block of M for each.
    pub(super) fn affords_blocks(x: &Matrix, outputs: usize) -> bool {
        let block = if Units::affords_whole(x) { x.columns().pow(2) } else { x.columns() };
        outputs * x.rows().max(block / 4) <= (x.entries() / 16).max(1 << 22)
    }

    fn block(&self, output: usize) -> &Units {
        &self.blocks[output % self.blocks.len()]
    }

    /// The diagonal of M, an entry for each parameter.
    pub(super) fn curvatures(&self, parameters: usize) -> Vec<f64> {
        (0..parameters)
            .map(|at| self.block(at % self.outputs).curvature(at / self.outputs))
            .collect()
    }

    /// Writes d = −rate·M⁻¹g to `step`, and returns dᵀMd.
    pub(super) fn descent(&self, g: &[f64], rate: f64, step: &mut [f64]) -> f64 {
        self.step((g, g), rate, (0.0, 0), step)
    }

    /// Writes the d that minimises gᵀd + dᵀMd/(2·rate) + l1·‖x + d‖₁ to `step`, and returns dᵀMd.
    /// The L1 norm covers the first `penalized` parameters.
    pub(super) fn step(
        &self,
        (x, g): (&[f64], &[f64]),
        rate: f64,
        (l1, penalized): (f64, usize),
        step: &mut [f64],
    ) -> f64 {
        let k = self.outputs;
        if k == 1 {
            return self.block(0).step((x, g), rate, (l1, penalized), step);
        }
        let column =
            |values: &[f64], c: usize| Vec::from_iter(values[c..].iter().step_by(k).copied());
        let (mut length, mut own) = (0.0, vec![0.0; step.len() / k]);
        for c in 0..k {
            length += self.block(c).step(
                (&column(x, c), &column(g, c)),
                rate,
                (l1, penalized / k),
                &mut own,
            );
            (step[c..].iter_mut().step_by(k).zip(&own)).for_each(|(step, own)| *step = *own);
        }
        // Without this, the blocks' steps would mostly shift all the scores together.
        for row in step.chunks_mut(k).filter(|_| self.blocks.len() > 1) {
            let mean = row.iter().sum::<f64>() / k as f64;
            row.iter_mut().for_each(|step| *step -= mean);
        }
        length
    }

    /// √Σ Mⱼⱼ·xⱼ², which scales the effect of rounding the parameters x.
    pub(super) fn size(&self, x: &[f64]) -> f64 {
        let k = self.outputs;
        (0..k).map(|c| self.block(c).squared_size(x[c..].iter().step_by(k))).sum::<f64>().sqrt()
    }
}
