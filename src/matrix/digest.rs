//! A small summary of any number of rows, from which every fit under squared loss follows.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1, concatenate, s};
use serde::{Deserialize, Serialize};

use super::moments::weighted_means;
use super::spectrum::LARGEST_SIDE;
use super::{AsMatrix, AsVector, Centered, Covariance, Data, Matrix, Moments, Origin};
use crate::error::{Error, Result, consistent, same_in_batches};
use crate::file::{Check, Checked, numbers, persist};
use crate::kernel::{self, Float};
use crate::linalg::{self, Cholesky};

/// If the correlations have an eigenvalue under this, their rounding would show in the tenth digit
/// of a fit, so the rows themselves are factorised.
const LEAST_EIGENVALUE: f64 = 1e-4;

/// The means, ranges and covariance of rows that come batch by batch, or from several machines.
///
/// Least squares under any prior, PCA and the scalers have a `fit_digest`, which gives what `fit`
/// would on all the rows at once. The covariance is kept as a triangular factor, so offset and
/// nearly collinear columns keep their digits.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let (mut here, mut there) = (Digest::new(), Digest::new());
/// here.add(&array![[1.0], [2.0]], &[3.0, 5.0])?;
/// there.add(&array![[3.0]], &[7.0])?;
/// here.merge(&there)?;
/// let fit = LinearRegression::new().fit_digest(&here)?;
/// assert!((fit.coefficients()[0] - 2.0_f64).abs() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// A batch that `fit` would refuse, other than an empty one; one that differs from the others in
/// its width or in having a target; over 10,000 columns. The digest is then left as it was.
///
/// # Cost
/// For p columns: p² numbers of memory, p² operations a row, and p³ a batch. So batches should have
/// several times p rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Digest<F = f64> {
    totals: Option<Checked<Totals>>,
    #[serde(skip)]
    precision: PhantomData<F>,
}

persist!(Digest<F>);

impl<F: Float> Digest<F> {
    /// Of no rows.
    pub fn new() -> Self {
        Self { totals: None, precision: PhantomData }
    }

    /// Adds the rows of `x`, with a number `y` for each.
    pub fn add(&mut self, x: impl AsMatrix<Elem = F>, y: impl AsVector<Elem = F>) -> Result<()> {
        self.add_batch(Data::batch(&x, y.as_vector().len())?, Some(y.as_vector()))
    }

    /// The same with a weight for each row. A weight of 2 is a repeated row.
    pub fn add_weighted(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        y: impl AsVector<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<()> {
        self.add_batch(
            Data::weighted_batch(&x, y.as_vector().len(), &weights)?,
            Some(y.as_vector()),
        )
    }

    /// Adds rows that have no target, for PCA and the scalers.
    pub fn add_unlabeled(&mut self, x: impl AsMatrix<Elem = F>) -> Result<()> {
        self.add_batch(Data::batch(&x, None)?, None)
    }

    fn add_batch<'a>(
        &mut self,
        data: Option<Data<'a>>,
        y: Option<ArrayView1<'a, F>>,
    ) -> Result<()> {
        let Some(data) = data else { return Ok(()) };
        self.absorb(&Totals::of(&y.into_iter().try_fold(data, Data::with_numbers)?)?)
    }

    /// Adds all the rows that `other` has seen.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        other.totals.as_ref().map_or(Ok(()), |totals| self.absorb(totals))
    }

    /// The number of rows so far.
    pub fn rows(&self) -> u64 {
        self.totals.as_ref().map_or(0, |totals| totals.rows)
    }

    fn absorb(&mut self, other: &Totals) -> Result<()> {
        self.totals = Some(Checked(match &self.totals {
            Some(own) => own.merged(other)?,
            None => other.clone(),
        }));
        Ok(())
    }

    /// That of the rows (x − shifts)/scales.
    pub(crate) fn rescaled(&self, shifts: &[f64], scales: &[f64]) -> Result<Self> {
        let mut totals = self.totals()?.clone();
        if totals.columns() != shifts.len() {
            return Err(Error::WrongWidth { expected: shifts.len(), found: totals.columns() });
        }
        for (j, (shift, scale)) in shifts.iter().zip(scales).enumerate() {
            totals.ranges[j] = totals.ranges[j].map(|end| (end - shift) / scale);
            totals.origin[j] = (totals.origin[j] - shift) / scale;
            totals.offsets[j] /= scale;
            totals.factor.column_mut(j).mapv_inplace(|entry| entry / scale);
        }
        totals.check().map_err(|_| Error::Overflow { quantity: "a scaled column" })?;
        Ok(Self { totals: Some(Checked(totals)), precision: PhantomData })
    }

    pub(crate) fn totals(&self) -> Result<&Totals> {
        self.totals.as_deref().ok_or(Error::Empty { rows: 0, columns: 0 })
    }
}

