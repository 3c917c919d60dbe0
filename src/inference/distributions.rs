//! Tail areas. Infinite degrees of freedom give the normal and χ² limits.

use statrs::function::{beta::checked_beta_reg, gamma::checked_gamma_ur};

/// P(F > `statistic`) for F with these degrees of freedom; NaN where that is not defined.
pub(super) fn f_tail(statistic: f64, [numerator, denominator]: [f64; 2]) -> f64 {
    let scaled = numerator * statistic;
    let tail = match scaled {
        ..=0.0 => Ok(1.0),
        f64::INFINITY => Ok(0.0),
        _ if scaled.is_nan() => Err(()),
        _ if denominator.is_infinite() => {
            checked_gamma_ur(numerator / 2.0, scaled / 2.0).map_err(drop)
        }
        _ => checked_beta_reg(
            denominator / 2.0,
            numerator / 2.0,
            denominator / (denominator + scaled),
        )
        .map_err(drop),
    };
    tail.unwrap_or(f64::NAN)
}

/// P(|T| > |`statistic`|) for Student's t, whose square is an F.
pub(super) fn two_sided_t_tail(statistic: f64, freedom: f64) -> f64 {
    f_tail(statistic * statistic, [1.0, freedom])
}

/// The t within which, on both sides of zero, this `level` of the distribution lies.
pub(super) fn t_bound(level: f64, freedom: f64) -> f64 {
    // Positive numbers are in the order of their bits, so this ends on the last place.
    let (mut low, mut high) = (0, f64::MAX.to_bits());
    while high - low > 1 {
        let middle = low.midpoint(high);
        let is_short = two_sided_t_tail(f64::from_bits(middle), freedom) > 1.0 - level;
        *(if is_short { &mut low } else { &mut high }) = middle;
    }
    f64::from_bits(high)
}
