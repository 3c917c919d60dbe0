//! What a model learns from.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::ArrayView1;
use rand::{rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use super::{AsMatrix, AsVector, Matrix, Pass, RowWeights};
use crate::error::{Error, Result, require_count};
use crate::kernel::{self, Float};

/// An input with its targets and sample weights, checked against each other.
#[derive(Clone, Debug)]
pub struct Data<'a, T: Clone = f64, I = Matrix<'a>> {
    input: I,
    targets: Cow<'a, [T]>,
    weights: Option<Cow<'a, [f64]>>,
    total_weight: f64,
    /// At least how many classes there are, if the targets are classes.
    classes: usize,
}

impl<'a> Data<'a> {
    /// A matrix with a number to predict for each row.
    pub fn new(
        x: &'a (impl AsMatrix + ?Sized),
        y: &'a (impl AsVector<Elem: Float> + ?Sized),
    ) -> Result<Self> {
        Self::unlabeled(x)?.with_numbers(y.as_vector())
    }

    pub(crate) fn with_numbers<F: Float>(self, y: ArrayView1<'a, F>) -> Result<Self> {
        self.with_targets(finite_values("y", y)?)
    }

    /// A matrix with a row of numbers to predict for each row.
    pub fn with_outputs(
        x: &'a (impl AsMatrix + ?Sized),
        y: &(impl AsMatrix + ?Sized),
    ) -> Result<Self> {
        let (mut data, y) = (Self::unlabeled(x)?, y.as_matrix());
        data.check_length("y", y.rows())?;
        require_count("the number of columns of y", y.columns())?;
        let mut targets = Vec::new();
        Pass::new(&y, 1).for_each(|block| targets.extend_from_slice(&block.to_dense()));
        if let Some(at) = targets.iter().position(|value| !value.is_finite()) {
            return Err(Error::NonFiniteVector {
                input: "y",
                row: at / y.columns(),
                value: targets[at],
            });
        }
        data.targets = targets.into();
        Ok(data)
    }

    /// A matrix that is its own target.
    pub fn unlabeled(x: &'a (impl AsMatrix + ?Sized)) -> Result<Self> {
        let x = x.as_matrix();
        let (rows, columns) = (x.rows(), x.columns());
        if rows == 0 || columns == 0 {
            return Err(Error::Empty { rows, columns });
        }
        Ok(Self::from_input(x, rows))
    }

    /// One of many batches, which is to have this many `targets`. `None` if it has no rows or no
    /// weight, since the others may.
    pub(crate) fn batch(
        x: &'a (impl AsMatrix + ?Sized),
        targets: impl Into<Option<usize>>,
    ) -> Result<Option<Self>> {
        Self::batch_by(x.as_matrix(), targets.into(), Ok)
    }

    pub(crate) fn weighted_batch(
        x: &'a (impl AsMatrix + ?Sized),
        targets: impl Into<Option<usize>>,
        weights: &'a impl AsVector<Elem: Float>,
    ) -> Result<Option<Self>> {
        Self::batch_by(x.as_matrix(), targets.into(), |data| data.weighted(weights))
    }

    fn batch_by(
        x: Matrix<'a>,
        targets: Option<usize>,
        weigh: impl FnOnce(Self) -> Result<Self>,
    ) -> Result<Option<Self>> {
        let (rows, columns) = (x.rows(), x.columns());
        let data = Self::from_input(x, rows);
        data.check_length("y", targets.unwrap_or(rows))?;
        match weigh(data) {
            Err(Error::TotalWeight { total: 0.0 }) => Ok(None),
            Ok(_) if rows == 0 => Ok(None),
            Ok(_) if columns == 0 => Err(Error::Empty { rows, columns }),
            data => data.map(Some),
        }
    }
}

/// Of rows whose targets are classes.
impl Data<'_, u32> {
    pub(crate) fn classes(&self) -> usize {
        self.targets.iter().fold(self.classes, |most, &class| most.max(class as usize + 1))
    }

    /// For each class, the number of its rows that have weight, and their weight.
    pub(crate) fn class_totals(&self, classes: usize) -> Vec<(u64, f64)> {
        let mut totals = vec![(0, 0.0); classes];
        for (row, &class) in self.targets.iter().enumerate() {
            let (weight, (rows, total)) = (self.weight(row), &mut totals[class as usize]);
            (*rows, *total) = (*rows + u64::from(weight > 0.0), *total + weight);
        }
        totals
    }

    /// Multiplies each row's weight by the factor of its class.
    pub(crate) fn with_class_factors(self, factors: &[f64]) -> Result<Self> {
        if factors.iter().all(|&factor| factor == 1.0) {
            return Ok(self);
        }
        let weigh = |(row, &class): (usize, &u32)| self.weight(row) * factors[class as usize];
        let weights = self.targets.iter().enumerate().map(weigh).collect();
        self.with_weights(weights)
    }
}