/// The columns of x, and then the target if there is one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub rows: u64,
    batches: u64,
    weight: f64,
    pub is_sparse: bool,
    /// The relative rounding of the rows as they came.
    epsilon: f64,
    /// Of x alone.
    pub ranges: Vec<[f64; 2]>,
    /// A mean is its origin plus its offset, which together hold more digits than one number.
    #[serde(with = "numbers")]
    origin: Vec<f64>,
    #[serde(with = "numbers")]
    offsets: Vec<f64>,
    /// Upper triangular, with RᵀR the covariance.
    #[serde(with = "numbers::matrix")]
    factor: Array2<f64>,
}

impl Check for Totals {
    fn check(&self) -> Result<()> {
        let (columns, width) = (self.columns(), self.origin.len());
        let fits = columns > 0
            && (columns..=columns + 1).contains(&width)
            && self.offsets.len() == width
            && self.factor.dim() == (width, width);
        consistent(fits, "a mean, a range and a row of the factor for each column")?;
        let is_finite =
            self.origin.iter().chain(&self.offsets).chain(&self.factor).all(|x| x.is_finite());
        let has_weight = self.weight.is_normal() && self.weight > 0.0;
        consistent(
            is_finite && has_weight && (0.0..1.0).contains(&self.epsilon),
            "finite sums and a positive weight",
        )
    }
}

impl Totals {
    fn of(data: &Data) -> Result<Self> {
        let (x, weights) = (data.input(), data.row_weights());
        if x.columns() > LARGEST_SIDE {
            let (side, remedy) = (x.columns(), "fit so many columns in memory");
            return Err(Error::TooLarge { what: "a digest", side, limit: LARGEST_SIDE, remedy });
        }
        let y_origin = weighted_means(data.targets(), x.rows(), Some(weights));
        let y = Vec::from_iter(data.targets().iter().map(|y| y - y_origin[0]));
        let covariance = Covariance::of(x, &y, weights, true)?;
        let Covariance { moments, targets, .. } = &covariance;
        let factor = match factor_if_accurate(&covariance) {
            Some(factor) => factor,
            None => {
                let centered = Centered { x, weights, moments: moments.clone(), center: true };
                centered.triangular_factor(&centered.targets(&y)?)
            }
        };
        let origin = (0..x.columns()).map(|j| Origin::at(moments.origin.as_ref(), j));
        Ok(Self {
            rows: x.rows() as u64,
            batches: 1,
            weight: weights.total,
            is_sparse: x.is_sparse(),
            epsilon: x.epsilon(),
            ranges: x.ranges(weights)?,
            origin: origin.chain(y_origin).collect(),
            offsets: moments
                .offsets
                .iter()
                .copied()
                .chain(targets.iter().map(|y| y.mean))
                .collect(),
            factor,
        })
    }

    /// With shares a and b of the weight, and δ between the means, the covariance of both is
    /// a·C₁ + b·C₂ + ab·δδᵀ: that of the two factors and δ, stacked (Chan, Golub and LeVeque, 1979).
    fn merged(&self, other: &Self) -> Result<Self> {
        same_in_batches("columns", self.columns(), other.columns())?;
        same_in_batches("targets", self.targets(), other.targets())?;
        let weight = self.weight + other.weight;
        if !weight.is_finite() {
            return Err(Error::TotalWeight { total: weight });
        }
        // The mean moves from the heavier side, so that a light and far one costs it no digits.
        let (heavy, light) = if self.weight < other.weight { (other, self) } else { (self, other) };
        let (a, b) = (heavy.weight / weight, light.weight / weight);
        let gap = (&aview1(&light.origin) - &aview1(&heavy.origin))
            + (&aview1(&light.offsets) - &aview1(&heavy.offsets));
        let between = (&gap * (a * b).sqrt()).insert_axis(Axis(0));
        let factors = [&heavy.factor * a.sqrt(), &light.factor * b.sqrt()];
        let variance: f64 = factors.iter().chain([&between]).flatten().map(|x| x * x).sum();
        if !variance.is_finite() {
            return Err(Error::Overflow { quantity: "a variance" });
        }
        let offsets = gap * b + aview1(&heavy.offsets);
        let origin = &offsets + &aview1(&heavy.origin);
        let widen =
            |(own, other): (&[f64; 2], &[f64; 2])| [own[0].min(other[0]), own[1].max(other[1])];
        Ok(Self {
            rows: self.rows.saturating_add(other.rows),
            batches: self.batches.saturating_add(other.batches),
            weight,
            is_sparse: self.is_sparse || other.is_sparse,
            epsilon: self.epsilon.max(other.epsilon),
            ranges: self.ranges.iter().zip(&other.ranges).map(widen).collect(),
            offsets: ((&aview1(&heavy.origin) - &origin) + offsets).to_vec(),
            origin: origin.to_vec(),
            factor: linalg::merged_factor([factors[0].view(), factors[1].view()], between),
        })
    }

