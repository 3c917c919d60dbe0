//! A whole matrix times a small one.

use ndarray::{Array2, ArrayView2};

use super::input::{Layout, Storage};
use super::{Block, Matrix, Origin, Pass};
use crate::error::{Error, Result};
use crate::kernel::{self, Float, Gram};

impl Matrix<'_> {
    /// Fails unless the matrix has `expected` columns.
    pub fn check_width(&self, expected: usize) -> Result<()> {
        match self.columns() {
            found if found == expected => Ok(()),
            found => Err(Error::WrongWidth { expected, found }),
        }
    }

    /// `width` numbers for each row, which `map` writes block by block over zeros.
    pub(crate) fn map_blocks<F: Float>(
        &self,
        origin: Option<&Origin>,
        width: usize,
        map: impl Fn(&Block<F>, &mut [F]) + Sync,
    ) -> Result<Array2<F>> {
        self.map_blocks_at(origin, (width, width), map)
    }

    /// The same where `map` does as much `work` as a product with that many columns.
    pub(crate) fn map_blocks_at<F: Float>(
        &self,
        origin: Option<&Origin>,
        (width, work): (usize, usize),
        map: impl Fn(&Block<F>, &mut [F]) + Sync,
    ) -> Result<Array2<F>> {
        let mut mapped = kernel::zeros((self.rows(), width));
        let out = mapped.as_slice_mut().expect("a new array is row-major");
        let visit = |finite: &mut bool, block: &Block<F>, out: &mut [F]| {
            map(block, out);
            *finite &= kernel::all_finite(out);
        };
        let pass = Pass::new(self, work.max(1)).from(origin);
        self.explain_unless(pass.fold_into(out, || true, visit, |all, other| *all &= other))?;
        Ok(mapped)
    }

    /// `(self − origin)·weights + offsets`, for `weights` with a column per offset, row-major.
    pub(crate) fn affine<F: Float>(
        &self,
        origin: Option<&Origin>,
        weights: &[F],
        offsets: &[F],
    ) -> Result<Array2<F>> {
        self.check_width(weights.len() / offsets.len())?;
        self.map_blocks(origin, offsets.len(), |block, out| block.affine(weights, offsets, out))
    }

    /// The same in f64, with `finish` turning each block's scores into its share of `out`.
    pub(crate) fn map_affine<U: Send>(
        &self,
        (origin, weights, offsets): (Option<&Origin>, &[f64], &[f64]),
        out: &mut [U],
        finish: impl Fn(&mut [f64], &mut [U]) + Sync,
    ) -> Result<()> {
        self.check_width(weights.len() / offsets.len())?;
        let visit = |(finite, scores): &mut (bool, Vec<f64>), block: &Block, out: &mut [U]| {
            scores.resize(block.rows() * offsets.len(), 0.0);
            block.affine(weights, offsets, scores);
            *finite &= kernel::all_finite(scores);
            finish(scores, out);
        };
        let pass = Pass::new(self, offsets.len()).from(origin);
        let start = || (true, Vec::new());
        let (finite, _) = pass.fold_into(out, start, visit, |all, other| all.0 &= other.0);
        self.explain_unless(finite)
    }

    /// A row-major copy of dense input.
    pub(crate) fn copy<F: Float>(&self) -> Result<Array2<F>> {
        self.map_blocks_at(None, (self.columns(), 1), |block, out| {
            out.copy_from_slice(block.stored())
        })
    }

    /// Shows `work` the matrix with each row's values together: a copy, if it is column-major.
    pub(crate) fn by_rows<T>(&self, work: impl FnOnce(&Matrix) -> Result<T>) -> Result<T> {
        match &self.storage {
            Storage::Single(Layout::Dense(view)) if view.strides()[1] > 1 => {
                work(&Matrix::dense(self.copy::<f32>()?.view()))
            }
            Storage::Double(Layout::Dense(view)) if view.strides()[1] > 1 => {
                work(&Matrix::dense(self.copy::<f64>()?.view()))
            }
            _ => work(self),
        }
    }

    pub(crate) fn to_dense(&self) -> Array2<f64> {
        match self.columns() {
            0 => Array2::zeros((self.rows(), 0)),
            _ => self.dense_rows(None, &Vec::from_iter(0..self.rows())),
        }
    }

    /// A dense copy of some rows, measured from `origin`.
    pub(crate) fn dense_rows(&self, origin: Option<&Origin>, rows: &[usize]) -> Array2<f64> {
        let mut values = kernel::room_for(rows.len() * self.columns());
        Pass::new(self, 1)
            .from(origin)
            .select(Some(rows))
            .for_each(|block| values.extend_from_slice(&block.to_dense()));
        Array2::from_shape_vec((rows.len(), self.columns()), values).expect("rows are whole")
    }

    /// Checks a start that the user gave: a finite row of `columns` for each of `rows`.
    pub(crate) fn check_start(&self, rows: Option<usize>, columns: usize) -> Result<()> {
        for (input, expected, found) in [
            ("starting rows", rows.unwrap_or(0), self.rows()),
            ("columns in each starting row", columns, self.columns()),
        ] {
            if found != expected {
                return Err(Error::WrongCount { input, expected, found });
            }
        }
        self.check_finite().map_err(|error| match error {
            Error::NonFiniteMatrix { row, value, .. } => {
                Error::NonFiniteVector { input: "the start", row, value }
            }
            other => other,
        })
    }

    /// The error for a result that is not `finite`.
    pub(crate) fn explain_unless(&self, finite: bool) -> Result<()> {
        if finite {
            return Ok(());
        }
        self.check_finite()?;
        Err(Error::Overflow { quantity: "a prediction" })
    }

    /// `self·other`.
    pub(crate) fn times(&self, other: ArrayView2<f64>) -> Result<Array2<f64>> {
        let other = other.as_standard_layout();
        let weights = other.as_slice().expect("the layout is standard");
        self.affine(None, weights, &vec![0.0; other.ncols()])
    }

    /// `selfᵀ·other`.
    pub(crate) fn transposed_times(&self, other: ArrayView2<f64>) -> Array2<f64> {
        Pass::new(self, other.ncols()).transposed_times(other)
    }
}

