//! Splits rows into folds.

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};

use crate::error::{Result, require};

/// The rows stratum by stratum, and in a random order within each.
pub fn shuffle<S: Ord>(
    mut rows: Vec<usize>,
    stratum: impl Fn(usize) -> S,
    seed: u64,
) -> Vec<usize> {
    rows.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    rows.sort_by_key(|&row| stratum(row));
    rows
}

/// Deals the rows like cards, so that each fold gets its share of any run of them.
pub fn deal(rows: &[usize], folds: usize) -> Result<Vec<Vec<usize>>> {
    check(folds, rows.len())?;
    let hand = |first: usize| {
        let mut hand: Vec<usize> = rows[first..].iter().step_by(folds).copied().collect();
        hand.sort_unstable();
        hand
    };
    Ok((0..folds).map(hand).collect())
}

/// A fold for each distinct key.
pub fn group<K: Ord>(mut rows: Vec<usize>, key: impl Fn(usize) -> K) -> Result<Vec<Vec<usize>>> {
    rows.sort_by_key(|&row| key(row));
    let folds: Vec<_> = rows.chunk_by(|&a, &b| key(a) == key(b)).map(Vec::from).collect();
    check(folds.len(), rows.len()).map(|()| folds)
}

fn check(folds: usize, rows: usize) -> Result<()> {
    require((2..=rows).contains(&folds), "folds", folds as f64, "between 2 and the number of rows")
}
