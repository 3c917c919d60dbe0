//! Joins parsed chunks into a table, and settles what each column holds.

use foldhash::HashMap;
use ndarray::{Array2, ArrayViewMut1};

use super::cells::{Part, Reading, Role, Sightings, Words};
use super::numerals::resembles_number;
use crate::error::Result;
use crate::io::excerpt;
use crate::kernel;
use crate::table::{Column, Kind, Schema, Table, same_text};

pub(super) struct Assembly<'a> {
    reading: &'a Reading,
    values: Vec<f64>,
    words: Vec<Words>,
}

impl<'a> Assembly<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        Self { reading, values: Vec::new(), words: vec![Words::default(); reading.roles.len()] }
    }

    /// Adds `parts`. The first ones make room for `growth` times their size.
    pub fn add(&mut self, parts: &mut [Part], growth: f64) {
        if self.values.is_empty() {
            let length: usize = parts.iter().map(|part| part.values.len()).sum();
            self.values = kernel::room_for((length as f64 * growth) as usize);
        }
        for part in parts {
            for (j, words) in
                part.words.drain(..).enumerate().filter(|(_, words)| !words.is_empty())
            {
                let place = |(word, seen): (Box<str>, Sightings)| {
                    let entry = self.words[j].entry(word);
                    let place = entry.index();
                    entry.and_modify(|known| known.count += seen.count).or_insert(seen);
                    place as f64
                };
                let places: Vec<f64> = words.into_iter().map(place).collect();
                if self.reading.roles[j] != Role::Numbers {
                    replace(part.values[j..].iter_mut().step_by(self.words.len()), &places);
                }
            }
            self.values.extend_from_slice(&part.values);
        }
    }

    pub fn finish(mut self) -> Result<Table> {
        let (reading, width) = (self.reading, self.words.len());
        self.refuse_totals()?;
        self.values.shrink_to_fit();
        let mut values = Array2::from_shape_vec((self.values.len() / width, width), self.values)
            .expect("rows are whole");
        let column = |(j, words): (usize, Words)| Column {
            name: reading.names[j].clone(),
            kind: settle(reading, reading.roles[j], words, values.column_mut(j)),
        };
        let columns = self.words.into_iter().enumerate().map(column).collect();
        Ok(Table::dense(Schema::Named(columns), values))
    }

    /// A spreadsheet's row of totals would pass for a very large sample.
    fn refuse_totals(&self) -> Result<()> {
        let is_total = |word: &str| {
            ["total", "totals", "grand total", "sum"]
                .contains(&&*word.trim_end_matches(':').to_lowercase())
        };
        match self.words[0].last() {
            Some((word, seen))
                if seen.count == 1 && is_total(word) && self.reading.roles[0] != Role::Text =>
            {
                let doubt =
                    "looks like a row of totals; remove it, or have that column read as text";
                Err(self.reading.dialect.ambiguous(seen.line, 0, word, doubt))
            }
            _ => Ok(()),
        }
    }
}

fn replace<'a>(codes: impl IntoIterator<Item = &'a mut f64>, values: &[f64]) {
    codes.into_iter().filter(|code| !code.is_nan()).for_each(|code| *code = values[*code as usize]);
}

/// A column is text only if it has more kinds of word than of number. So a few stray words, or one
/// that is repeated, never turn numbers into categories.
fn settle(reading: &Reading, role: Role, words: Words, mut values: ArrayViewMut1<f64>) -> Kind {
    if role == Role::Undecided {
        let numbers = words
            .keys()
            .filter(|word| reading.number(word).is_some() || resembles_number(word))
            .count();
        if 2 * numbers < words.len() {
            return unify_spellings(reading.merges_spellings, words, values);
        }
    } else if role == Role::Text && reading.merges_spellings {
        return unify_spellings(true, words, values);
    } else if role == Role::Text {
        return Kind::Text(words.into_keys().map(String::from).collect());
    }
    let strays = || words.iter().filter(|(word, _)| reading.number(word).is_none());
    if let Some((word, first)) = strays().next() {
        values.fill(f64::NAN);
        let words = strays().map(|(_, seen)| seen.count).sum();
        return Kind::Mixed { line: first.line, word: excerpt(word.as_bytes()), words };
    }
    if role == Role::Undecided {
        replace(values, &Vec::from_iter(words.keys().filter_map(|word| reading.number(word))));
    }
    Kind::Numbers
}

/// Gives words that look the same their commonest form. Those that differ in letter case or a final
/// point may really differ, so they are merged only if that was `asked` for.
fn unify_spellings(asked: bool, words: Words, mut values: ArrayViewMut1<f64>) -> Kind {
    let key = |word: &str| same_text(word).trim_end_matches('.').to_lowercase();
    let (mut groups, mut commonest) = (HashMap::default(), Vec::<(&str, usize)>::new());
    let mut codes = Vec::with_capacity(words.len());
    for (word, seen) in &words {
        let group = *groups.entry(key(word)).or_insert(commonest.len());
        match commonest.get_mut(group) {
            None => commonest.push((word, seen.count)),
            Some(best) if seen.count > best.1 => *best = (word, seen.count),
            Some(_) => {}
        }
        codes.push(group as f64);
    }
    if commonest.len() < words.len() {
        let each = words
            .iter()
            .zip(&codes)
            .map(|((word, seen), &code)| (&**word, commonest[code as usize].0, seen.line));
        if let Some((rare, common, line)) = each
            .into_iter()
            .find(|(word, common, _)| !asked && same_text(word) != same_text(common))
        {
            values.fill(f64::NAN);
            return Kind::Misspelt {
                line,
                spellings: [rare, common].map(|word| excerpt(word.as_bytes())),
            };
        }
        replace(values, &codes);
    }
    Kind::Text(commonest.into_iter().map(|(word, _)| word.into()).collect())
}
