//! Makes new rows from old ones: the one pass behind every step of preparation.

use ndarray::Array2;
use sprs::CsMat;

use super::{Schema, Table, TableView, Values};
use crate::error::{Error, Result};
use crate::kernel::{self, Float};
use crate::matrix::{Block, Pass};

/// A column and a value.
pub(crate) type Entry = (usize, f64);

/// A function of a row's entries, which serves dense and sparse rows alike.
pub(crate) trait RowMap: Sync {
    /// Emits the entries of the new row; those it leaves out are zero. It fails with the entry that
    /// it cannot take.
    fn map(
        &self,
        row: impl Iterator<Item = Entry> + Clone,
        emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry>;

    /// Whether it must also see the zeros that a sparse row leaves out.
    fn reads_zeros(&self) -> bool {
        false
    }

    /// Whether a missing number is an error.
    fn needs_every_number(&self) -> bool {
        false
    }

    /// Whether its rows are mostly zeros, whatever the input.
    fn makes_sparse(&self) -> bool {
        false
    }
}

pub(crate) struct Unchanged;

impl RowMap for Unchanged {
    fn map(
        &self,
        row: impl Iterator<Item = Entry>,
        mut emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry> {
        row.for_each(|(j, x)| emit(j, x));
        Ok(())
    }
}

/// A map of some or all rows, waiting for the form that its result is to take.
pub struct Mapping<'a> {
    x: &'a TableView<'a>,
    rows: Option<&'a [usize]>,
    outputs: Schema,
    map: &'a dyn BlockMap,
}

impl<'a> Mapping<'a> {
    pub(crate) fn new(x: &'a TableView<'a>, map: &'a impl RowMap, outputs: Schema) -> Self {
        Self { x, rows: None, outputs, map }
    }

    pub(crate) fn of_rows(x: &'a TableView<'a>, rows: &'a [usize]) -> Self {
        Self { x, rows: Some(rows), outputs: x.schema.clone(), map: &Unchanged }
    }

    fn shape(&self) -> (usize, usize) {
        (self.rows.map_or(self.x.rows(), <[usize]>::len), self.outputs.width())
    }

    fn pass(&self) -> Pass<'_> {
        let (x, width) = (&self.x.matrix, self.outputs.width());
        let pass = Pass::new(x, 1).select(self.rows).work_per_entry(2 + width / x.columns().max(1));
        if x.is_sparse() { pass.work_per_entry(2) } else { pass }
    }

    pub(crate) fn dense<F: Float>(&self) -> Result<Array2<F>> {
        let mut mapped = kernel::zeros(self.shape());
        if mapped.is_empty() {
            return Ok(mapped);
        }
        let width = mapped.ncols();
        let visit =
            |(result, scratch): &mut (Result<()>, Vec<f64>), block: &Block, out: &mut [F]| {
                if result.is_err() {
                    return;
                }
                let fault = if F::IS_SINGLE {
                    scratch.clear();
                    scratch.resize(out.len(), 0.0);
                    let fault = self.map.dense(block, width, scratch);
                    kernel::convert(scratch, None, out);
                    fault
                } else {
                    self.map.dense(block, width, bytemuck::cast_slice_mut(out))
                };
                *result = self.judge(block, fault, out);
            };
        let earlier =
            |first: &mut (Result<()>, _), other: (Result<()>, _)| keep_first(&mut first.0, other.0);
        let out = mapped.as_slice_mut().expect("a new array is row-major");
        self.pass().fold_into(out, || (Ok(()), Vec::new()), visit, earlier).0?;
        Ok(mapped)
    }

    pub(crate) fn sparse<F: Float>(&self) -> Result<CsMat<F>> {
        let visit = |(result, parts): &mut (Result<()>, Vec<Sparse>), block: &Block| {
            if result.is_ok() {
                let mut part = Sparse::default();
                let fault = self.map.sparse(block, &mut part);
                *result = self.judge(block, fault, &part.values);
                parts.push(part);
            }
        };
        let join = |first: &mut (Result<()>, Vec<Sparse>), other: (Result<()>, Vec<Sparse>)| {
            keep_first(&mut first.0, other.0);
            first.1.extend(other.1);
        };
        let (result, parts) = self.pass().fold(|| (Ok(()), Vec::new()), visit, join);
        result?;
        let entries = parts.iter().map(|part| part.values.len()).sum();
        let (mut starts, mut columns) = (vec![0], kernel::room_for(entries));
        let mut values: Vec<F> = kernel::room_for(entries);
        for part in parts {
            starts.extend(part.ends.iter().map(|end| values.len() + end));
            columns.extend(part.columns);
            values.extend(part.values.into_iter().map(F::from_f64));
        }
        if F::IS_SINGLE && values.iter().any(|x| x.is_infinite()) {
            return Err(OVERFLOW);
        }
        Ok(CsMat::new(self.shape(), starts, columns, values))
    }

