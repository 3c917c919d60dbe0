//! The objective of a linear model with its second derivatives, for Newton-like methods.

use super::landscape::{Flattened, Point, RowByRow};
use super::{Objective, Preconditioner, Sampling};
use crate::error::Result;
use crate::kernel::{self, add_scaled};
use crate::loss::Curvature;
use crate::matrix::{Block, Matrix, Origin, Pass, RowWeights};
use crate::model::{Coefficients, Linear, LinearShape, LinearTarget};
use crate::prior::Penalty;

pub(super) struct Curved<'a> {
    pub landscape: Box<dyn RowByRow + 'a>,
    pub x: &'a Matrix<'a>,
    pub shape: LinearShape,
    pub penalty: Penalty,
    /// Whether a row's scores share one target, and so bend together.
    pub coupled: bool,
    /// Each score's curvature times its row's share, at the last point evaluated.
    pub curvatures: Vec<f64>,
    weights: RowWeights<'a>,
}

impl<'a> Curved<'a> {
    /// `params` is where the search works; its origin is kept.
    pub fn new<'b: 'a, T: LinearTarget, L: Curvature<T>, P>(
        objective: &'a Objective<'b, f64, Linear<T>, L, P>,
        params: &'a mut Coefficients,
    ) -> Self {
        let (data, shape) = (objective.data, objective.model.shape(params));
        Self {
            x: data.input(),
            penalty: objective.penalty,
            coupled: shape.outputs > data.targets_per_row(),
            curvatures: vec![0.0; data.input().rows() * shape.outputs],
            weights: data.row_weights(),
            landscape: Box::new(Flattened::new(objective, params).with_curvatures(L::curvatures)),
            shape,
        }
    }

    pub fn evaluate(&mut self, point: &mut Point) -> Result<()> {
        self.landscape.evaluate_curved(point, &mut self.curvatures)?;
        self.weights.keep_a_trace(&mut self.curvatures);
        Ok(())
    }

    /// Calls `use_them` with the mean diagonal curvature of each row's scores.
    pub fn with_row_curvatures<R>(&self, use_them: impl FnOnce(&[f64]) -> R) -> R {
        let k = self.shape.outputs;
        let mean = |row: &[f64]| match self.coupled {
            true => coupled_diagonal(row).sum::<f64>() / (k - 1) as f64,
            false => kernel::sum(row) / k as f64,
        };
        match k {
            1 => use_them(&self.curvatures),
            _ => use_them(&Vec::from_iter(self.curvatures.chunks(k).map(mean))),
        }
    }

    /// With one score and `Sampling::Every`, this is the Hessian itself.
    pub fn preconditioner(&self, sampling: Sampling) -> Result<Preconditioner> {
        let of = |curvatures: &[f64]| {
            Preconditioner::linear(self.x, curvatures, self.penalty.l2, &self.shape, sampling)
        };
        if !(self.coupled && Preconditioner::affords_blocks(self.x, self.shape.outputs)) {
            return self.with_row_curvatures(of);
        }
        of(&Vec::from_iter(self.curvatures.chunks(self.shape.outputs).flat_map(coupled_diagonal)))
    }

    /// The Hessian times `v`, in one pass.
    pub fn times_hessian(&self, v: &[f64]) -> Vec<f64> {
        let (k, center, coupled, all) =
            (self.shape.outputs, self.shape.center, self.coupled, &self.curvatures);
        let (weights, intercepts) = v.split_at(v.len() - k);
        let add = |block: &Block, product: &mut [f64]| {
            let mut scores = vec![0.0; block.rows() * k];
            block.affine(weights, intercepts, &mut scores);
            let curvatures = &all[block.range().start * k..][..scores.len()];
            if coupled {
                for (row, curvatures) in scores.chunks_mut(k).zip(curvatures.chunks(k)) {
                    let terms = row.iter().zip(curvatures);
                    let (sum, total) = terms.fold((0.0, 0.0), |(s, t), (z, c)| (s + z * c, t + c));
                    let mean = sum / f64::max(total, f64::MIN_POSITIVE);
                    row.iter_mut().for_each(|score| *score -= mean);
                }
            }
            scores.iter_mut().zip(curvatures).for_each(|(score, c)| *score *= c);
            let (of_weights, of_intercepts) = product.split_at_mut(weights.len());
            block.add_transposed_product(&scores, of_weights);
            if center {
                kernel::add_column_sums(&scores, of_intercepts);
            }
        };
        let mut product = Pass::new(self.x, k).from(self.origin()).sum(v.len(), add);
        add_scaled(self.penalty.l2, weights, &mut product[..weights.len()]);
        product
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.shape.origin.as_ref()
    }
}

/// The diagonal of diag(c) − ccᵀ/Σc, kept above zero where c is.
fn coupled_diagonal(c: &[f64]) -> impl Iterator<Item = f64> {
    let total = kernel::sum(c).max(f64::MIN_POSITIVE);
    c.iter().map(move |c| c * (1.0 - c / total).max(1e-12))
}
