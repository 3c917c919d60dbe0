//! The distinct values of columns, with the weight of each.

use rayon::prelude::*;

use super::Training;
use crate::error::Result;
use crate::matrix::{ColumnSubset, Pass};

/// Dense columns are gathered a cache line at a time, so that little of x is ever copied.
const GROUP: usize = 8;

/// What a column holds, in the rows that have weight.
pub(super) struct Tally {
    /// Each distinct value with its weight, from the least up.
    pub values: Vec<(f64, f64)>,
    pub has_missing: bool,
}

impl Training<'_> {
    /// What `judge` makes of the tally of each of `columns`, which are in order.
    pub(super) fn tallies<T: Send>(
        &self,
        columns: &[usize],
        judge: impl Fn(usize, Tally) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (x, weights) = (self.data.input(), self.data.weights());
        let counted = weights
            .map_or(x.rows(), |weights| weights.iter().filter(|&&weight| weight > 0.0).count());
        let of_group = |group: &[usize]| {
            let (subset, mut entries) =
                (ColumnSubset::new(group.into(), x.columns()), vec![Vec::new(); group.len()]);
            let mut infinite = None;
            Pass::new(&x.with_columns(&subset), 1).for_each(|block| {
                let first = block.range().start;
                block.for_each_entry(|i, c, value| {
                    if value.is_infinite() {
                        infinite.get_or_insert((first + i, group[c], value));
                    }
                    let weight = weights.map_or(1.0, |weights| weights[first + i]);
                    entries[c].extend((weight > 0.0).then_some((value + 0.0, weight)));
                })
            });
            if let Some((row, column, value)) = infinite {
                return vec![Err(self.schema.fault(row, column, value))];
            }
            let judged =
                group.iter().zip(entries).map(|(&j, mut entries): (_, Vec<(f64, f64)>)| {
                    if entries.len() < counted {
                        let stored: f64 = entries.iter().map(|entry| entry.1).sum();
                        entries.push((0.0, self.data.total_weight() - stored));
                    }
                    judge(j, Tally::of(entries))
                });
            judged.collect()
        };
        let group = if x.is_sparse() { columns.len().max(1) } else { GROUP };
        let judged: Vec<Vec<Result<T>>> = match x.entries() < 1 << 15 {
            true => columns.chunks(group).map(of_group).collect(),
            false => columns.par_chunks(group).map(of_group).collect(),
        };
        judged.into_iter().flatten().collect()
    }
}

impl Tally {
    fn of(mut values: Vec<(f64, f64)>) -> Self {
        let all = values.len();
        values.retain(|(value, _)| !value.is_nan());
        let has_missing = values.len() < all;
        values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        values.dedup_by(|later, first| {
            let is_same = later.0 == first.0;
            first.1 += if is_same { later.1 } else { 0.0 };
            is_same
        });
        Self { values, has_missing }
    }
}
