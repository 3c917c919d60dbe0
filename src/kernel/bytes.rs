//! Finds the cells of delimited text, and the short numbers among them.

use super::dispatch::dispatch;

/// Writes the place of every `separator`, line feed and carriage return in `text`, which is under
/// 4 GB. With these known, a parser's work on one cell need not wait for that on the last.
pub(crate) fn cell_ends(text: &[u8], separator: u8, ends: &mut Vec<u32>) {
    const BLOCK: usize = 64;
    let is_end = move |byte: u8| (byte == separator) | (byte == b'\n') | (byte == b'\r');
    let (blocks, tail) = text.as_chunks::<BLOCK>();
    dispatch!(|_simd| {
        let mut count = 0;
        for (first, block) in (0_u32..).step_by(BLOCK).zip(blocks) {
            let mut flags = [0_u8; BLOCK];
            for at in 0..BLOCK {
                flags[at] = u8::from(is_end(block[at])) << (at % 8);
            }
            let mut bits = 0;
            for (at, &eight) in flags.as_chunks::<8>().0.iter().enumerate() {
                bits |= (u64::from_le_bytes(eight).wrapping_mul(0x0101_0101_0101_0101) >> 56)
                    << (8 * at);
            }
            if ends.len() < count + BLOCK {
                ends.resize(2 * (count + BLOCK), 0);
            }
            // Writing eight at a time, wanted or not, leaves few branches to mispredict.
            let found = bits.count_ones() as usize;
            for eight in ends[count..count + found.next_multiple_of(8)].as_chunks_mut::<8>().0 {
                for end in eight {
                    *end = first + bits.trailing_zeros();
                    bits &= bits.wrapping_sub(1);
                }
            }
            count += found;
        }
        ends.truncate(count);
        ends.extend(
            (text.len() - tail.len()..text.len())
                .filter(|&at| is_end(text[at]))
                .map(|at| at as u32),
        );
    })
}

/// For each cell of `text`, as [`cell_ends`] gave them: its value if it is a decimal of up to 16
/// characters after its sign, or else NaN. Without SSE 4.1 all are NaN, for another parser to read.
pub(crate) fn short_decimals(text: &[u8], ends: &[u32], mark: u8, values: &mut Vec<f64>) {
    values.clear();
    values.resize(ends.len(), f64::NAN);
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        super::dispatch::vectorize(
            simd,
            #[inline(always)]
            move || {
                let mut start = 0;
                for (&end, value) in ends.iter().zip(values) {
                    let (is_negative, end) = (text[start] == b'-', end as usize);
                    if let Some(window) = text[..end].last_chunk() {
                        let size = x86::decimal(
                            simd,
                            window,
                            end - start - usize::from(is_negative),
                            mark,
                        );
                        *value = f64::from_bits(size.to_bits() | u64::from(is_negative) << 63);
                    }
                    start = end + 1;
                }
            },
        );
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (text, mark);
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use bytemuck::cast;
    use pulp::x86::V3;

    /// By the place of the mark, or 16 for none: the shuffle that closes its gap, and the divisor.
    static WITHOUT_MARK: [([u8; 16], f64); 17] = {
        let (mut table, mut mark) = ([([0; 16], 1.0); 17], 0);
        while mark <= 16 {
            let mut at = 0;
            while at < 16 {
                table[mark].0[at] = (at as u8).wrapping_sub((at <= mark && mark < 16) as u8);
                table[mark].1 *= if at > mark { 10.0 } else { 1.0 };
                at += 1;
            }
            mark += 1;
        }
        table
    };

    /// The number in the last `length` bytes of `window`. With a mark it has at most 15 digits, which
    /// f64 holds exactly, so the result is rounded only once.
    #[inline(always)]
    pub fn decimal(simd: V3, window: &[u8; 16], length: usize, mark: u8) -> f64 {
        if !(1..=16).contains(&length) {
            return f64::NAN;
        }
        let (sse, all) = (simd.sse2, |byte: u8| cast([byte; 16]));
        let places: [u8; 16] = std::array::from_fn(|at| at as u8);
        let inside = sse._mm_cmpgt_epi8(cast(places), all(15_u8.wrapping_sub(length as u8)));
        let marks = sse._mm_and_si128(sse._mm_cmpeq_epi8(cast(*window), all(mark)), inside);
        let mark_at = (sse._mm_movemask_epi8(marks) | 1 << 16).trailing_zeros() as usize;
        let (shuffle, divisor) = WITHOUT_MARK[mark_at.min(16)];
        let digits = sse._mm_and_si128(sse._mm_sub_epi8(cast(*window), all(b'0')), inside);
        let digits = simd.ssse3._mm_shuffle_epi8(digits, cast(shuffle));
        if sse._mm_movemask_epi8(sse._mm_adds_epu8(digits, all(0x76))) != 0
            || (length == 1 && mark_at < 16)
        {
            return f64::NAN;
        }
        let pairs = simd.ssse3._mm_maddubs_epi16(digits, cast([[10_u8, 1]; 8]));
        let fours = sse._mm_madd_epi16(pairs, cast([[100_i16, 1]; 4]));
        let fours = simd.sse4_1._mm_packus_epi32(fours, fours);
        let [high, low, ..]: [u32; 4] = cast(sse._mm_madd_epi16(fours, cast([[10_000_i16, 1]; 4])));
        (i64::from(high) * 100_000_000 + i64::from(low)) as f64 / divisor
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;

    #[test]
    fn a_cell_has_the_bits_that_the_standard_library_gives_or_is_left_alone() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let alphabet = b"01234567890123456789012345678901234567899..--,,,,\n\re/:";
        let text =
            Vec::from_iter((0..400_001).map(|_| alphabet[random.random_range(0..alphabet.len())]));
        let (mut ends, mut values) = (Vec::new(), Vec::new());
        crate::kernel::on_every_path(|| {
            cell_ends(&text, b',', &mut ends);
            assert!(
                ends.iter()
                    .map(|&end| end as usize)
                    .eq((0..text.len()).filter(|&at| b",\n\r".contains(&text[at])))
            );
        });
        short_decimals(&text, &ends, b'.', &mut values);
        for (cell, value) in str::from_utf8(&text).unwrap().split([',', '\n', '\r']).zip(values) {
            assert!(
                value.is_nan() || cell.parse().map(f64::to_bits) == Ok(value.to_bits()),
                "{cell}"
            );
        }
    }
}
