//! A linear model's loss to second order, as plain means over rows, which any machine can add up.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::gradient::{CurvatureOf, Curvatures};
use super::units::Units;
use super::{Objective, Preconditioner};
use crate::error::{Error, Result};
use crate::loss::{Class, Curvature};
use crate::matrix::{Covariance, Data, Moments, RowWeights};
use crate::model::{Coefficients, Differentiable, Linear};
use crate::prior::{Flat, Penalty};

/// What follows the loss and its gradient in the list of means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Bend {
    Nothing,
    /// With c the curvature of a row's scores: c, then c·x and c·x² for each column.
    Diagonal,
    /// For each pair of classes, their curvature times the outer product of (x, 1).
    Whole,
}

/// The layout of the means.
#[derive(Clone, Copy)]
pub(crate) struct Expansion {
    pub columns: usize,
    pub scores: usize,
    pub bend: Bend,
}

impl Expansion {
    pub fn parameters(&self) -> usize {
        (self.columns + 1) * self.scores
    }

    pub fn length(&self) -> usize {
        let of_bend = match self.bend {
            Bend::Nothing => 0,
            Bend::Diagonal => 1 + 2 * self.columns,
            Bend::Whole => self.pairs().count() * (self.columns + 1).pow(2),
        };
        1 + self.parameters() + of_bend
    }

    /// A lone score is paired with the fixed one of the first class.
    fn pairs(&self) -> impl Iterator<Item = (usize, Option<usize>)> + use<> {
        let lone = (self.scores == 1).then_some((0, None));
        (0..self.scores).flat_map(|a| (0..a).map(move |b| (a, Some(b)))).chain(lone)
    }

    /// The means over the rows of `data`.
    pub fn means<L: Curvature<Class>>(
        &self,
        (model, loss): (&Linear<Class>, &L),
        data: &Data<Class>,
        params: &Coefficients,
    ) -> Result<Vec<f64>> {
        let (x, k, origin) = (data.input(), self.scores, model.origin(params));
        let (per_row, exact) = match self.bend {
            Bend::Nothing => (0, None),
            Bend::Diagonal => (1, None),
            Bend::Whole => (k, Some(L::curvatures as CurvatureOf<L, Class>)),
        };
        let (mut means, mut all) =
            (vec![0.0; 1 + self.parameters()], vec![0.0; x.rows() * per_row]);
        let objective = Objective::new((model, loss, &Flat), data, None)?;
        means[0] =
            objective.evaluate(params, &mut means[1..], Curvatures { out: &mut all, exact })?;
        if !means[0].is_finite() {
            return Err(Error::Overflow { quantity: "the loss" });
        }
        if self.bend == Bend::Diagonal {
            data.row_weights().keep_a_trace(&mut all);
            let weights = RowWeights::of(&all);
            let of_columns = Moments::around(x, origin, weights);
            means.push(weights.total);
            means.extend(of_columns.iter().map(|mean| weights.total * mean));
        }
        for (a, b) in self.pairs().filter(|_| self.bend == Bend::Whole) {
            // diag(c) − ccᵀ/Σc is the sum over pairs of cₐc_b/Σc·(eₐ − e_b)(eₐ − e_b)ᵀ.
            let of_pair = |c: &[f64]| {
                c[a] * b.map_or(1.0, |b| c[b] / c.iter().sum::<f64>().max(f64::MIN_POSITIVE))
            };
            let mut own = Vec::from_iter(all.chunks(k).map(of_pair));
            data.row_weights().keep_a_trace(&mut own);
            let weights = RowWeights::of(&own);
            let products = Covariance::products_around(x, origin, weights);
            means.extend(products.iter().map(|mean| weights.total * mean));
        }
        Ok(means)
    }

    /// The curvature of the objective, from what follows the gradient. Without `center` the
    /// intercepts stay as they are.
    pub(super) fn units(&self, bend: &[f64], penalty: Penalty, center: bool) -> Preconditioner {
        if self.bend == Bend::Whole {
            return Preconditioner::of_block(Units::whole(self.hessian(bend, penalty, center)), 1);
        }
        let (mass, (sums, squares)) = (bend[0], bend[1..].split_at(self.columns));
        let [sums, squares] = [sums, squares].map(|own| own.iter().map(|x| x / mass).collect());
        let Moments { offsets, variances, .. } = Moments::from_sums(None, sums, squares, center);
        let units =
            Units::of_moments(mass, (center.then_some(offsets), &variances), None, penalty.l2);
        Preconditioner::of_block(units, self.scores)
    }

    fn hessian(&self, bend: &[f64], penalty: Penalty, center: bool) -> Array2<f64> {
        let (p, k) = (self.columns, self.scores);
        let free = p + usize::from(center);
        let mut hessian = Array2::<f64>::zeros((self.parameters(), self.parameters()));
        for ((a, b), lower) in self.pairs().zip(bend.chunks((p + 1) * (p + 1))) {
            for (i, j) in (0..free).flat_map(|i| (0..free).map(move |j| (i, j))) {
                let product = lower[i.max(j) * (p + 1) + i.min(j)];
                hessian[[i * k + a, j * k + a]] += product;
                if let Some(b) = b {
                    hessian[[i * k + b, j * k + b]] += product;
                    hessian[[i * k + a, j * k + b]] -= product;
                    hessian[[i * k + b, j * k + a]] -= product;
                }
            }
        }
        // Shifting all the scores together changes no loss, so only an L1 penalty has use for it.
        for j in (0..free).filter(|&j| k > 1 && (j == p || penalty.l1 == 0.0)) {
            let mut own = hessian.slice_mut(ndarray::s![j * k..(j + 1) * k, j * k..(j + 1) * k]);
            own += own.diag().sum() / (k * k) as f64;
        }
        hessian.diag_mut().iter_mut().take(p * k).for_each(|entry| *entry += penalty.l2);
        hessian
    }
}
