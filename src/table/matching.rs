//! Picks columns, and matches those of new data with those that a model was fitted on.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{Column, Entry, Features, Kind, Mapping, RowMap, Schema, Table, TableView};
use crate::error::{Error, Result};

/// For each column: its new place, if it has one, and each of its categories' new number.
struct Picking(Vec<Option<(usize, Recoding)>>);

/// From the bits of an old value to the new one. Empty if values stay as they are.
type Recoding = HashMap<u64, f64>;

impl RowMap for Picking {
    fn map(
        &self,
        row: impl Iterator<Item = Entry>,
        mut emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry> {
        for (j, x) in row {
            match &self.0[j] {
                Some((place, codes)) if codes.is_empty() => emit(*place, x),
                Some((place, codes)) => emit(*place, codes.get(&x.to_bits()).copied().unwrap_or(x)),
                None => {}
            }
        }
        Ok(())
    }

    fn reads_zeros(&self) -> bool {
        self.0.iter().flatten().any(|(_, codes)| !codes.is_empty())
    }
}

impl TableView<'_> {
    pub(crate) fn pick(&self, columns: &[usize]) -> Result<Table> {
        self.rebuild(
            columns.iter().map(|&j| (j, self.schema.column(j).into_owned(), Recoding::default())),
        )
    }

    fn rebuild(&self, columns: impl Iterator<Item = (usize, Column, Recoding)>) -> Result<Table> {
        let (mut picking, mut outputs) = (Picking(vec![None; self.schema.width()]), Vec::new());
        for (j, column, codes) in columns {
            if picking.0[j].replace((outputs.len(), codes)).is_some() {
                return Err(Error::RepeatedColumn { name: column.name });
            }
            outputs.push(column);
        }
        Mapping::new(self, &picking, Schema::Named(outputs.into())).table()
    }

    /// Hands `work` these rows with the `expected` columns: found by name if both sides have names,
    /// and with categories numbered as expected. Unseen ones get the numbers after those.
    pub(crate) fn matched<T>(
        &self,
        expected: &Schema,
        work: impl FnOnce(&TableView) -> Result<T>,
    ) -> Result<T> {
        let (own, wanted) = (self.schema.columns(), expected.columns());
        if wanted.is_empty() || matches!(self.schema, Schema::Unnamed(_)) {
            self.matrix.check_width(expected.width())?;
            self.schema.require_numbers()?;
            if let Some(text) = wanted.iter().find(|column| column.kind != Kind::Numbers) {
                return Err(Error::NotATable { column: text.name.clone() });
            }
            return work(self);
        }
        if own.len() == wanted.len()
            && own.iter().zip(wanted).all(|(own, wanted)| extends(own, wanted))
        {
            return work(self);
        }
        let places = self.schema.find(wanted.iter().map(|column| &column.name))?;
        let recode = |(j, wanted): (usize, &Column)| {
            own[j].require_settled()?;
            let (kind, codes) = match &wanted.kind {
                Kind::Text(known) => self.renumber(j, known),
                _ => own[j].require_numbers().map(|()| (Kind::Numbers, Recoding::default()))?,
            };
            Ok((j, Column { name: wanted.name.clone(), kind }, codes))
        };
        let columns: Vec<_> = places.into_iter().zip(wanted).map(recode).collect::<Result<_>>()?;
        work(&self.rebuild(columns.into_iter())?.table_view())
    }

    fn renumber(&self, j: usize, known: &Arc<[String]>) -> (Kind, Recoding) {
        let own: Vec<(f64, String)> = match self.schema.categories(j) {
            Some(own) if own.starts_with(known) => {
                return (self.schema.column(j).kind.clone(), Recoding::default());
            }
            Some(own) => {
                own.iter().enumerate().map(|(code, word)| (code as f64, word.clone())).collect()
            }
            None => self.spell(j, known),
        };
        let mut all: IndexSet<&str, foldhash::fast::RandomState> =
            known.iter().map(String::as_str).collect();
        let codes = own
            .iter()
            .map(|(value, word)| (value.to_bits(), all.insert_full(word).0 as f64))
            .collect();
        (Kind::Text(all.into_iter().map(String::from).collect()), codes)
    }

    /// Each number of a column that was text in training, with the one `known` category that
    /// reads as it: 7 is "007". If two do, it is neither.
    fn spell(&self, j: usize, known: &[String]) -> Vec<(f64, String)> {
        let mut spellings = HashMap::default();
        for (word, number) in
            known.iter().filter_map(|word| Some((word, word.parse::<f64>().ok()?)))
        {
            let spelling = spellings.entry(number.to_bits());
            spelling
                .and_modify(|other| *other = format!("{other} or {word}"))
                .or_insert_with(|| word.clone());
        }
        let mut values = self.column(j);
        values.retain(|value| !value.is_nan());
        values.sort_by(f64::total_cmp);
        values.dedup_by_key(|value| value.to_bits());
        let spell = |value: f64| {
            (value, spellings.remove(&value.to_bits()).unwrap_or_else(|| value.to_string()))
        };
        values.into_iter().map(spell).collect()
    }

    pub(crate) fn column(&self, j: usize) -> Vec<f64> {
        let only = crate::matrix::ColumnSubset::new(vec![j], self.schema.width());
        let mut values = Vec::with_capacity(self.rows());
        let x = self.matrix.with_columns(&only);
        crate::matrix::Pass::new(&x, 1)
            .for_each(|block| values.extend_from_slice(&block.to_dense()));
        values
    }
}

fn extends(own: &Column, wanted: &Column) -> bool {
    own.name == wanted.name
        && match (&own.kind, &wanted.kind) {
            (Kind::Text(own), Kind::Text(known)) => {
                Arc::ptr_eq(own, known) || own.starts_with(known)
            }
            (own, wanted) => *own == Kind::Numbers && own == wanted,
        }
}
