//! Shifts and scales each column of numbers.

use ndarray::{ArrayView1, aview1};
use serde::{Deserialize, Serialize};

use super::{Training, step};
use crate::error::{Error, Result, consistent};
use crate::file::{Check, Checked, numbers};
use crate::kernel::Float;
use crate::matrix::{ColumnSubset, Digest, Matrix, Moments};
use crate::table::{Entry, Features, Mapping, RowMap, Schema};

/// Gives each column of numbers a mean of 0 and a variance of 1, with the divisor n.
///
/// Sparse input is scaled but not centred, so it stays sparse. A constant column is only centred,
/// and text is left as it is.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[1.0, 1e9], [3.0, 1e9 + 10.0]];
/// assert_eq!(StandardScaler::new().fit(&x)?.transform(&x)?, array![[-1.0, -1.0], [1.0, 1.0]]);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Missing or infinite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct StandardScaler {
    center: bool,
}

impl Default for StandardScaler {
    fn default() -> Self {
        Self::new()
    }
}

impl StandardScaler {
    /// Centres and scales.
    pub fn new() -> Self {
        Self { center: true }
    }

    /// Whether dense input is centred too. By default it is.
    pub fn center(self, center: bool) -> Self {
        Self { center }
    }

    pub(crate) fn learn(&self, training: &Training) -> Result<FittedScaler> {
        FittedScaler::new(training, |x| {
            let moments = Moments::of(x, training.data.row_weights(), true)?;
            Ok(self.standardize(&moments, x.is_sparse()))
        })
    }

    /// Learns from the rows that a [`Digest`] has seen.
    pub fn fit_digest<F: Float>(&self, digest: &Digest<F>) -> Result<FittedScaler> {
        let totals = digest.totals()?;
        FittedScaler::of_matrix(self.standardize(&totals.moments(), totals.is_sparse))
    }

    pub(crate) fn standardize(&self, moments: &Moments, is_sparse: bool) -> Vec<[f64; 2]> {
        let column = |(mean, variance): (f64, &f64)| {
            // What varies only in its last bits is constant, and must not be blown up.
            let deviation =
                Some(variance.sqrt()).filter(|deviation| *deviation > f64::EPSILON * mean.abs());
            [if self.center && !is_sparse { mean } else { 0.0 }, deviation.unwrap_or(0.0)]
        };
        moments.means().into_iter().zip(&moments.variances).map(column).collect()
    }
}

/// Maps each column of numbers from its least and greatest value to 0 and 1.
///
/// Sparse input is divided by its range, taken to include zero, but not shifted: so it stays sparse.
/// A constant column is only shifted, and text is left as it is. New values may fall outside.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let fit = MinMaxScaler::new().fit(&array![[10.0], [30.0]])?;
/// assert_eq!(fit.transform(&array![[15.0]])?, array![[0.25]]);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Missing or infinite numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct MinMaxScaler;

impl MinMaxScaler {
    /// The scaler, which has no settings.
    pub fn new() -> Self {
        Self
    }

    pub(crate) fn learn(&self, training: &Training) -> Result<FittedScaler> {
        FittedScaler::new(training, |x| {
            Ok(Self::span(&x.ranges(training.data.row_weights())?, x.is_sparse()))
        })
    }

    /// Learns from the rows that a [`Digest`] has seen.
    pub fn fit_digest<F: Float>(&self, digest: &Digest<F>) -> Result<FittedScaler> {
        let totals = digest.totals()?;
        FittedScaler::of_matrix(Self::span(&totals.ranges, totals.is_sparse))
    }

    fn span(ranges: &[[f64; 2]], is_sparse: bool) -> Vec<[f64; 2]> {
        ranges.iter().map(|&[low, high]| [if is_sparse { 0.0 } else { low }, high - low]).collect()
    }
}

/// A fitted [`StandardScaler`] or [`MinMaxScaler`]: x ↦ (x − shift)/scale.
///
/// If it was fitted on dense rows and shifts them, it fills in the zeros of sparse ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FittedScaler(Checked<Scaling>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Scaling {
    inputs: Schema,
    #[serde(with = "numbers")]
    shifts: Vec<f64>,
    #[serde(with = "numbers")]
    scales: Vec<f64>,
    is_shifted: bool,
}

