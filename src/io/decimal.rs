//! Reads the number at the start of some text, eight digits at a time.
//!
//! A loop over digits ends unpredictably, and that costs a general parser most of its time. Short
//! decimals are read here without one, and all others by `fast_float2`.

const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// f64 holds these exactly, so a quotient by one is rounded only once.
const EXACT_POWERS: [f64; 20] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19,
];

/// 10⁻ⁿ as m·2⁻ᵉ, where m is its first 64 bits.
const INVERSE_POWERS: [(u64, u32); 20] = {
    let (mut inverses, mut n) = ([(u64::MAX, 64); 20], 1);
    while n < inverses.len() {
        let power = 10_u128.pow(n as u32);
        let exponent = 64 + power.ilog2();
        inverses[n] = (((1 << exponent) / power) as u64, exponent);
        n += 1;
    }
    inverses
};

/// The finite number that `text` starts with, correctly rounded, and its length.
#[inline(always)]
pub(super) fn leading_number(text: &[u8], mark: u8) -> Option<(f64, usize)> {
    text.first_chunk().and_then(|window| short(window, mark)).or_else(|| any(text, mark))
}

fn any(text: &[u8], mark: u8) -> Option<(f64, usize)> {
    let parsed = fast_float2::parse_partial::<f64, _>(text).ok();
    parsed.filter(|&(value, length)| {
        value.is_finite() && (mark == b'.' || !text[..length].contains(&b'.'))
    })
}

#[inline(always)]
fn short(text: &[u8; 40], mark: u8) -> Option<(f64, usize)> {
    let sign = usize::from(text[0] == b'-');
    let (mut value, whole) = digits(text, sign);
    // Nineteen digits fit a u64.
    let room = if value == 0 { 19 } else { 19 - whole };
    let (mut end, mut places) = (sign + whole, 0);
    if text[end] == mark {
        for start in [end + 1, end + 9, end + 17] {
            let (fraction, count) = digits(text, start);
            value = value.wrapping_mul(POWERS[count]).wrapping_add(fraction);
            places += count;
            if !text[start + 8].is_ascii_digit() | (count < 8) {
                break;
            }
        }
        end += 1 + places;
    }
    if !(1..8).contains(&whole) || places > room || text[end] | 0x20 == b'e' {
        return None;
    }
    let size = if value < 1 << 53 {
        value as i64 as f64 / EXACT_POWERS[places]
    } else {
        scaled(value, places)?
    };
    Some((f64::from_bits(size.to_bits() | (sign as u64) << 63), end))
}

/// `value`·10⁻ⁿ, unless the 64 bits worked out are too near a tie to tell how it rounds (Lemire, 2021).
#[inline(always)]
fn scaled(value: u64, n: usize) -> Option<f64> {
    let ((inverse, exponent), shift) = (INVERSE_POWERS[n], value.leading_zeros());
    let top = ((u128::from(value << shift) * u128::from(inverse)) >> 65) as i64;
    let unit = f64::from_bits(u64::from(1023 + 65 - shift - exponent) << 52);
    ((top - 1) as f64 == (top + 2) as f64).then_some(top as f64 * unit)
}

/// The value and the number of the digits, up to eight, that start at `at`.
#[inline(always)]
fn digits(text: &[u8; 40], at: usize) -> (u64, usize) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let bytes =
        u64::from_le_bytes(text[at..at + 8].try_into().expect("eight bytes")) ^ (0x30 * EACH);
    // A byte's top bit is set, or is set by adding 0x76, unless it is under 10.
    let count = ((bytes | bytes.wrapping_add(0x76 * EACH)) & (0x80 * EACH)).trailing_zeros() / 8;
    // Shifting drops what follows, and leaves zeros in front. Then neighbours merge, thrice.
    let mut value = bytes.unbounded_shl(64 - 8 * count);
    value = (value.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    value = (value.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (value.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_decimal_has_the_bits_that_the_standard_library_gives(
            number in prop_oneof!["-?[0-9]{1,10}(\\.[0-9]{0,26})?([eE]-?[0-9])?", "[0-9]{1,3}\\.[0-9]{14,19}"],
            next in "[;\n :é/]",
        ) {
            let expected = Some((number.parse::<f64>().unwrap().to_bits(), number.len()));
            let text = format!("{number}{next}{}", "1".repeat(40));
            let found = |text: &str, mark| leading_number(text.as_bytes(), mark).map(|(value, length)| (value.to_bits(), length));
            prop_assert_eq!(found(&text, b'.'), expected);
            let by_comma = found(&text.replace('.', ","), b',');
            prop_assert!(by_comma == expected || by_comma.is_some_and(|(_, length)| length < number.len()));
        }
    }
}
