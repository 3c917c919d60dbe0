//! Turns rows of any layout into a [`Block`], borrowing where it can and repacking where it must.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};

use super::block::{Block, Entries};
use super::input::{Layout, with_layout};
use super::{Matrix, Origin};
use crate::kernel::{self, Float, SparseRows, Upcoming};

/// The rows of a matrix, or a selection of them, measured from an origin.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub x: &'a Matrix<'a>,
    pub origin: Option<&'a Origin>,
    pub selection: Option<&'a [usize]>,
}

impl Source<'_> {
    pub fn rows(&self) -> usize {
        self.selection.map_or(self.x.rows(), <[usize]>::len)
    }

    fn row_index(&self, position: usize) -> usize {
        self.selection.map_or(position, |rows| rows[position])
    }
}

/// Some of a matrix's columns, in order.
#[derive(Debug)]
pub(crate) struct ColumnSubset {
    columns: Vec<usize>,
    /// Each column's place among them, or `u32::MAX`.
    places: Vec<u32>,
}

impl ColumnSubset {
    pub fn new(columns: Vec<usize>, of: usize) -> Self {
        let mut places = vec![u32::MAX; of];
        (0..).zip(&columns).for_each(|(place, &j)| places[j] = place);
        Self { columns, places }
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Writes a sparse row's entries in these columns to the start of `kept`, and counts them.
    fn filter<A: Float>(
        &self,
        (columns, values): (&[usize], &[A]),
        kept: &mut (Vec<usize>, Vec<A>),
    ) -> usize {
        if kept.0.len() < columns.len() {
            *kept = (vec![0; columns.len()], vec![A::zero(); columns.len()]);
        }
        let mut count = 0;
        for (&j, &x) in columns.iter().zip(values) {
            // Whether an entry is kept cannot be predicted, so this takes no branch on it.
            (kept.0[count], kept.1[count]) = (self.places[j] as usize, x);
            count += usize::from(self.places[j] != u32::MAX);
        }
        count
    }
}

/// One thread's buffers for reading a [`Source`].
#[derive(Default)]
pub(crate) struct Reader<F> {
    starts: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<F>,
}

impl<F: Float> Reader<F> {
    pub(super) fn read<'a>(&'a mut self, source: Source<'a>, range: Range<usize>) -> Block<'a, F> {
        let rows = range.clone();
        let (entries, upcoming) = with_layout!(source.x, |layout| match layout {
            Layout::Dense(view) => self.dense(source, view.view(), rows),
            Layout::Sparse(csr) => (self.sparse(source, csr.rows(), rows), Upcoming::default()),
        });
        Block { range, columns: source.x.columns(), entries, upcoming }
    }

    /// Some of the sparse rows that it last read from a selection.
    pub fn gathered(&self, range: Range<usize>, columns: usize) -> Block<'_, F> {
        let starts = &self.starts[range.start..=range.end];
        let rows = SparseRows { starts, columns: &self.columns, values: &self.values };
        Block { range, columns, entries: Entries::Sparse(rows), upcoming: Upcoming::default() }
    }

