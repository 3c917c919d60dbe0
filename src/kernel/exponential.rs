//! `exp` and `ln(1 + x)` on vectors, to a few units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use pulp::Simd;

use super::{Float, vector::Vector};

/// ln 2 cut to 9 bits, so that its product with any exponent is exact, and the remainder.
const LN_2_HEAD: f64 = 355.0 / 512.0;
const LN_2_TAIL: f64 = -2.121_944_400_546_905_8e-4;
const _: () = assert!(LN_2_HEAD + LN_2_TAIL == LN_2);

/// 1/n!, the Taylor series of exp.
const EXP_SERIES: [f64; 14] = {
    let mut terms = [1.0; 14];
    let mut n = 1;
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// 2/(2n + 1), the series of 2·atanh(z)/z in z².
const ATANH_SERIES: [f64; 16] = {
    let mut terms = [0.0; 16];
    let mut n = 0;
    while n < terms.len() {
        terms[n] = 2.0 / (2 * n + 1) as f64;
        n += 1;
    }
    terms
};

/// ln x for a normal x > 0, and about −709 for 0. It has no branch, so a loop over it vectorises.
#[inline(always)]
pub(super) fn ln(x: f64) -> f64 {
    // x = m·2ⁿ, with m between √½ and √2.
    let shifted = x.to_bits() + (1_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let m = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let n = f64::from_bits(shifted >> 52 | 2_f64.powi(52).to_bits()) - (2_f64.powi(52) + 1023.0);
    let z = (m - 1.0) / (m + 1.0);
    n * LN_2 + z * ATANH_SERIES[..10].iter().rev().fold(0.0, |sum, term| sum * (z * z) + term)
}

impl<F: Float, S: Simd> Vector<F, S> {
    /// eˣ for x ≤ 0. Results near the subnormal range, where arithmetic is slow, become 0.
    #[inline(always)]
    pub fn exp_non_positive(self) -> Self {
        let (floor, terms, mantissa_bits, bias, word_bits) = match F::IS_SINGLE {
            true => (-80.0, 8, 23, 127.0, 23),
            false => (-700.0, 14, 52, 1023.0, 20),
        };
        // x = n·ln 2 + r. Adding a number whose last place is 1 rounds to a whole number.
        let round = self.constant(1.5 * (1u64 << mantissa_bits) as f64);
        let n = self.mul_add(self.constant(LOG2_E), round) - round;
        let r = n.mul_add(self.constant(-LN_2_HEAD), self);
        let r = n.mul_add(self.constant(-LN_2_TAIL), r);
        // The sum holds n + bias at the bottom of its top word; the shift makes that an exponent.
        let power = (n + self.constant(bias + f64::from(1 << word_bits))).shift_words(word_bits);
        let exp = r.polynomial(&EXP_SERIES[..terms]) * power;
        self.if_less(self.constant(floor), self.constant(0.0), exp)
    }

    /// eˣ, eˣ − 1 and eˣ − 1 − x, for an x whose eˣ is finite. None loses digits near zero.
    #[inline(always)]
    pub fn exp_and_remainders(self) -> [Self; 3] {
        let (zero, one, near) = (self.constant(0.0), self.constant(1.0), self.constant(0.3));
        let falling = (zero - self.abs()).exp_non_positive();
        let exp = self.if_less(zero, falling, one / falling);
        let series = self * self * self.polynomial(&EXP_SERIES[2..]);
        let excess = self.abs().if_less(near, series + self, exp - one);
        [exp, excess, self.abs().if_less(near, series, excess - self)]
    }

    /// ln(1 + x) and 1/(1 + x) for x in [0, 1], which share one division.
    #[inline(always)]
    pub fn ln_and_reciprocal_of_one_plus(self) -> (Self, Self) {
        let (one_plus, two_plus) = (self + self.constant(1.0), self + self.constant(2.0));
        let shared = self.constant(1.0) / (one_plus * two_plus);
        // ln(1 + x) = 2·atanh(z) with z = x/(2 + x) ≤ 1/3.
        let z = self * one_plus * shared;
        let terms = if F::IS_SINGLE { 7 } else { 16 };
        let ln = z * (z * z).polynomial(&ATANH_SERIES[..terms]);
        (ln, two_plus * shared)
    }

    /// Horner's rule on the even and the odd terms apart, which halves the chain of latencies.
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let square = self * self;
        let last = coefficients.len() - 1;
        let mut halves = [self; 2];
        halves[last % 2] = self.constant(coefficients[last]);
        halves[(last - 1) % 2] = self.constant(coefficients[last - 1]);
        for n in (0..last - 1).rev() {
            halves[n % 2] = halves[n % 2].mul_add(square, self.constant(coefficients[n]));
        }
        halves[1].mul_add(self, halves[0])
    }
}