    pub(crate) fn table(&self) -> Result<Table> {
        let values = match self.x.matrix.is_sparse() || self.map.makes_sparse() {
            true => Values::Sparse(self.sparse()?),
            false => Values::Dense(self.dense()?),
        };
        Ok(Table { schema: self.outputs.clone(), values })
    }

    /// The error, if any, of a block that was mapped to `out`.
    fn judge<F: Float>(
        &self,
        block: &Block,
        mut fault: Option<(usize, Entry)>,
        out: &[F],
    ) -> Result<()> {
        let schema = &self.x.schema;
        if fault.is_none() && kernel::all_finite(out) {
            return Ok(());
        }
        let is_strict = self.map.needs_every_number();
        block.for_each_entry(|i, j, x| {
            if x.is_infinite() || (x.is_nan() && is_strict && schema.categories(j).is_none()) {
                fault.get_or_insert((i, (j, x)));
            }
        });
        match fault {
            Some((i, (column, value))) => {
                let position = block.range().start + i;
                Err(schema.fault(self.rows.map_or(position, |rows| rows[position]), column, value))
            }
            None if out.iter().any(|x| x.is_infinite()) => Err(OVERFLOW),
            None => Ok(()),
        }
    }
}

const OVERFLOW: Error = Error::Overflow { quantity: "a prepared value" };

fn keep_first(first: &mut Result<()>, other: Result<()>) {
    if first.is_ok() {
        *first = other;
    }
}

#[derive(Default)]
struct Sparse {
    ends: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

/// A [`RowMap`] with its type forgotten. Each method returns the first row and entry at fault.
trait BlockMap: Sync {
    fn dense(&self, block: &Block, width: usize, out: &mut [f64]) -> Option<(usize, Entry)>;
    fn sparse(&self, block: &Block, out: &mut Sparse) -> Option<(usize, Entry)>;
    fn needs_every_number(&self) -> bool;
    fn makes_sparse(&self) -> bool;
}

impl<M: RowMap> BlockMap for M {
    fn dense(&self, block: &Block, width: usize, out: &mut [f64]) -> Option<(usize, Entry)> {
        let mut scratch = Vec::new();
        out.chunks_exact_mut(width).enumerate().find_map(|(i, out)| {
            map_row(self, (block, i), &mut scratch, |j, x| out[j] = x).err().map(|entry| (i, entry))
        })
    }

    fn sparse(&self, block: &Block, out: &mut Sparse) -> Option<(usize, Entry)> {
        let (mut scratch, mut row) = (Vec::new(), Vec::new());
        (0..block.rows()).find_map(|i| {
            row.clear();
            let keep = |j, x| row.extend((x != 0.0).then_some((j, x)));
            let fault = map_row(self, (block, i), &mut scratch, keep).err();
            row.sort_unstable_by_key(|&(j, _)| j);
            out.columns.extend(row.iter().map(|&(j, _)| j));
            out.values.extend(row.iter().map(|&(_, x)| x));
            out.ends.push(out.values.len());
            fault.map(|entry| (i, entry))
        })
    }

    fn needs_every_number(&self) -> bool {
        RowMap::needs_every_number(self)
    }

    fn makes_sparse(&self) -> bool {
        RowMap::makes_sparse(self)
    }
}

#[inline]
fn map_row(
    map: &impl RowMap,
    (block, i): (&Block, usize),
    scratch: &mut Vec<f64>,
    emit: impl FnMut(usize, f64),
) -> Result<(), Entry> {
    let width = block.columns();
    match block.sparse_row(i) {
        None => map.map(block.to_dense()[i * width..][..width].iter().copied().enumerate(), emit),
        Some((columns, values)) if map.reads_zeros() => {
            scratch.clear();
            scratch.resize(width, 0.0);
            columns.iter().zip(values).for_each(|(&j, &x)| scratch[j] = x);
            map.map(scratch.iter().copied().enumerate(), emit)
        }
        Some((columns, values)) => {
            map.map(columns.iter().copied().zip(values.iter().copied()), emit)
        }
    }
}
