//! Sums of outer products of dense rows: the lower triangle of XᵀX, a block at a time.

use pulp::Simd;

use super::prefetch::Upcoming;
use super::tile::{Strided, Tile};
use super::{dispatch::dispatch, vector::Vector};

/// Rows to add to a [`Gram`]: row i is `scales[i]·[values[i] − origin, extra[i], 1]`.
pub(crate) struct GramRows<'a> {
    pub values: &'a [f64],
    pub origin: &'a [f64],
    pub extra: &'a [f64],
    pub scales: &'a [f64],
}

/// A running Σ rrᵀ.
///
/// Rows and sums are both kept in panels three vectors wide, so that a tile reads and writes
/// memory in order however wide the matrix is.
pub(crate) struct Gram {
    width: usize,
    panel: usize,
    packed: Vec<f64>,
    sums: Vec<f64>,
}

impl Gram {
    /// The best number of rows to add at once: a panel of them stays in the first cache.
    pub const BLOCK_ROWS: usize = 128;

    /// An empty sum for rows of this `width`, counting what [`GramRows`] appends.
    pub fn new(width: usize) -> Self {
        let panel = dispatch!(|simd| panel_width(simd));
        Self {
            width,
            panel,
            packed: Vec::new(),
            sums: super::zeroed(start_of(width.div_ceil(panel), panel, width)),
        }
    }

    /// Adds `rows`, fetching `upcoming` from memory while the arithmetic runs.
    pub fn add(&mut self, rows: &GramRows, upcoming: Upcoming) {
        // One row more than needed keeps the panels from falling in the same cache sets.
        let length = (rows.scales.len() + 1) * self.panel;
        let needed = self.width.div_ceil(self.panel) * length;
        self.packed.resize(self.packed.len().max(needed + 8), 0.0);
        let aligned = self.packed.as_ptr().align_offset(64).min(8);
        let (packed, sums) = (&mut self.packed[aligned..], &mut self.sums[..]);
        let (width, depth) = (self.width, rows.scales.len());
        dispatch!(|simd| {
            pack(simd, rows, packed, length);
            add_triangle(simd, packed, sums, [width, depth, length], upcoming);
        })
    }

    pub fn merge(&mut self, other: &Self) {
        super::add_scaled(1.0, &other.sums, &mut self.sums);
    }

    /// The sums as a row-major square, of which only the lower triangle is meaningful.
    pub fn lower_triangle(&self) -> Vec<f64> {
        let square = super::filled_by_bands(self.width, |first, band| {
            for (i, row) in (first..).zip(band.chunks_mut(self.width)) {
                for (panel, part) in row[..=i].chunks_mut(self.panel).enumerate() {
                    let start = start_of(panel, self.panel, self.width)
                        + (i - panel * self.panel) * self.panel;
                    part.copy_from_slice(&self.sums[start..][..part.len()]);
                }
            }
        });
        square.into_raw_vec_and_offset().0
    }
}

/// Where the panel with this `index` starts among the sums. Each runs from its diagonal down.
#[inline(always)]
fn start_of(index: usize, panel: usize, width: usize) -> usize {
    panel * (index * width - panel * (index * index - index) / 2)
}

/// Three vectors, or one tile's four rows if that is more.
#[inline(always)]
fn panel_width<S: Simd>(_: S) -> usize {
    (3 * Vector::<f64, S>::LANES).next_multiple_of(4)
}

