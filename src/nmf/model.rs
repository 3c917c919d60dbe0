//! The hypothesis: each row is a non-negative mix of non-negative components.

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::{hals, multiplicative};
use crate::error::{Error, Result, require_count};
use crate::file::numbers;
use crate::matrix::{Data, Matrix, PrincipalAxes};
use crate::model::Model;
use crate::prior::Penalty;

/// The model of [`Nmf`](super::Nmf).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    pub(super) components: usize,
}

/// The parameters of [`Parts`].
#[derive(Clone, Debug)]
pub struct Factors {
    /// W, a row for each row of x.
    pub(super) mixes: Array2<f64>,
    pub(super) dictionary: Dictionary,
    /// The weighted mean of ‖x‖².
    pub(super) mean_square: f64,
}

impl Factors {
    /// H, a component to a row.
    pub fn components(&self) -> ArrayView2<'_, f64> {
        self.dictionary.columns.t()
    }
}

/// All that it takes to find the mix of a new row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Dictionary {
    /// Hᵀ, a row for each column of x.
    #[serde(with = "numbers::matrix")]
    pub columns: Array2<f64>,
    pub misfit: Misfit,
    pub penalty: Penalty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Misfit {
    Squared,
    Divergence,
}

impl Dictionary {
    pub fn mixes(&self, x: &Matrix) -> Result<Array2<f64>> {
        x.check_width(self.columns.nrows())?;
        x.check_non_negative()?;
        match self.misfit {
            Misfit::Squared => hals::mixes(self, x),
            Misfit::Divergence => multiplicative::mixes(self, x),
        }
    }
}

pub(super) fn values(array: &Array2<f64>) -> &[f64] {
    array.as_slice().expect("factors are row-major")
}

pub(super) fn values_mut(array: &mut Array2<f64>) -> &mut [f64] {
    array.as_slice_mut().expect("factors are row-major")
}

impl Model for Parts {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    type Params = Factors;
    /// Each row's mix of the components.
    type Output = Array2<f64>;

    /// NNDSVD (Boutsidis and Gallopoulos, 2008): of each term z·vᵀ of the truncated SVD, the larger
    /// of its two non-negative parts.
    fn initialize(&self, data: &Data) -> Result<Factors> {
        let (x, weights, requested) = (data.input(), data.row_weights(), self.components);
        require_count("components", requested)?;
        if requested > x.rows().min(x.columns()) {
            return Err(Error::TooManyComponents {
                requested,
                rows: x.rows(),
                columns: x.columns(),
            });
        }
        x.check_non_negative()?;
        let PrincipalAxes { axes, moments, .. } = PrincipalAxes::roughly(data, false, requested)?;
        let (mut mixes, mut columns) = (x.times(axes.vectors.view())?, axes.vectors);
        let squares = |factor: &Array2<f64>, weight: &dyn Fn(usize) -> f64| {
            let mut sums = vec![[0.0; 2]; requested];
            for (i, row) in values(factor).chunks(requested).enumerate() {
                let weight = weight(i);
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sums, &x)| sums[usize::from(x < 0.0)] += weight * x * x);
            }
            sums
        };
        let both =
            squares(&mixes, &|row| weights.share(row)).into_iter().zip(squares(&columns, &|_| 1.0));
        // The two factors get the same size, which is where a prior on both is least.
        let scale = |(z, v): ([f64; 2], [f64; 2])| {
            let (part, sign) =
                if z[0] * v[0] >= (1.0 - 1e-9) * z[1] * v[1] { (0, 1.0) } else { (1, -1.0) };
            sign * Some((v[part] / z[part]).powf(0.25))
                .filter(|scale| scale.is_normal())
                .unwrap_or(1.0)
        };
        let scales = ndarray::Array1::from_iter(both.map(scale)).insert_axis(Axis(0));
        mixes.zip_mut_with(&scales, |z, scale| *z = (*z * scale).max(0.0));
        columns.zip_mut_with(&scales, |v, scale| *v = (*v / scale).max(0.0));
        let dictionary =
            Dictionary { columns, misfit: Misfit::Squared, penalty: Penalty::default() };
        Ok(Factors { mixes, dictionary, mean_square: moments.variances.iter().sum() })
    }

    fn predict(&self, params: &Factors, x: &Matrix) -> Result<Array2<f64>> {
        params.dictionary.mixes(x)
    }
}
