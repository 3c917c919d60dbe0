//! Sums of products in twice the precision of f64 (Ogita, Rump and Oishi, 2005).

use super::dispatch::dispatch;

/// A number held as a rounded sum and the rounding errors made on the way to it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Twofold {
    rounded: f64,
    error: f64,
}

impl From<f64> for Twofold {
    #[inline(always)]
    fn from(rounded: f64) -> Self {
        Self { rounded, error: 0.0 }
    }
}

impl Twofold {
    pub fn value(self) -> f64 {
        self.rounded + self.error
    }

    /// self + factor·other.
    #[inline(always)]
    #[must_use]
    pub fn plus(self, factor: f64, other: impl Into<Self>) -> Self {
        let other = other.into();
        let product = factor * other.rounded;
        let of_product = factor.mul_add(other.rounded, -product) + factor * other.error;
        let rounded = self.rounded + product;
        let absorbed = rounded - self.rounded;
        let of_sum = (self.rounded - (rounded - absorbed)) + (product - absorbed);
        Self { rounded, error: self.error + (of_product + of_sum) }
    }

    /// The same number with an error below the last place of its rounded part.
    #[inline(always)]
    fn tidy(self) -> Self {
        Self::from(self.rounded).plus(1.0, self.error)
    }
}

/// For one row, given as (column, value) pairs, returns r = `start` + x·w and adds `weight`·r·x
/// to `sums`.
pub(crate) fn add_exact_gradient(
    row: impl Iterator<Item = (usize, f64)> + Clone,
    (w, start): (&[f64], Twofold),
    weight: f64,
    sums: &mut [Twofold],
) -> Twofold {
    dispatch!(|_simd| {
        let mut residual = start;
        for (j, x) in row.clone() {
            residual = residual.plus(x, w[j]);
        }
        let weighted = Twofold::default().plus(weight, residual.tidy());
        for (j, x) in row {
            sums[j] = sums[j].plus(x, weighted);
        }
        residual.tidy()
    })
}
