//! Tables and matrices under one borrowed form.

use std::ops::Deref;

use ndarray::{Array2, ArrayBase, ArrayRef2, Ix2};
use sprs::{CsMat, CsMatBase};

use super::{Column, Mapping, Schema, Table, Unchanged};
use crate::error::{Result, require};
use crate::kernel::Float;
use crate::matrix::{AsMatrix, Matrix};

/// A borrowed [`Table`] or matrix, as a [`Learner`](crate::pipeline::Learner) gets it.
#[derive(Clone, Debug)]
pub struct TableView<'a> {
    pub(crate) schema: Schema,
    pub(crate) matrix: Matrix<'a>,
}

impl<'a> TableView<'a> {
    fn unnamed(matrix: Matrix<'a>) -> Self {
        Self { schema: Schema::Unnamed(matrix.columns()), matrix }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.matrix.rows()
    }

    /// The columns' names; `x0`, `x1`, … for a matrix.
    pub fn names(&self) -> Vec<String> {
        self.schema.names()
    }

    /// The columns' names and kinds; none for a matrix.
    pub fn columns(&self) -> &[Column] {
        self.schema.columns()
    }

    /// The values, uncopied, for any `fit` or `predict`. It fails if one is text or is missing.
    pub fn matrix(&self) -> Result<Matrix<'a>> {
        self.with_matrix(|x| x.check_finite())?;
        Ok(self.matrix.clone())
    }

    /// A dense copy of the values. It fails if one is text or is missing.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        self.matrix()?;
        Mapping::new(self, &Unchanged, self.schema.clone()).dense()
    }

    /// Hands the values to something that checks them itself, and names the column in its error.
    pub(crate) fn with_matrix<T>(&self, work: impl FnOnce(&Matrix) -> Result<T>) -> Result<T> {
        self.schema.require_numbers()?;
        work(&self.matrix).map_err(|error| self.schema.explain(error))
    }
}

/// A row per sample: a [`Table`], an array or any view of one, or a `sprs::CsMat`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a `Table` nor a matrix of f32 or f64",
    note = "pass a `Table`, a two-dimensional ndarray array or view, or a `sprs::CsMat`"
)]
pub trait Features {
    /// What new rows of the same form are: a `Table`, an `Array2` or a CSR `CsMat`.
    type Owned;

    /// Borrows the rows. Only CSC input is copied, into CSR.
    fn table_view(&self) -> TableView<'_>;

    /// A copy of these rows, in this order. It fails if one is past the end.
    fn select_rows(&self, rows: &[usize]) -> Result<Self::Owned> {
        let x = self.table_view();
        let last = rows.iter().max().filter(|&&row| row >= x.rows());
        require(
            last.is_none(),
            "row",
            last.map_or(0.0, |&row| row as f64),
            "below the number of rows",
        )?;
        Self::collect(&Mapping::of_rows(&x, rows))
    }

    #[doc(hidden)]
    fn collect(mapping: &Mapping) -> Result<Self::Owned>;
}

macro_rules! features {
    ($([$($generics:tt)*] $input:ty => $owned:ty, $collect:ident, |$x:ident| $view:expr;)*) => {$(
        impl<$($generics)*> Features for $input {
            type Owned = $owned;

            fn table_view(&self) -> TableView<'_> {
                let $x = self;
                $view
            }

            fn collect(mapping: &Mapping) -> Result<$owned> {
                mapping.$collect()
            }
        }
    )*};
}

features! {
    [] Table => Table, table, |x| TableView { schema: x.schema.clone(), matrix: x.values.as_matrix() };
    [] TableView<'_> => Table, table, |x| TableView { schema: x.schema.clone(), matrix: x.matrix.view() };
    [] Matrix<'_> => Table, table, |x| TableView::unnamed(x.view());
    [F: Float] ArrayRef2<F> => Array2<F>, dense, |x| TableView::unnamed(x.as_matrix());
    [F: Float, S: ndarray::Data<Elem = F>] ArrayBase<S, Ix2, F> => Array2<F>, dense, |x| TableView::unnamed(x.as_matrix());
    [F: Float, P: Deref<Target = [usize]>, I: Deref<Target = [usize]>, V: Deref<Target = [F]>]
        CsMatBase<F, usize, P, I, V> => CsMat<F>, sparse, |x| TableView::unnamed(x.as_matrix());
}

impl<X: Features + ?Sized> Features for &X {
    type Owned = X::Owned;

    fn table_view(&self) -> TableView<'_> {
        X::table_view(self)
    }

    fn collect(mapping: &Mapping) -> Result<X::Owned> {
        X::collect(mapping)
    }
}
