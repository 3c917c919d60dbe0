//! The objective of a differentiable model: scores, loss and gradient fused in one pass.

use super::Objective;
use crate::error::Result;
use crate::kernel;
use crate::loss::{Loss, Squared};
use crate::matrix::{Block, Pass, RowWeights};
use crate::model::{Coefficients, Differentiable, Linear};

impl<M: Differentiable, L: Loss<f64, M::Target>, P> Objective<'_, f64, M, L, P> {
    /// The objective: the weighted mean loss plus the penalty.
    pub fn value(&self, params: &M::Params) -> Result<f64> {
        Ok(self.evaluate(params, &mut [], &mut [])? + self.penalty_value(params))
    }

    /// The weighted mean loss, with its gradient written to `gradient`, in one pass over the data.
    ///
    /// The penalty is left to [`proximal`](Self::proximal). NaN or infinity in the input is an
    /// error; if the parameters cause them, they are returned.
    ///
    /// # Panics
    /// If `gradient` is not as long as the parameters.
    pub fn loss_and_gradient(&self, params: &M::Params, gradient: &mut [f64]) -> Result<f64> {
        assert_eq!(gradient.len(), params.as_ref().len());
        self.evaluate(params, gradient, &mut [])
    }

    /// Applies the penalty's proximal step, for a gradient step of size `step`.
    pub fn proximal(&self, params: &mut M::Params, step: f64) {
        let penalized = self.model.penalized(params);
        for value in &mut params.as_mut()[..penalized] {
            *value = self.penalty.proximal(*value, step);
        }
    }

    /// The penalty on these parameters.
    pub fn penalty_value(&self, params: &M::Params) -> f64 {
        let penalized = self.model.penalized(params);
        self.penalty.value(&params.as_ref()[..penalized])
    }

    /// The mean loss. Unless they are empty, it also fills `gradient`, and `curvatures` with each
    /// row's share of the loss's curvature hint.
    pub(super) fn evaluate(
        &self,
        params: &M::Params,
        gradient: &mut [f64],
        curvatures: &mut [f64],
    ) -> Result<f64> {
        let (model, x, weights) = (self.model, self.data.input(), self.data.row_weights());
        let width = model.scores_per_row(params);
        let visit = |sums: &mut Sums, block: &Block, curvatures: &mut [f64]| {
            let targets = model.targets(block, self.data.targets_of(block.range()));
            sums.prepare(block, width, targets.len(), weights);
            model.forward(params, block, &mut sums.scores);
            (self.loss).evaluate(&sums.scores, &targets, &mut sums.values, &mut sums.slopes);
            sums.add_values();
            if !curvatures.is_empty() {
                (self.loss).curvature_hint(&sums.scores, &targets, &sums.slopes, &mut sums.values);
                sums.share_out_values(curvatures);
            }
            if !sums.gradient.is_empty() {
                weigh_rows(&mut sums.slopes, &sums.shares);
                model.backward(params, block, &sums.slopes, &mut sums.gradient);
            }
        };
        let pass = Pass::new(x, width).from(model.origin(params));
        let sums = Sums::over(pass, gradient.len(), curvatures, &visit);
        gradient.copy_from_slice(&sums.gradient);
        if !(sums.loss.is_finite() && kernel::all_finite(gradient)) {
            x.check_finite()?;
        }
        Ok(sums.loss)
    }
}

impl<P> Objective<'_, f64, Linear, Squared, P> {
    /// The objective, given a mean loss that was found by subtracting from `loss_at_zero`. If the
    /// fit is so close that few of its digits are left, the residuals are summed instead.
    pub(crate) fn value_near(
        &self,
        params: &Coefficients,
        loss: f64,
        loss_at_zero: f64,
    ) -> Result<f64> {
        if loss > 1e-6 * loss_at_zero {
            return Ok(loss + self.penalty_value(params));
        }
        self.value(params)
    }
}

/// One part's running sums, and its buffers for a block.
#[derive(Default)]
struct Sums {
    loss: f64,
    gradient: Vec<f64>,
    scores: Vec<f64>,
    values: Vec<f64>,
    slopes: Vec<f64>,
    shares: Vec<f64>,
}

type Visit<'a> = dyn Fn(&mut Sums, &Block, &mut [f64]) + Sync + 'a;

impl Sums {
    /// Not generic, so that the pass is compiled once, with this crate.
    fn over(pass: Pass, length: usize, curvatures: &mut [f64], visit: &Visit) -> Self {
        let start = || Self { gradient: vec![0.0; length], ..Self::default() };
        let merge = |sums: &mut Self, other: Self| {
            sums.loss += other.loss;
            kernel::add_scaled(1.0, &other.gradient, &mut sums.gradient);
        };
        (pass.state_length(length + 1)).fold_into(curvatures, start, visit, merge)
    }

    fn prepare(&mut self, block: &Block, width: usize, targets: usize, weights: RowWeights) {
        self.scores.clear();
        self.scores.resize(block.rows() * width, 0.0);
        self.slopes.resize(block.rows() * width, 0.0);
        self.values.resize(targets, 0.0);
        weights.shares(block.range(), &mut self.shares);
    }

    fn add_values(&mut self) {
        weigh_rows(&mut self.values, &self.shares);
        self.loss += kernel::sum(&self.values);
    }

    /// Each row's mean value times its share.
    fn share_out_values(&mut self, out: &mut [f64]) {
        weigh_rows(&mut self.values, &self.shares);
        match self.values.len() / out.len() {
            1 => out.copy_from_slice(&self.values),
            width => (out.iter_mut().zip(self.values.chunks(width)))
                .for_each(|(out, row)| *out = kernel::sum(row) / width as f64),
        }
    }
}

/// Multiplies each row by its share. A row without weight counts for nothing, even if infinite.
fn weigh_rows(values: &mut [f64], shares: &[f64]) {
    let weigh =
        |value: &mut f64, share: f64| *value = if share > 0.0 { *value * share } else { 0.0 };
    match values.len() / shares.len() {
        1 => (values.iter_mut().zip(shares)).for_each(|(value, &share)| weigh(value, share)),
        width => (values.chunks_mut(width).zip(shares))
            .for_each(|(row, &share)| row.iter_mut().for_each(|value| weigh(value, share))),
    }
}