impl<'a, T: Clone> Data<'a, T> {
    /// Says how many classes there are, for a batch that may lack the last.
    pub(crate) fn with_classes(self, classes: usize) -> Self {
        Self { classes, ..self }
    }

    /// The rows that have weight.
    pub(crate) fn counted_rows(&self) -> Vec<usize> {
        (0..self.input.rows()).filter(|&row| self.row_weights().share(row) > 0.0).collect()
    }

    pub(crate) fn shuffled_rows(&self, random: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let mut rows = self.counted_rows();
        rows.shuffle(random);
        rows
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// Replaces the targets, as with a [`Class`](crate::loss::Class) for each row.
    pub fn with_targets<U: Clone>(self, targets: impl Into<Cow<'a, [U]>>) -> Result<Data<'a, U>> {
        let targets = targets.into();
        self.check_length("y", targets.len())?;
        Ok(Data {
            input: self.input,
            targets,
            weights: self.weights,
            total_weight: self.total_weight,
            classes: self.classes,
        })
    }

    /// Weights the rows. A weight of 2 is a repeated row, and a weight of 0 an absent one.
    pub fn weighted(self, weights: &'a (impl AsVector<Elem: Float> + ?Sized)) -> Result<Self> {
        self.with_weights(finite_values("weights", weights.as_vector())?)
    }

    /// The same, if there are any.
    pub fn weighted_by(self, weights: Option<&'a [f64]>) -> Result<Self> {
        match weights {
            Some(weights) => self.weighted(weights),
            None => Ok(self),
        }
    }

    pub(crate) fn with_weights(mut self, weights: Cow<'a, [f64]>) -> Result<Self> {
        self.check_length("weights", weights.len())?;
        if let Some(row) = weights.iter().position(|&weight| weight < 0.0) {
            let value = weights[row];
            return Err(Error::NegativeWeight { row, value });
        }
        let total = kernel::sum(&weights);
        if !total.is_normal() {
            return Err(Error::TotalWeight { total });
        }
        (self.weights, self.total_weight) = (Some(weights), total);
        Ok(self)
    }

    /// The same targets and weights for another matrix of as many rows.
    pub(crate) fn with_input<'b>(&'b self, input: Matrix<'b>) -> Data<'b, T> {
        Data {
            input,
            targets: self.targets().into(),
            weights: self.weights().map(Cow::from),
            total_weight: self.total_weight,
            classes: self.classes,
        }
    }

    /// The same data with no weight on `rows`, which must not be all that have any.
    pub(crate) fn without_rows(&self, rows: &[usize]) -> Data<'_, T> {
        let mut weights = self.weights().map_or_else(|| vec![1.0; self.input.rows()], Vec::from);
        rows.iter().for_each(|&row| weights[row] = 0.0);
        Data {
            total_weight: kernel::sum(&weights),
            weights: Some(weights.into()),
            ..self.with_input(self.input.view())
        }
    }

    /// The targets of some rows.
    pub fn targets_of(&self, rows: Range<usize>) -> &[T] {
        &self.targets[rows.start * self.targets_per_row()..rows.end * self.targets_per_row()]
    }

    pub(crate) fn targets_per_row(&self) -> usize {
        self.targets.len() / self.input.rows()
    }

    pub(crate) fn check_length(&self, input: &'static str, length: usize) -> Result<()> {
        let rows = self.input.rows();
        if length == rows {
            return Ok(());
        }
        Err(Error::LengthMismatch { input, rows, length })
    }

    pub(crate) fn row_weights(&self) -> RowWeights<'_> {
        RowWeights { values: self.weights(), total: self.total_weight }
    }
}

impl<T: Clone, I> Data<'_, T, I> {
    /// An input that is not a matrix and holds its own targets, as a corpus does. It has no
    /// sample weights, and counts as `samples` samples.
    pub fn from_input(input: I, samples: usize) -> Self {
        Self {
            input,
            targets: Cow::Borrowed(&[]),
            weights: None,
            total_weight: samples as f64,
            classes: 0,
        }
    }

    /// The input.
    pub fn input(&self) -> &I {
        &self.input
    }

    /// The targets, row after row; none if the input holds its own.
    pub fn targets(&self) -> &[T] {
        &self.targets
    }

    /// One weight per row, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }
}

pub(crate) fn finite_values<'a, F: Float>(
    input: &'static str,
    values: ArrayView1<'a, F>,
) -> Result<Cow<'a, [f64]>> {
    let values: Cow<[f64]> = match values.to_slice() {
        Some(values) if !F::IS_SINGLE => Cow::Borrowed(bytemuck::cast_slice(values)),
        _ => values.iter().map(|value| value.as_f64()).collect(),
    };
    if !kernel::sum(&values).is_finite()
        && let Some(row) = values.iter().position(|value| !value.is_finite())
    {
        let value = values[row];
        return Err(Error::NonFiniteVector { input, row, value });
    }
    Ok(values)
}
