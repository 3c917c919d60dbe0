//! Which rows are held out.

use ndarray::Array1;

use crate::error::{Error, Result, require};
use crate::matrix::{AsVector, folds};
use crate::table::Features;

/// Rows to train on, and rows to test on. Each list is in order.
///
/// ```
/// use tercet::{ndarray::Array2, prelude::*};
///
/// let (x, labels) = (Array2::<f64>::zeros((8, 2)), [0, 0, 0, 0, 1, 1, 1, 1]);
/// let [(train_x, _), (_, test_labels)] = Split::stratified(&labels, 0.25, 1)?.apply(&x, &labels)?;
/// assert_eq!((train_x.nrows(), test_labels.to_vec()), (6, vec![0, 1]));
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Split {
    /// The rows to train on.
    pub train: Vec<usize>,
    /// The rows to test on.
    pub test: Vec<usize>,
}

impl Split {
    /// Holds out a `share` of the rows, rounded up, chosen by `seed`.
    pub fn random(rows: usize, share: f64, seed: u64) -> Result<Self> {
        Self::stratified(vec![(); rows], share, seed)
    }

    /// The same, with each class held out in proportion.
    pub fn stratified(labels: impl AsVector<Elem: Ord>, share: f64, seed: u64) -> Result<Self> {
        let order = evenly_shuffled(&labels, seed);
        let held_out = (share * order.len() as f64 - 1e-9).ceil();
        let leaves_both = held_out >= 1.0 && held_out < order.len() as f64;
        require(
            leaves_both,
            "share",
            share,
            "such as to leave rows for both training and testing",
        )?;
        let (test, train) = order.split_at(held_out as usize);
        let [train, test] = [train, test].map(|rows| sorted(rows.into()));
        Ok(Self { train, test })
    }

    /// Copies of the training rows and their targets, and then of the test rows and theirs.
    #[allow(clippy::type_complexity, reason = "it reads best as the pattern that takes it apart")]
    pub fn apply<X: Features, Y: Clone>(
        &self,
        x: X,
        y: impl AsVector<Elem = Y>,
    ) -> Result<[(X::Owned, Array1<Y>); 2]> {
        let y = y.as_vector();
        check_rows(x.table_view().rows(), y.len(), self.train.len() + self.test.len())?;
        let part = |rows: &[usize]| {
            Ok((x.select_rows(rows)?, rows.iter().map(|&row| y[row].clone()).collect()))
        };
        Ok([part(&self.train)?, part(&self.test)?])
    }
}

/// Sets of rows, each to be held out in turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    held_out: Vec<Vec<usize>>,
    /// All rows, in an order of which any start is a fair sample.
    order: Vec<usize>,
}

impl Folds {
    /// `folds` folds of nearly equal size, chosen by `seed`.
    pub fn random(rows: usize, folds: usize, seed: u64) -> Result<Self> {
        Self::stratified(vec![(); rows], folds, seed)
    }

    /// The same, each with its share of every class.
    pub fn stratified(labels: impl AsVector<Elem: Ord>, folds: usize, seed: u64) -> Result<Self> {
        let y = labels.as_vector();
        let shuffled = folds::shuffle((0..y.len()).collect(), |row| &y[row], seed);
        Ok(Self {
            held_out: folds::deal(&shuffled, folds)?,
            order: evenly_shuffled(&labels, !seed),
        })
    }

    /// A fold for each distinct value of `groups`, in sorted order: folds of your own, or rows that
    /// must stay together, such as one patient's.
    pub fn by_group(groups: impl AsVector<Elem: Ord>) -> Result<Self> {
        let group = groups.as_vector();
        let held_out = folds::group((0..group.len()).collect(), |row| &group[row])?;
        Ok(Self { held_out, order: evenly_shuffled(&groups, 0) })
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.held_out.len()
    }

    /// For each fold, its rows and all the others.
    pub fn splits(&self) -> impl ExactSizeIterator<Item = Split> {
        (0..self.count())
            .map(|fold| Split { train: self.training(fold, 1.0), test: self.held_out(fold).into() })
    }

    pub(super) fn rows(&self) -> usize {
        self.order.len()
    }

    pub(super) fn held_out(&self, fold: usize) -> &[usize] {
        &self.held_out[fold]
    }

    /// A `share` of the rows outside a fold, in order. A larger share holds a smaller one's.
    pub(super) fn training(&self, fold: usize, share: f64) -> Vec<usize> {
        let mut is_free = vec![true; self.rows()];
        self.held_out[fold].iter().for_each(|&row| is_free[row] = false);
        let free = self.rows() - self.held_out[fold].len();
        let spare = free - ((share * free as f64).round() as usize).max(1);
        let unused: Vec<usize> =
            self.order.iter().rev().copied().filter(|&row| is_free[row]).take(spare).collect();
        unused.into_iter().for_each(|row| is_free[row] = false);
        (0..self.rows()).filter(|&row| is_free[row]).collect()
    }
}

/// The rows in a random order, with each class spread evenly along it.
fn evenly_shuffled(labels: &impl AsVector<Elem: Ord>, seed: u64) -> Vec<usize> {
    let y = labels.as_vector();
    let shuffled = folds::shuffle((0..y.len()).collect(), |row| &y[row], seed);
    let mut placed = Vec::with_capacity(y.len());
    for class in shuffled.chunk_by(|&a, &b| y[a] == y[b]) {
        placed.extend(
            class
                .iter()
                .enumerate()
                .map(|(at, &row)| ((at as f64 + 0.5) / class.len() as f64, row)),
        );
    }
    placed.sort_by(|a, b| a.0.total_cmp(&b.0));
    placed.into_iter().map(|(_, row)| row).collect()
}

fn sorted(mut rows: Vec<usize>) -> Vec<usize> {
    rows.sort_unstable();
    rows
}

/// Checks that the targets and a split are of as many rows as x.
pub(super) fn check_rows(rows: usize, targets: usize, split: usize) -> Result<()> {
    match [("y", targets), ("the split", split)].into_iter().find(|&(_, length)| length != rows) {
        Some((input, length)) => Err(Error::LengthMismatch { input, rows, length }),
        None => Ok(()),
    }
}
