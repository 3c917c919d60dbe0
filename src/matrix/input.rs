//! The types that users hand in, and the one borrowed form that they all become.

use std::borrow::Cow;
use std::ops::Deref;

use ndarray::{ArrayBase, ArrayRef1, ArrayRef2, ArrayView1, ArrayView2, Ix1, Ix2, ViewRepr};
use sprs::{CsMatBase, CsMatView};

use super::{Block, ColumnSubset, Origin, Pass};
use crate::error::{Error, Result};
use crate::kernel::{self, Float, SparseRows, TypedView};

/// A matrix with a row per sample: an array, any view of one, or a CSR or CSC `sprs::CsMat`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a matrix of f32 or f64",
    note = "pass a two-dimensional ndarray array or view, or a `sprs::CsMat`"
)]
pub trait AsMatrix {
    /// `f32` or `f64`.
    type Elem: Float;

    /// Borrows the matrix. Only CSC input is copied, into CSR.
    fn as_matrix(&self) -> Matrix<'_>;
}

/// One value per sample: a one-dimensional array, any view of one, a slice or a `Vec`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a vector",
    note = "pass a one-dimensional ndarray array or view, a slice or a `Vec`"
)]
pub trait AsVector {
    /// The type of the values.
    type Elem;

    /// Borrows the values.
    fn as_vector(&self) -> ArrayView1<'_, Self::Elem>;
}

/// A borrowed matrix of any layout and either precision. Models read it as [`Block`]s.
#[derive(Clone, Debug)]
pub struct Matrix<'a> {
    rows: usize,
    columns: usize,
    pub(super) storage: Storage<'a>,
    /// The stored columns that count, if not all do.
    pub(super) subset: Option<&'a ColumnSubset>,
    /// The error in each column, if the rows stand in for others that were rounded.
    pub(super) noise: Option<&'a [f64]>,
}

#[derive(Clone, Debug)]
pub(super) enum Storage<'a> {
    Single(Layout<'a, f32>),
    Double(Layout<'a, f64>),
}

#[derive(Clone, Debug)]
pub(super) enum Layout<'a, F: Clone> {
    /// An `ArrayView2`, spelt out because the alias would make `'a` invariant.
    Dense(ArrayBase<ViewRepr<&'a F>, Ix2, F>),
    Sparse(Csr<'a, F>),
}

#[derive(Clone, Debug)]
pub(super) struct Csr<'a, F: Clone> {
    starts: Cow<'a, [usize]>,
    columns: Cow<'a, [usize]>,
    values: Cow<'a, [F]>,
}

impl<'a, F: Float> Csr<'a, F> {
    /// Gives a generic `F` its concrete name `G`.
    fn cast<G: Float>(self) -> Csr<'a, G> {
        Csr {
            starts: self.starts,
            columns: self.columns,
            values: match self.values {
                Cow::Borrowed(values) => Cow::Borrowed(bytemuck::cast_slice(values)),
                Cow::Owned(values) => Cow::Owned(bytemuck::cast_vec(values)),
            },
        }
    }

    pub(super) fn rows(&self) -> SparseRows<'_, F> {
        SparseRows { starts: &self.starts, columns: &self.columns, values: &self.values }
    }
}

/// Evaluates `body` with the matrix's [`Layout`], whichever its precision.
macro_rules! with_layout {
    ($matrix:expr, |$layout:ident| $body:expr) => {
        match &$matrix.storage {
            $crate::matrix::input::Storage::Single($layout) => $body,
            $crate::matrix::input::Storage::Double($layout) => $body,
        }
    };
}
pub(super) use with_layout;

