//! k-fold cross-validation along a path.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{AlphaPath, Folds, Supervised};
use crate::error::{Error, Result, consistent};
use crate::estimator::Estimator;
use crate::file::Persist;
use crate::kernel::{self, Float};
use crate::loss::{Class, Loss};
use crate::matrix::{AsMatrix, AsVector, Block, Data, Pass, folds};
use crate::model::{Coefficients, Linear, LinearTarget};
use crate::optimizer::Optimizer;
use crate::prior::Prior;

/// The fits that are scored in one pass over a fold's held-out rows.
const SCORED_TOGETHER: usize = 24;

/// The strength of the prior that predicted held-out rows best, and the fit to all rows under it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored<Fit>")]
pub struct Validated<Fit> {
    alphas: Vec<f64>,
    losses: Vec<f64>,
    best: usize,
    fit: Fit,
}

#[derive(Deserialize)]
struct Stored<Fit> {
    alphas: Vec<f64>,
    losses: Vec<f64>,
    best: usize,
    fit: Fit,
}

impl<Fit> TryFrom<Stored<Fit>> for Validated<Fit> {
    type Error = Error;

    fn try_from(Stored { alphas, losses, best, fit }: Stored<Fit>) -> Result<Self> {
        consistent(
            alphas.len() == losses.len() && best < alphas.len(),
            "a loss for each strength",
        )?;
        Ok(Self { alphas, losses, best, fit })
    }
}

impl<Fit: Persist> Persist for Validated<Fit> {
    fn kind() -> String {
        format!("Validated<{}>", Fit::kind())
    }
}

impl<Fit> Validated<Fit> {
    pub(super) fn of_least(
        alphas: Vec<f64>,
        losses: Vec<f64>,
        fit: impl FnOnce(f64) -> Result<Fit>,
    ) -> Result<Self> {
        let best =
            (0..alphas.len()).fold(0, |best, i| if losses[i] < losses[best] { i } else { best });
        Ok(Self { fit: fit(alphas[best])?, alphas, losses, best })
    }

    /// The chosen strength; of equals, the largest.
    pub fn alpha(&self) -> f64 {
        self.alphas[self.best]
    }

    /// The fit to all rows.
    pub fn fit(&self) -> &Fit {
        &self.fit
    }

    /// The same, by value.
    pub fn into_fit(self) -> Fit {
        self.fit
    }

    /// The strengths that were tried, from the largest down.
    pub fn alphas(&self) -> &[f64] {
        &self.alphas
    }

    /// The weighted mean loss of held-out rows at each. Squared loss is half the squared error.
    pub fn losses(&self) -> &[f64] {
        &self.losses
    }
}