    fn dense<'a, A: Float>(
        &'a mut self,
        source: Source,
        view: ArrayView2<'a, A>,
        rows: Range<usize>,
    ) -> (Entries<'a, F>, Upcoming<'a>) {
        let (width, subset) = (source.x.columns(), source.x.subset);
        let origin = source.origin.map(Origin::values);
        let length = rows.len() * width;
        if let (Some(all), None, None) = (view.to_slice(), source.selection, subset) {
            let (values, later) = all[rows.start * width..].split_at(length);
            let upcoming = Upcoming::new(&later[..length.min(later.len())]);
            if origin.is_none() && A::IS_SINGLE == F::IS_SINGLE {
                return (Entries::Dense(bytemuck::cast_slice(values)), upcoming);
            }
            self.values.resize(length, F::zero());
            kernel::convert(values, origin, &mut self.values);
            return (Entries::Dense(&self.values), upcoming);
        }

        self.values.resize(length, F::zero());
        let shifted = |x: &A, j: usize| F::from_f64(x.as_f64() - origin.map_or(0.0, |o| o[j]));
        let stored = |j: usize| subset.map_or(j, |subset| subset.columns[j]);
        if view.strides()[0] == 1 && (source.selection.is_none() || !view.is_standard_layout()) {
            let column = |j: usize| {
                view.index_axis_move(Axis(1), stored(j)).to_slice().expect("the row stride is 1")
            };
            match source.selection {
                None => {
                    kernel::transpose(|j| &column(j)[rows.start..], width, origin, &mut self.values)
                }
                Some(selection) => {
                    let rows = selection[rows].iter().copied();
                    kernel::transpose_rows((column, rows), width, origin, &mut self.values);
                }
            }
        } else if let (Some(all), Some(selection), None) =
            (view.to_slice(), source.selection, subset)
        {
            kernel::gather(all, (&selection[rows.start..], width), origin, &mut self.values);
            // Where most rows are chosen, and in order, all of the next ones are worth fetching.
            if let [first, .., last] =
                selection[rows.end..selection.len().min(rows.end + rows.len())]
                && (first..first + 2 * rows.len()).contains(&last)
            {
                return (
                    Entries::Dense(&self.values),
                    Upcoming::new(&all[first * width..(last + 1) * width]),
                );
            }
        } else {
            for (position, target) in rows.zip(self.values.chunks_mut(width)) {
                let row = view.row(source.row_index(position));
                match (row.as_slice(), subset, origin) {
                    (Some(row), None, _) => kernel::convert(row, origin, target),
                    (Some(row), Some(subset), None) => (target.iter_mut().zip(&subset.columns))
                        .for_each(|(to, &j)| *to = F::from_f64(row[j].as_f64())),
                    _ => (0..width).for_each(|j| target[j] = shifted(&row[stored(j)], j)),
                }
            }
        }
        (Entries::Dense(&self.values), Upcoming::default())
    }

    fn sparse<'a, A: Float>(
        &'a mut self,
        source: Source,
        all: SparseRows<'a, A>,
        rows: Range<usize>,
    ) -> Entries<'a, F> {
        let is_whole = source.selection.is_none() && source.x.subset.is_none();
        if is_whole && source.origin.is_none() && A::IS_SINGLE == F::IS_SINGLE {
            return Entries::Sparse(SparseRows {
                starts: &all.starts[rows.start..=rows.end],
                columns: all.columns,
                values: bytemuck::cast_slice(all.values),
            });
        }
        self.starts.clear();
        self.columns.clear();
        self.values.clear();
        self.starts.push(0);
        let mut kept = (Vec::new(), Vec::new());
        for position in rows {
            source
                .selection
                .into_iter()
                .for_each(|selection| all.fetch_ahead(&selection[position..]));
            let (mut columns, mut values) = all.row(source.row_index(position));
            if let Some(subset) = source.x.subset {
                let count = subset.filter((columns, values), &mut kept);
                (columns, values) = (&kept.0[..count], &kept.1[..count]);
            }
            match source.origin {
                Some(origin) => self.push_shifted(columns, values, origin),
                None => {
                    self.columns.extend_from_slice(columns);
                    (self.values).extend(values.iter().map(|x| F::from_f64(x.as_f64())));
                }
            }
            self.starts.push(self.values.len());
        }
        Entries::Sparse(SparseRows {
            starts: &self.starts,
            columns: &self.columns,
            values: &self.values,
        })
    }

    /// Appends a row less the origin. A zero in a shifted column becomes an entry.
    fn push_shifted<A: Float>(&mut self, columns: &[usize], values: &[A], origin: &Origin) {
        let (start, shifted) = (self.values.len(), origin.shifted_columns());
        self.columns.resize(start + columns.len() + shifted.len(), 0);
        self.values.resize(self.columns.len(), F::zero());
        let (to_columns, to_values) = (&mut self.columns[start..], &mut self.values[start..]);
        let (mut own, mut other, mut count) = (0, 0, 0);
        // A merge of two sorted lists, in which no branch depends on the data.
        while other < shifted.len() {
            let (j, k) = (columns.get(own).copied().unwrap_or(usize::MAX), shifted[other]);
            let x = values.get(own).map_or(0.0, |x| x.as_f64());
            let value = std::hint::select_unpredictable(j <= k, x, 0.0) - origin.values()[j.min(k)];
            (to_columns[count], to_values[count]) = (j.min(k), F::from_f64(value));
            (own, other, count) =
                (own + usize::from(j <= k), other + usize::from(k <= j), count + 1);
        }
        to_columns[count..][..columns.len() - own].copy_from_slice(&columns[own..]);
        for (to, x) in to_values[count..].iter_mut().zip(&values[own..]) {
            *to = F::from_f64(x.as_f64());
        }
        self.columns.truncate(start + count + columns.len() - own);
        self.values.truncate(self.columns.len());
    }
}