impl Pass<'_> {
    pub(super) fn transposed_times(self, other: ArrayView2<f64>) -> Array2<f64> {
        let (other, shape) = (other.as_standard_layout(), (self.columns(), other.ncols()));
        let other = other.as_slice().expect("the layout is standard");
        let sums = self.sum(shape.0 * shape.1, |block, sums| {
            let rows = &other[block.range.start * shape.1..block.range.end * shape.1];
            block.add_transposed_product(rows, sums);
        });
        Array2::from_shape_vec(shape, sums).expect("sized above")
    }

    /// The lower triangle of the [`Gram`] to which `add` adds each block, given buffers of its own.
    pub(crate) fn gram<B: Default + Send>(
        self,
        width: usize,
        add: impl Fn(&mut (Gram, B), &Block) + Sync,
    ) -> Vec<f64> {
        let pass = self.block_rows(Gram::BLOCK_ROWS).work_per_entry(1 + width / 20);
        let start = || (Gram::new(width), B::default());
        let merge = |(gram, _): &mut (Gram, B), (other, _): (Gram, B)| gram.merge(&other);
        pass.state_length(width * width).fold(start, add, merge).0.lower_triangle()
    }

    /// The `length` sums to which `add` adds each block's share.
    pub(crate) fn sum(self, length: usize, add: impl Fn(&Block, &mut [f64]) + Sync) -> Vec<f64> {
        self.state_length(length).fold(
            || vec![0.0; length],
            |sums, block| add(block, sums),
            |sums, other| kernel::add_scaled(1.0, &other, sums),
        )
    }
}

impl<F: Float> Block<'_, F> {
    /// `out = block·weights + offsets`.
    pub(crate) fn affine(&self, weights: &[F], offsets: &[F], out: &mut [F]) {
        match offsets {
            &[offset] => out.fill(offset),
            _ => (out.chunks_mut(offsets.len())).for_each(|row| row.copy_from_slice(offsets)),
        }
        self.add_product(weights, out);
    }
}

/// A row-major result in the user's precision.
pub(crate) fn narrowed<F: Float>(values: Array2<f64>) -> Result<Array2<F>> {
    let (shape, values) = (values.dim(), values.into_raw_vec_and_offset().0);
    let values: Vec<F> = match F::IS_SINGLE {
        true => values.into_iter().map(F::from_f64).collect(),
        false => bytemuck::cast_vec(values),
    };
    if F::IS_SINGLE && !kernel::all_finite(&values) {
        return Err(Error::Overflow { quantity: "a result" });
    }
    Ok(Array2::from_shape_vec(shape, values).expect("the shape is unchanged"))
}