    pub fn columns(&self) -> usize {
        self.ranges.len()
    }

    fn targets(&self) -> usize {
        self.origin.len() - self.columns()
    }

    pub fn target_mean(&self) -> Result<f64> {
        let mean = self.means().get(self.columns()).copied();
        mean.ok_or(Error::Undefined {
            what: "a regression",
            when: "the digest's rows were added without a target",
        })
    }

    fn means(&self) -> Array1<f64> {
        &aview1(&self.origin) + &aview1(&self.offsets)
    }

    /// Of x.
    pub fn moments(&self) -> Moments {
        let p = self.columns();
        Moments {
            origin: Some(self.origin[..p].to_vec().into()),
            offsets: self.offsets[..p].to_vec(),
            variances: self.factor.slice(s![.., ..p]).pow2().sum_axis(Axis(0)).to_vec(),
        }
    }

    /// Shows `work` a few weighted rows that have the same sums of products as all the rows. Squared
    /// loss depends on nothing else, so the solvers of data in memory serve as they are.
    ///
    /// With `center`, they are measured from the means, which the result must be given back.
    pub fn with_stand_ins<T>(
        &self,
        center: bool,
        work: impl FnOnce(&Data) -> Result<T>,
    ) -> Result<T> {
        let (p, means) = (self.columns(), self.means());
        let mut rows = match center {
            true => concatenate![Axis(0), self.factor, -&self.factor] * 0.5_f64.sqrt(),
            false => concatenate![Axis(0), self.factor, means.view().insert_axis(Axis(0))],
        };
        rows *= (rows.nrows() as f64).sqrt();
        // What the real rows and the merging lost to rounding tells a dependent column from others.
        let drift = 4.0 * f64::EPSILON * (self.batches as f64).sqrt();
        let deviations = Array1::from(self.moments().variances).sqrt();
        let noise = |(mean, deviation): (&f64, &f64)| {
            2.0 * self.epsilon * mean.hypot(*deviation) + drift * deviation
        };
        let noise = Vec::from_iter(means.iter().zip(&deviations).map(noise));

        let x = rows.slice(s![.., ..p]).as_standard_layout().into_owned();
        let weights = vec![self.weight / x.nrows() as f64; x.nrows()];
        let mut data = Data::from_input(Matrix::dense(x.view()).with_noise(&noise), x.nrows())
            .with_weights(weights.into())?;
        if self.targets() == 1 {
            data = data.with_targets(rows.column(p).to_vec())?;
        }
        work(&data)
    }
}

/// The Cholesky factor of the covariance of x and y, with zeros for constant columns.
fn factor_if_accurate(Covariance { xx, targets, .. }: &Covariance) -> Option<Array2<f64>> {
    let (p, width) = (xx.nrows(), xx.nrows() + targets.len());
    let at = |i: usize, j: usize| match (i.min(j), i.max(j)) {
        (i, j) if j < p => xx[[i, j]],
        (i, _) if i < p => targets[0].xy[i],
        _ => targets[0].variance,
    };
    let varying = Vec::from_iter((0..width).filter(|&j| at(j, j) > 0.0));
    let scales = Vec::from_iter(varying.iter().map(|&j| at(j, j).sqrt()));
    let correlation = |i: usize, j: usize| at(varying[j], varying[i]) / (scales[i] * scales[j]);
    let cholesky = Cholesky::of_entries(varying.len(), correlation)
        .filter(|found| found.smallest_eigenvalue() > LEAST_EIGENVALUE)?;
    let mut factor = kernel::zeros((width, width));
    for ((i, j), value) in cholesky.upper().indexed_iter().filter(|((i, j), _)| i <= j) {
        factor[[varying[i], varying[j]]] = value * scales[j];
    }
    Some(factor)
}
