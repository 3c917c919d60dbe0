//! Steps that prepare columns for a model.
//!
//! | step | does |
//! |---|---|
//! | [`Imputer`] | fills in missing values |
//! | [`OneHot`] | turns text into columns of 0 and 1 |
//! | [`StandardScaler`], [`MinMaxScaler`] | put numbers on one scale |
//! | [`Polynomial`] | adds powers and products |
//!
//! Each fits on a [`Table`](crate::table::Table) or a matrix, and its `transform` returns the form
//! that it was given. Put them in a [`Pipeline`](crate::pipeline::Pipeline), and validation fits
//! them on the training rows alone. [`LabelEncoder`] numbers a target's labels.

mod imputer;
mod labels;
mod one_hot;
mod polynomial;
mod scalers;
mod tallies;

pub use self::imputer::{FittedImputer, Imputer};
pub use self::labels::LabelEncoder;
pub(crate) use self::labels::unknown;
pub use self::one_hot::{FittedOneHot, OneHot};
pub use self::polynomial::{FittedPolynomial, Polynomial};
pub use self::scalers::{FittedScaler, MinMaxScaler, StandardScaler};
use crate::error::Result;
use crate::matrix::Data;
use crate::table::{Schema, TableView};

/// The most columns that a step makes.
const MOST_COLUMNS: usize = 2_000_000;

/// The rows that a step learns from, with their weights.
pub(crate) struct Training<'a> {
    pub schema: &'a Schema,
    pub data: Data<'a>,
    /// The columns that are text, or that a later step is to encode; in order.
    pub categorical: Vec<usize>,
}

impl<'a> Training<'a> {
    pub fn new(x: &'a TableView<'a>, weights: Option<&'a [f64]>) -> Result<Self> {
        x.schema.require_settled()?;
        let data = Data::unlabeled(&x.matrix)?.weighted_by(weights)?;
        Ok(Self { schema: &x.schema, data, categorical: x.schema.places(true) })
    }

    /// Takes these columns as categories too. A step in between may be the one to make some.
    pub fn with_categories(mut self, names: &[&String]) -> Self {
        self.categorical
            .extend(names.iter().filter_map(|name| self.schema.find([name]).ok()).flatten());
        self.categorical.sort_unstable();
        self.categorical.dedup();
        self
    }

    fn is_categorical(&self, j: usize) -> bool {
        self.categorical.binary_search(&j).is_ok()
    }
}

/// Gives a step its `fit`, and its fitted type the `transform` by its `RowMap`.
macro_rules! step {
    (fit $step:ty => $fitted:ty) => {
        impl $step {
            /// Learns from the rows of a table or a matrix.
            pub fn fit(&self, x: impl $crate::table::Features) -> $crate::Result<$fitted> {
                self.learn(&$crate::preprocess::Training::new(&x.table_view(), None)?)
            }
        }
    };
    (transform $fitted:ident) => {
        impl $fitted {
            /// Applies the step. A table's columns are found by name, and any others are left out.
            pub fn transform<X: $crate::table::Features>(&self, x: X) -> $crate::Result<X::Owned> {
                x.table_view().matched(&self.0.inputs, |x| {
                    X::collect(&$crate::table::Mapping::new(x, &*self.0, self.0.outputs(&x.schema)))
                })
            }

            /// The names of the columns that `transform` makes.
            pub fn names(&self) -> Vec<String> {
                self.outputs().names()
            }

            pub(crate) fn inputs(&self) -> &$crate::table::Schema {
                &self.0.inputs
            }

            pub(crate) fn outputs(&self) -> $crate::table::Schema {
                self.0.outputs(&self.0.inputs)
            }
        }

        $crate::file::persist!($fitted);
    };
}
use step;
