//! The places of short words that were met lately, found from a cell's bytes as they stand.

const SLOTS: usize = 1 << 10;

/// A cell's bytes, padded with zeros, which no text holds; and its column.
type Key = (u128, usize);

#[derive(Default)]
pub(super) struct Recent(Vec<(Key, usize)>);

impl Recent {
    /// For the cell of this `length` at the start of `text`, unless it is empty or long.
    #[inline]
    pub fn key(text: &[u8], length: usize, column: usize) -> Option<Key> {
        let bytes =
            u128::from_le_bytes(*text.first_chunk().filter(|_| (1..=16).contains(&length))?);
        Some((bytes & (u128::MAX >> (128 - 8 * length)), column))
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<usize> {
        self.0.get(slot(key)).filter(|(own, _)| *own == key).map(|&(_, place)| place)
    }

    pub fn set(&mut self, key: Key, place: usize) {
        self.0.resize(SLOTS, Default::default());
        self.0[slot(key)] = (key, place);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[inline]
fn slot((bytes, column): Key) -> usize {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed =
        (bytes as u64 ^ column as u64).wrapping_mul(GOLDEN).rotate_left(29) ^ (bytes >> 64) as u64;
    (mixed.wrapping_mul(GOLDEN) >> (64 - SLOTS.ilog2())) as usize
}
