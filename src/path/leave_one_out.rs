//! Ridge regression's leave-one-out error, exactly, from one decomposition (Allen, 1974).
//!
//! Leaving a row out turns its residual e into e/(1 − h), where h is its leverage. Along the axes
//! of the covariance, both are sums whose terms depend on α only through 1/(variance + α).

use ndarray::{Array2, aview1};

use super::{AlphaPath, Validated};
use crate::error::{Error, Result, require_positive};
use crate::estimator::Estimator;
use crate::kernel::{self, Float};
use crate::least_squares::{LinearFit, NormalEquation, Wide};
use crate::linalg::{self, Spectrum};
use crate::loss::Squared;
use crate::matrix::{
    AsMatrix, AsVector, Block, Centered, Data, Decomposition, LARGEST_SIDE, Matrix, Pass,
    Projection, RESOLUTION, Target,
};
use crate::model::{Linear, Model};
use crate::optimizer::Objective;
use crate::prior::L2;

const WHAT: &str = "leave-one-out";

impl Estimator<Linear, Squared, NormalEquation, AlphaPath<L2>> {
    /// Chooses the strength by the exact loss of each row under a fit to all the others.
    ///
    /// It costs a few fits, however many rows and strengths there are.
    ///
    /// # Errors
    /// Those of a fit; a strength of zero; under three rows; and over 10,000 columns, unless x is
    /// dense and has fewer rows than that.
    pub fn leave_one_out<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
    ) -> Result<Validated<LinearFit<F>>> {
        self.leave_out(Data::new(&x, &y)?)
    }

    /// The same with a weight for each row. As a weight of 2 is two rows, only one is left out.
    pub fn leave_one_out_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<Validated<LinearFit<F>>> {
        self.leave_out(Data::new(&x, &y)?.weighted(&weights)?)
    }

    fn leave_out<F: Float>(&self, data: Data) -> Result<Validated<LinearFit<F>>> {
        let (alphas, center) = (self.strengths(&data)?, self.model.fit_intercept);
        let (x, total, floor) = (data.input(), data.total_weight(), alphas[alphas.len() - 1]);
        require_positive("alpha", floor)?;
        if total <= 2.0 {
            return Err(Error::NotEnoughRows { what: WHAT, needed: 2, total });
        }
        let is_wide = !x.is_sparse() && x.rows() <= x.columns().min(LARGEST_SIDE);
        if is_wide && data.weights().is_none() {
            let x = Centered::new(x, data.row_weights(), center)?;
            let gram = x.row_gram();
            if let Some(coordinates) = Coordinates::of_row_gram(&data, (&x, &gram), floor)? {
                let losses = losses(&data, center, coordinates, &alphas);
                return Validated::of_least(alphas, losses, |alpha| {
                    self.fit_wide(&data, (x, gram), alpha)
                });
            }
        }
        let losses = losses(&data, center, Coordinates::of_axes(&data, center, floor)?, &alphas);
        self.refit::<F, F>((data, ()), alphas, losses)
    }

    fn fit_wide<F: Float>(
        &self,
        data: &Data,
        known: (Centered, Array2<f64>),
        alpha: f64,
    ) -> Result<LinearFit<F>> {
        let (prior, mut params) = (L2(alpha), self.model.initialize(data)?);
        let problem =
            Objective::new((&self.model, &Squared, &prior), data, self.callback())?.penalty_only();
        let report = Wide::solve_with(&problem, known, &mut params)?;
        LinearFit::new((&Squared, problem.penalty), data, params.without_origin(), report)
    }
}

fn losses(data: &Data, center: bool, coordinates: Coordinates, alphas: &[f64]) -> Vec<f64> {
    let Coordinates { rows, axes, variances, y, xy } = coordinates;
    let (total, weights) = (data.total_weight(), data.row_weights());
    let rank = variances.len();
    // The objective is a mean, so with one row fewer the same α is a smaller penalty on the sum.
    let shrink =
        |(k, a): (usize, usize)| (variances[k] + alphas[a] * (total - 1.0) / total).recip();
    let to_leverages = Array2::from_shape_fn((rank, alphas.len()), shrink);
    let to_fitted: Vec<f64> = to_leverages.indexed_iter().map(|((k, _), s)| s * xy[k]).collect();
    let (to_leverages, _) = to_leverages.into_raw_vec_and_offset();

    let add = |block: &Block, losses: &mut [f64]| {
        let mut z =
            axes.as_ref().map_or_else(|| block.to_dense().into(), |axes| axes.of_block(block));
        let (mut fitted, mut leverages) = (
            vec![0.0; block.rows() * alphas.len()],
            vec![f64::from(center); block.rows() * alphas.len()],
        );
        kernel::add_product(&z, rank, &to_fitted, &mut fitted);
        z.iter_mut().for_each(|z| *z *= *z);
        kernel::add_product(&z, rank, &to_leverages, &mut leverages);
        let rows = fitted.chunks(alphas.len()).zip(leverages.chunks(alphas.len()));
        for (row, (fitted, leverages)) in
            block.range().zip(rows).filter(|(row, _)| weights.share(*row) > 0.0)
        {
            let (share, y) = (weights.share(row), y.centered[row]);
            let left_out = share.min(total.recip());
            for ((loss, fitted), leverage) in losses.iter_mut().zip(fitted).zip(leverages) {
                *loss += 0.5 * share * ((y - fitted) / (1.0 - left_out * leverage)).powi(2);
            }
        }
    };
    let x = rows.as_ref().map_or_else(|| data.input().view(), |rows| Matrix::dense(rows.view()));
    let origin = axes.as_ref().and_then(|axes| axes.origin.as_ref());
    Pass::new(&x, rank + 2 * alphas.len()).from(origin).sum(alphas.len(), add)
}

/// The rows along the axes of their covariance: as such, or as a projection of x.
struct Coordinates {
    rows: Option<Array2<f64>>,
    axes: Option<Projection>,
    variances: Vec<f64>,
    y: Target,
    /// The covariance of y with each axis.
    xy: Vec<f64>,
}

impl Coordinates {
    fn of_axes(data: &Data, center: bool, floor: f64) -> Result<Self> {
        let (whole, y, xy) = Decomposition::for_regression(data, center, (WHAT, floor))?;
        let axes = whole.x.moments.projection(whole.axes.vectors.view());
        Ok(Self { rows: None, axes: Some(axes), variances: whole.axes.values, y, xy })
    }

    /// Of wide input they are the eigenvectors of the rows' Gram matrix, so the axes themselves are
    /// not needed. `None` if a prior as weak as `floor` would show that matrix's rounding.
    fn of_row_gram(
        data: &Data,
        (x, gram): (&Centered, &Array2<f64>),
        floor: f64,
    ) -> Result<Option<Self>> {
        let Spectrum { values, vectors } = linalg::symmetric_eigen(gram.view())?;
        if floor < 1e-7 * values[0] {
            return Ok(None);
        }
        // Rounding would pass for leverage, of which a row near 1 can bear very little.
        let real = |value: f64| if value > RESOLUTION * values[0] { value } else { 0.0 };
        let (variances, y) = (aview1(&values).mapv(real), x.targets(data.targets())?.remove(0));
        let xy = (vectors.dot(&aview1(&x.scaled(&y))) * variances.sqrt()).to_vec();
        let rows = &vectors.t() * &(&variances * data.total_weight()).sqrt();
        Ok(Some(Self { rows: Some(rows), axes: None, variances: variances.to_vec(), y, xy }))
    }
}