impl<'a> Matrix<'a> {
    /// The number of samples.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of features.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn dense<F: Float>(view: ArrayView2<'a, F>) -> Self {
        let storage = match F::typed(view) {
            TypedView::Single(view) => Storage::Single(Layout::Dense(view)),
            TypedView::Double(view) => Storage::Double(Layout::Dense(view)),
        };
        Self::new(view.dim(), storage)
    }

    pub(super) fn sparse<F: Float>(view: CsMatView<'a, F>) -> Self {
        let csr = if view.is_csr() {
            let (starts, columns, values) = view.into_raw_storage();
            // A slice of a matrix's rows keeps its parent's offsets.
            let starts = match starts[0] {
                0 => Cow::Borrowed(starts),
                first => starts.iter().map(|start| start - first).collect(),
            };
            Csr { starts, columns: columns.into(), values: values.into() }
        } else {
            let (starts, columns, values) = view.to_csr().into_raw_storage();
            Csr { starts: starts.into(), columns: columns.into(), values: values.into() }
        };
        let storage = match F::IS_SINGLE {
            true => Storage::Single(Layout::Sparse(csr.cast())),
            false => Storage::Double(Layout::Sparse(csr.cast())),
        };
        Self::new(view.shape(), storage)
    }

    fn new((rows, columns): (usize, usize), storage: Storage<'a>) -> Self {
        Self { rows, columns, storage, subset: None, noise: None }
    }

    pub(super) fn with_noise(self, noise: &'a [f64]) -> Self {
        Self { noise: Some(noise), ..self }
    }

    /// The same matrix, with nothing copied.
    pub(crate) fn view(&self) -> Matrix<'_> {
        fn borrow<'b, F: Float>(layout: &'b Layout<F>) -> Layout<'b, F> {
            match layout {
                Layout::Dense(view) => Layout::Dense(view.view()),
                Layout::Sparse(csr) => {
                    let SparseRows { starts, columns, values } = csr.rows();
                    Layout::Sparse(Csr {
                        starts: starts.into(),
                        columns: columns.into(),
                        values: values.into(),
                    })
                }
            }
        }
        let storage = match &self.storage {
            Storage::Single(layout) => Storage::Single(borrow(layout)),
            Storage::Double(layout) => Storage::Double(borrow(layout)),
        };
        Matrix { storage, ..*self }
    }

    /// Some of the columns, which each pass picks out as it goes.
    pub(crate) fn with_columns<'b>(&'b self, subset: &'b ColumnSubset) -> Matrix<'b> {
        let subset = Some(subset).filter(|subset| subset.len() < self.columns);
        Matrix {
            columns: subset.map_or(self.columns, ColumnSubset::len),
            subset,
            noise: None,
            ..self.view()
        }
    }

    /// The transpose of dense input.
    pub(super) fn transposed(&self) -> Matrix<'_> {
        with_layout!(self, |layout| match layout {
            Layout::Dense(view) => Matrix::dense(view.t()),
            Layout::Sparse(_) => unreachable!("wide sparse input goes to an iterative solver"),
        })
    }

    /// A sparse copy, measured from `origin`, with each row multiplied by its `scale`.
    pub(crate) fn sparse_copy(
        &self,
        origin: Option<&Origin>,
        scale: impl Fn(usize) -> f64,
    ) -> Matrix<'static> {
        let (mut starts, mut columns, mut values) =
            (vec![0], kernel::room_for(self.entries()), kernel::room_for(self.entries()));
        Pass::new(self, 1).from(origin).for_each(|block| {
            for (i, row) in block.range().enumerate() {
                let ((own, entries), scale) =
                    (block.sparse_row(i).expect("the matrix is sparse"), scale(row));
                columns.extend_from_slice(own);
                values.extend(entries.iter().map(|x| scale * x));
                starts.push(values.len());
            }
        });
        Matrix::owning((self.rows, self.columns), (starts, columns, values))
    }

    /// The transpose of such a copy.
    pub(crate) fn sparse_transpose(&self) -> Matrix<'static> {
        let Storage::Double(Layout::Sparse(csr)) = &self.storage else {
            unreachable!("a copy is sparse, in f64")
        };
        let by_column =
            CsMatView::new_csc((self.columns, self.rows), &csr.starts, &csr.columns, &csr.values);
        Matrix::owning(by_column.shape(), by_column.to_csr().into_raw_storage())
    }

    fn owning(
        shape: (usize, usize),
        (starts, columns, values): (Vec<usize>, Vec<usize>, Vec<f64>),
    ) -> Self {
        Self::new(
            shape,
            Storage::Double(Layout::Sparse(Csr {
                starts: starts.into(),
                columns: columns.into(),
                values: values.into(),
            })),
        )
    }

    /// The columns and values of a row of such a copy.
    pub(crate) fn copied_row(&self, i: usize) -> (&[usize], &[f64]) {
        let Storage::Double(Layout::Sparse(csr)) = &self.storage else {
            unreachable!("a copy is sparse, in f64")
        };
        csr.rows().row(i)
    }

    pub(crate) fn is_sparse(&self) -> bool {
        with_layout!(self, |layout| matches!(layout, Layout::Sparse(_)))
    }

    /// The number of stored values.
    pub(crate) fn entries(&self) -> usize {
        with_layout!(self, |layout| match layout {
            Layout::Dense(_) => self.rows * self.columns,
            Layout::Sparse(csr) => csr.values.len(),
        })
    }

    /// The relative rounding error of the stored values.
    pub(crate) fn epsilon(&self) -> f64 {
        match self.storage {
            Storage::Single(_) => f64::from(f32::EPSILON),
            Storage::Double(_) => f64::EPSILON,
        }
    }

    /// Looks for NaN and infinity. It costs a pass, so callers wait until a result shows either.
    pub(crate) fn check_finite(&self) -> Result<()> {
        let first = self.find(|value| !value.is_finite());
        first.map_or(Ok(()), |(row, column, value)| {
            Err(Error::NonFiniteMatrix { row, column, value })
        })
    }

    /// Looks for those, and for negative values.
    pub(crate) fn check_non_negative(&self) -> Result<()> {
        let Some((row, column, value)) = self.find(|value| !(0.0..f64::INFINITY).contains(&value))
        else {
            return Ok(());
        };
        self.check_finite().and(Err(Error::NegativeValue { row, column, value }))
    }

    /// The first stored value that `is_bad`, with its row and column.
    fn find(&self, is_bad: impl Fn(f64) -> bool + Sync) -> Option<(usize, usize, f64)> {
        let visit = |first: &mut Option<_>, block: &Block| {
            if first.is_none() && !kernel::all(block.stored(), |value| !is_bad(value)) {
                block.for_each_entry(|i, column, value| {
                    *first =
                        first.or(is_bad(value).then_some((block.range.start + i, column, value)))
                });
            }
        };
        Pass::new(self, 1).fold(|| None, visit, |first, other| *first = first.or(other))
    }
}