impl<T: LinearTarget, L: Loss<f64, T>, O: Sync, P: Prior> Estimator<Linear<T>, L, O, AlphaPath<P>> {
    /// Chooses the strength by k-fold cross-validation, the folds in parallel. x is not copied.
    pub fn cross_validate<F: Float, Y>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = Y>,
    ) -> Result<Validated<T::Fit>>
    where
        T: Supervised<F, Y>,
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        self.validate(T::prepare(&self.model, Data::unlabeled(&x)?, y.as_vector())?)
    }

    /// The same with a weight for each row. A row's whole weight goes into one fold.
    pub fn cross_validate_weighted<F: Float, Y>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = Y>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<Validated<T::Fit>>
    where
        T: Supervised<F, Y>,
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        self.validate(T::prepare(
            &self.model,
            Data::unlabeled(&x)?.weighted(&weights)?,
            y.as_vector(),
        )?)
    }

    fn validate<F: Float, Y>(
        &self,
        (data, labels): (Data<T>, T::Labels),
    ) -> Result<Validated<T::Fit>>
    where
        T: Supervised<F, Y>,
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        let alphas = self.strengths(&data)?;
        let folds = self.prior.held_out_rows(&data, |row| data.targets()[row].stratum())?;
        let of_fold = |held_out: &Vec<usize>| {
            let (mut losses, mut waiting) = (Vec::new(), Vec::new());
            self.follow(&data.without_rows(held_out), &alphas, |_, params, _| {
                waiting.push(params);
                if waiting.len() == SCORED_TOGETHER || losses.len() + waiting.len() == alphas.len()
                {
                    losses.extend(losses_on(
                        &self.loss,
                        &data,
                        held_out,
                        &std::mem::take(&mut waiting),
                    ));
                }
                Ok(())
            })?;
            Ok(losses)
        };
        let mut losses = vec![0.0; alphas.len()];
        for of_fold in folds.par_iter().map(of_fold).collect::<Vec<Result<Vec<f64>>>>() {
            kernel::add_scaled(1.0, &of_fold?, &mut losses);
        }
        self.refit((data, labels), alphas, losses)
    }

    /// Fits all rows at the strength of least loss.
    pub(super) fn refit<F: Float, Y>(
        &self,
        (data, labels): (Data<T>, T::Labels),
        alphas: Vec<f64>,
        losses: Vec<f64>,
    ) -> Result<Validated<T::Fit>>
    where
        T: Supervised<F, Y>,
        O: Optimizer<f64, Linear<T>, L, P>,
    {
        Validated::of_least(alphas, losses, |alpha| {
            let mut fit = None;
            self.follow(&data, &[alpha], |stage, params, report| {
                fit = Some(T::wrap(stage, &labels, params, report)?);
                Ok(())
            })?;
            Ok(fit.expect("each objective is visited"))
        })
    }
}

impl<P> AlphaPath<P> {
    /// The rows of each fold, in order. Rows without weight are in none.
    fn held_out_rows<T: Clone>(
        &self,
        data: &Data<T>,
        stratum: impl Fn(usize) -> Class,
    ) -> Result<Vec<Vec<usize>>> {
        let weights = data.row_weights();
        let rows = (0..data.input().rows()).filter(|&row| weights.share(row) > 0.0).collect();
        match &self.folds {
            Folds::Given(fold_of_row) => {
                data.check_length("folds", fold_of_row.len())?;
                folds::group(rows, |row| fold_of_row[row])
            }
            &Folds::Random(count) => folds::deal(&folds::shuffle(rows, stratum, self.seed), count),
        }
    }
}

/// For each of `fits`, the sum over `rows` of their loss times their share of all the weight.
fn losses_on<T: LinearTarget>(
    loss: &impl Loss<f64, T>,
    data: &Data<T>,
    rows: &[usize],
    fits: &[Coefficients],
) -> Vec<f64> {
    let (joined, k) = (Coefficients::side_by_side(fits), fits[0].intercepts().len());
    let ((_, weights, intercepts), row_weights) = (joined.parts(), data.row_weights());
    let add = |block: &Block, totals: &mut [f64]| {
        let rows = &rows[block.range()];
        let targets: Vec<T> = rows.iter().map(|&row| data.targets()[row]).collect();
        let shares: Vec<f64> = rows.iter().map(|&row| row_weights.share(row)).collect();
        let mut all = vec![0.0; rows.len() * intercepts.len()];
        block.affine(weights, intercepts, &mut all);
        let (mut scores, mut slopes, mut values) =
            (vec![0.0; rows.len() * k], vec![0.0; rows.len() * k], shares.clone());
        for (fit, total) in totals.iter_mut().enumerate() {
            for c in 0..k {
                let own = all[fit * k + c..].iter().step_by(intercepts.len());
                scores[c..].iter_mut().step_by(k).zip(own).for_each(|(to, from)| *to = *from);
            }
            loss.evaluate(&scores, &targets, &mut values, &mut slopes);
            *total += kernel::dot(&values, &shares);
        }
    };
    Pass::new(data.input(), intercepts.len()).select(Some(rows)).sum(fits.len(), add)
}
