//! The objective of a differentiable model: scores, loss and gradient fused in one pass.

use super::Objective;
use crate::error::Result;
use crate::kernel;
use crate::loss::{Loss, Squared};
use crate::matrix::{Block, Pass};
use crate::model::{Coefficients, Differentiable, Linear, Tape};

/// [`Curvature::curvatures`](crate::loss::Curvature::curvatures).
pub(super) type CurvatureOf<L, T> = fn(&L, &[f64], &[T], &[f64], &mut [f64]);

/// Where a pass writes the loss's curvature times each row's share, unless `out` is empty: the
/// `exact` one of each score, or else a hint for each row.
pub(super) struct Curvatures<'a, L, T> {
    pub out: &'a mut [f64],
    pub exact: Option<CurvatureOf<L, T>>,
}

impl<L, T> Curvatures<'_, L, T> {
    pub fn none() -> Self {
        Self { out: &mut [], exact: None }
    }
}

impl<M: Differentiable, L: Loss<f64, M::Target>, P> Objective<'_, f64, M, L, P> {
    /// The objective: the weighted mean loss plus the penalty.
    pub fn value(&self, params: &M::Params) -> Result<f64> {
        Ok(self.evaluate(params, &mut [], Curvatures::none())? + self.penalty_value(params))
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
        self.evaluate(params, gradient, Curvatures::none())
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

    /// The mean loss. It also fills `gradient`, unless that is empty.
    pub(super) fn evaluate(
        &self,
        params: &M::Params,
        gradient: &mut [f64],
        Curvatures { out, exact }: Curvatures<L, M::Target>,
    ) -> Result<f64> {
        let (model, x, weights) = (self.model, self.data.input(), self.data.row_weights());
        let objective = self.penalty_only();
        let visit = |sums: &mut Sums, block: &Block, out: &mut [f64]| {
            weights.shares(block.range(), &mut sums.shares);
            objective.add_block(
                params,
                (block, objective.data.targets_of(block.range())),
                sums,
                Curvatures { out, exact },
            );
        };
        let work = model.scores_per_row(params).max(params.as_ref().len() / (x.columns() + 1));
        let pass = Pass::new(x, work).from(model.origin(params));
        let sums = Sums::over(pass, gradient.len(), out, &visit);
        gradient.copy_from_slice(&sums.gradient);
        if !(sums.loss.is_finite() && kernel::all_finite(gradient)) {
            x.check_finite()?;
        }
        Ok(sums.loss)
    }

    /// Adds the loss and gradient of a block, whose rows have the shares in `sums`.
    pub(super) fn add_block(
        &self,
        params: &M::Params,
        (block, targets): (&Block, &[M::Target]),
        sums: &mut Sums,
        Curvatures { out, exact }: Curvatures<L, M::Target>,
    ) {
        let targets = self.model.targets(block, targets);
        sums.prepare(block.rows() * self.model.scores_per_row(params), targets.len());
        self.model.forward_recording(params, block, &mut sums.scores, &mut sums.tape);
        self.loss.evaluate(&sums.scores, &targets, &mut sums.values, &mut sums.slopes);
        sums.add_values();
        match exact {
            _ if out.is_empty() => {}
            Some(exact) => {
                exact(self.loss, &sums.scores, &targets, &sums.slopes, out);
                weigh_rows(out, &sums.shares);
            }
            None => {
                self.loss.curvature_hint(&sums.scores, &targets, &sums.slopes, &mut sums.values);
                sums.share_out_values(out);
            }
        }
        if !sums.gradient.is_empty() {
            weigh_rows(&mut sums.slopes, &sums.shares);
            self.model.backward_recorded(
                params,
                block,
                &sums.slopes,
                &mut sums.gradient,
                &mut sums.tape,
            );
        }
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
pub(super) struct Sums {
    pub loss: f64,
    tape: Tape,
    pub gradient: Vec<f64>,
    scores: Vec<f64>,
    values: Vec<f64>,
    slopes: Vec<f64>,
    pub shares: Vec<f64>,
}

type Visit<'a> = dyn Fn(&mut Sums, &Block, &mut [f64]) + Sync + 'a;

impl Sums {
    /// For a gradient of this `length`.
    pub fn new(length: usize) -> Self {
        Self { gradient: vec![0.0; length], ..Self::default() }
    }

    /// The same for a mini-batch, whose noise hides some rounding.
    pub fn rough(length: usize) -> Self {
        Self { tape: Tape { is_rough: true, ..Tape::default() }, ..Self::new(length) }
    }

    /// Not generic, so that the pass is compiled once, with this crate.
    fn over(pass: Pass, length: usize, curvatures: &mut [f64], visit: &Visit) -> Self {
        let merge = |sums: &mut Self, other: Self| {
            sums.loss += other.loss;
            kernel::add_scaled(1.0, &other.gradient, &mut sums.gradient);
        };
        (pass.state_length(length + 1)).fold_into(curvatures, || Self::new(length), visit, merge)
    }

    fn prepare(&mut self, scores: usize, targets: usize) {
        self.scores.clear();
        self.scores.resize(scores, 0.0);
        self.slopes.resize(scores, 0.0);
        self.values.resize(targets, 0.0);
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
    kernel::for_each_row(values, shares, |_, value, share| {
        *value = if share > 0.0 { *value * share } else { 0.0 }
    });
}