#[inline(always)]
fn pack<S: Simd>(simd: S, rows: &GramRows, packed: &mut [f64], length: usize) {
    let (panel, lanes) = (panel_width(simd), Vector::<f64, S>::LANES);
    let (columns, extras) = (rows.origin.len(), rows.extra.len() / rows.scales.len());
    for (t, row) in rows.values.chunks_exact(columns).enumerate() {
        let scale = rows.scales[t];
        let scales = Vector::splat(simd, scale);
        let parts = row.chunks_exact(panel).zip(rows.origin.chunks_exact(panel));
        for (index, (part, origin)) in parts.enumerate() {
            let target = &mut packed[index * length + t * panel..][..panel];
            for v in 0..panel / lanes {
                let j = v * lanes;
                let centred = Vector::load(simd, &part[j..]) - Vector::load(simd, &origin[j..]);
                (centred * scales).store(&mut target[j..]);
            }
        }
        let slot = |j: usize| j / panel * length + t * panel + j % panel;
        let whole = columns - columns % panel;
        let rest = row[whole..].iter().zip(&rows.origin[whole..]);
        for ((x, origin), target) in rest.zip(&mut packed[slot(whole)..]) {
            *target = (x - origin) * scale;
        }
        for e in 0..extras {
            packed[slot(columns + e)] = rows.extra[t * extras + e] * scale;
        }
        packed[slot(columns + extras)] = scale;
    }
}

#[inline(always)]
fn add_triangle<S: Simd>(
    simd: S,
    packed: &[f64],
    sums: &mut [f64],
    [width, depth, length]: [usize; 3],
    mut upcoming: Upcoming,
) {
    let (panel, lanes) = (panel_width(simd), Vector::<f64, S>::LANES);
    let strip = 3 * lanes;
    upcoming.spread_over(width.div_ceil(4) * width.div_ceil(strip) / 2);
    let column = |j: usize| &packed[j / panel * length + j % panel..];
    for first in (0..width).step_by(panel) {
        let sums = &mut sums[start_of(first / panel, panel, width)..];
        // Only the portable path's panels hold more than one strip.
        for j in (first..width.min(first + panel)).step_by(strip) {
            for i in (first..width).step_by(4) {
                upcoming.fetch_some();
                let needed = (i + 4 - j).next_multiple_of(lanes);
                let tile = Tile {
                    a: Strided { values: column(i), row_step: 1, column_step: panel },
                    b: column(j),
                    b_step: panel,
                    c: &mut sums[(i - first) * panel + j - first..],
                    c_step: panel,
                    rows: (width - i).min(4),
                    columns: needed.min(strip).min(first + panel - j),
                    depth,
                };
                tile.add_product::<S, 4>(simd);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

    use super::*;
    use crate::kernel::dispatch::on_every_path;

    #[test]
    fn the_triangle_is_exact_for_whole_numbers_at_every_width_on_every_path() {
        for columns in (1..30).chain([47, 50, 73]) {
            let entry = |(i, j)| ((i * 7 + j * 13 + i * j) % 9) as f64;
            let x = Array2::from_shape_fn((11, columns), entry);
            let origin: Vec<f64> = (0..columns).map(|j| (j % 4) as f64).collect();
            let extra: Vec<f64> = (0..11).map(f64::from).collect();
            let scales: Vec<f64> = (0..11).map(|i| f64::from(i % 3)).collect();
            let full = Array2::from_shape_fn((11, columns + 2), |(i, j)| match j {
                _ if j < columns => scales[i] * (x[[i, j]] - origin[j]),
                _ if j == columns => scales[i] * extra[i],
                _ => scales[i],
            });
            let expected = full.t().dot(&full);
            on_every_path(|| {
                let [mut gram, mut other] = [Gram::new(columns + 2), Gram::new(columns + 2)];
                for (rows, second) in [(0..5, false), (5..7, false), (7..11, true)] {
                    let block = x.slice(s![rows.clone(), ..]);
                    let rows = GramRows {
                        values: block.as_slice().unwrap(),
                        origin: &origin,
                        extra: &extra[rows.clone()],
                        scales: &scales[rows],
                    };
                    let target = if second { &mut other } else { &mut gram };
                    target.add(&rows, Upcoming::default());
                }
                gram.merge(&other);
                let found = gram.lower_triangle();
                for ((i, j), &sum) in expected.indexed_iter().filter(|((i, j), _)| j <= i) {
                    assert_eq!(found[i * (columns + 2) + j], sum, "{columns}: ({i}, {j})");
                }
            });
        }
    }
}