impl AsMatrix for Matrix<'_> {
    type Elem = f64;

    fn as_matrix(&self) -> Matrix<'_> {
        self.view()
    }
}

impl<F: Float> AsMatrix for ArrayRef2<F> {
    type Elem = F;

    fn as_matrix(&self) -> Matrix<'_> {
        Matrix::dense(self.view())
    }
}

impl<F: Float, S: ndarray::Data<Elem = F>> AsMatrix for ArrayBase<S, Ix2, F> {
    type Elem = F;

    fn as_matrix(&self) -> Matrix<'_> {
        Matrix::dense(self.view())
    }
}

impl<F, Starts, Indices, Values> AsMatrix for CsMatBase<F, usize, Starts, Indices, Values>
where
    F: Float,
    Starts: Deref<Target = [usize]>,
    Indices: Deref<Target = [usize]>,
    Values: Deref<Target = [F]>,
{
    type Elem = F;

    fn as_matrix(&self) -> Matrix<'_> {
        Matrix::sparse(self.view())
    }
}

impl<X: AsMatrix + ?Sized> AsMatrix for &X {
    type Elem = X::Elem;

    fn as_matrix(&self) -> Matrix<'_> {
        X::as_matrix(self)
    }
}

macro_rules! as_vector {
    ($([$($generics:tt)*] $vector:ty => |$values:ident| $view:expr;)*) => {$(
        impl<T, $($generics)*> AsVector for $vector {
            type Elem = T;

            fn as_vector(&self) -> ArrayView1<'_, T> {
                let $values = self;
                $view
            }
        }
    )*};
}

as_vector! {
    [] [T] => |values| values.into();
    [] Vec<T> => |values| values.into();
    [const N: usize] [T; N] => |values| values.into();
    [] ArrayRef1<T> => |values| values.view();
    [S: ndarray::Data<Elem = T>] ArrayBase<S, Ix1, T> => |values| values.view();
    [V: AsVector<Elem = T> + ?Sized] &V => |values| V::as_vector(values);
}