impl FittedScaler {
    /// From the shift and the scale that `measure` finds for each column of numbers.
    fn new(
        training @ Training { schema, data, .. }: &Training,
        measure: impl Fn(&Matrix) -> Result<Vec<[f64; 2]>>,
    ) -> Result<Self> {
        let numeric = Vec::from_iter((0..schema.width()).filter(|&j| !training.is_categorical(j)));
        let subset = ColumnSubset::new(numeric.clone(), schema.width());
        let measured = if numeric.is_empty() {
            Ok(Vec::new())
        } else {
            measure(&data.input().with_columns(&subset))
        };
        let measured = measured.map_err(|mut error| {
            if let Error::NonFiniteMatrix { column, .. } | Error::ColumnScale { column } =
                &mut error
            {
                *column = numeric[*column];
            }
            schema.explain(error)
        })?;
        Self::of(schema, numeric.into_iter().zip(measured))
    }

    fn of_matrix(columns: Vec<[f64; 2]>) -> Result<Self> {
        Self::of(&Schema::Unnamed(columns.len()), columns.into_iter().enumerate())
    }

    pub(crate) fn of(
        schema: &Schema,
        columns: impl Iterator<Item = (usize, [f64; 2])>,
    ) -> Result<Self> {
        let (mut shifts, mut scales) = (vec![0.0; schema.width()], vec![1.0; schema.width()]);
        for (column, [shift, scale]) in columns {
            if !scale.is_finite() {
                return Err(schema.explain(Error::ColumnScale { column }));
            }
            (shifts[column], scales[column]) = (shift, if scale > 0.0 { scale } else { 1.0 });
        }
        let is_shifted = shifts.iter().any(|&shift| shift != 0.0);
        Ok(Self(Checked(Scaling { inputs: schema.clone(), shifts, scales, is_shifted })))
    }

    /// What is subtracted from each column: its mean or its least value.
    pub fn shifts(&self) -> ArrayView1<'_, f64> {
        aview1(&self.0.shifts)
    }

    /// What each column is then divided by: its standard deviation or its range.
    pub fn scales(&self) -> ArrayView1<'_, f64> {
        aview1(&self.0.scales)
    }

    /// The digest of the scaled rows, with no second pass over them. A prior then treats all the
    /// columns alike.
    pub fn transform_digest<F: Float>(&self, digest: &Digest<F>) -> Result<Digest<F>> {
        digest.rescaled(&self.0.shifts, &self.0.scales)
    }

    /// Takes scaled rows back to their own units.
    pub fn inverse_transform<X: Features>(&self, x: X) -> Result<X::Owned> {
        let unscaling = Unscaling(&self.0);
        x.table_view()
            .matched(&self.0.inputs, |x| X::collect(&Mapping::new(x, &unscaling, x.schema.clone())))
    }
}

impl Scaling {
    fn outputs(&self, given: &Schema) -> Schema {
        given.clone()
    }
}

impl Check for Scaling {
    fn check(&self) -> Result<()> {
        let fits = [self.shifts.len(), self.scales.len()] == [self.inputs.width(); 2];
        let spares_text = || {
            self.inputs.places(true).iter().all(|&j| (self.shifts[j], self.scales[j]) == (0.0, 1.0))
        };
        consistent(
            fits && spares_text() && self.scales.iter().all(|&scale| scale > 0.0),
            "a shift and a scale for each column",
        )
    }
}

impl RowMap for Scaling {
    fn map(
        &self,
        row: impl Iterator<Item = Entry>,
        mut emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry> {
        let (shifts, scales) = (&self.shifts[..], &self.scales[..]);
        row.for_each(|(j, x)| emit(j, (x - shifts[j]) / scales[j]));
        Ok(())
    }

    fn reads_zeros(&self) -> bool {
        self.is_shifted
    }

    fn needs_every_number(&self) -> bool {
        true
    }
}

struct Unscaling<'a>(&'a Scaling);

impl RowMap for Unscaling<'_> {
    fn map(
        &self,
        row: impl Iterator<Item = Entry>,
        mut emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry> {
        row.for_each(|(j, x)| emit(j, x * self.0.scales[j] + self.0.shifts[j]));
        Ok(())
    }

    fn reads_zeros(&self) -> bool {
        self.0.is_shifted
    }

    fn needs_every_number(&self) -> bool {
        true
    }
}

step!(fit StandardScaler => FittedScaler);
step!(fit MinMaxScaler => FittedScaler);
step!(transform FittedScaler);
