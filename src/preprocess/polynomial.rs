//! Powers and products of columns.

use std::cell::RefCell;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{MOST_COLUMNS, Training, step};
use crate::error::{Error, Result, consistent, require};
use crate::file::{Check, Checked};
use crate::table::{Entry, RowMap, Schema};

const HIGHEST_DEGREE: usize = 100;

/// Makes every product of up to `degree` columns: from a and b, degree 2 gives `a`, `b`, `a^2`,
/// `a*b` and `b^2`. There is no column of ones, since estimators have their own intercept.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[2.0, 3.0]];
/// assert_eq!(Polynomial::new(2).fit(&x)?.transform(&x)?, array![[2.0, 3.0, 4.0, 6.0, 9.0]]);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Text, missing or infinite values; a degree outside 1 to 100; over 2,000,000 new columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Polynomial {
    degree: usize,
    interactions_only: bool,
}

/// A product, as the one before it times a column.
#[derive(Clone, Copy, Debug)]
struct Term {
    parent: Option<usize>,
    column: usize,
    /// The place of its product with the first column that it can be multiplied by.
    first_child: usize,
}

impl Polynomial {
    /// Products of up to `degree` factors.
    pub fn new(degree: usize) -> Self {
        Self { degree, interactions_only: false }
    }

    /// Leaves out every product in which a column comes twice.
    pub fn interactions_only(self) -> Self {
        Self { interactions_only: true, ..self }
    }

    pub(crate) fn learn(&self, Training { schema, .. }: &Training) -> Result<FittedPolynomial> {
        require(
            (1..=HIGHEST_DEGREE).contains(&self.degree),
            "degree",
            self.degree as f64,
            "between 1 and 100",
        )?;
        schema.require_numbers()?;
        let too_wide = Error::TooWide {
            what: "a polynomial",
            limit: MOST_COLUMNS,
            remedy: "lower its degree",
        };
        let (terms, own) =
            (self.terms(schema.width(), MOST_COLUMNS).ok_or(too_wide)?, schema.names());
        let name = |&last: &Term| {
            let factors =
                std::iter::successors(Some(last), |term| term.parent.map(|parent| terms[parent]));
            let columns: Vec<usize> = factors.map(|term| term.column).collect();
            let powers = columns.chunk_by(|a, b| a == b).rev().map(|run| match run.len() {
                1 => own[run[0]].clone(),
                power => format!("{}^{power}", own[run[0]]),
            });
            powers.collect::<Vec<_>>().join("*")
        };
        let outputs = Schema::of_numbers(terms.iter().map(name));
        Ok(FittedPolynomial(Checked(Products {
            inputs: (*schema).clone(),
            outputs,
            settings: *self,
            terms: terms.into(),
        })))
    }

    /// The least column by which a product that ends in `column` is multiplied.
    fn first_factor(&self, column: usize) -> usize {
        column + usize::from(self.interactions_only)
    }

    /// The products by degree and then by their factors, unless there are over `most`.
    fn terms(&self, width: usize, most: usize) -> Option<Vec<Term>> {
        (width <= most).then_some(())?;
        let term = |parent, column| Term { parent, column, first_child: 0 };
        let (mut terms, mut done): (Vec<Term>, _) =
            ((0..width).map(|column| term(None, column)).collect(), 0);
        for _ in 1..self.degree.min(HIGHEST_DEGREE) {
            for parent in std::mem::replace(&mut done, terms.len())..done {
                terms[parent].first_child = terms.len();
                let factors = self.first_factor(terms[parent].column)..width;
                (terms.len() + factors.len() <= most).then_some(())?;
                terms.extend(factors.map(|column| term(Some(parent), column)));
            }
        }
        Some(terms)
    }
}

/// A fitted [`Polynomial`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FittedPolynomial(Checked<Products>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Products {
    inputs: Schema,
    outputs: Schema,
    settings: Polynomial,
    #[serde(skip)]
    terms: OnceLock<Vec<Term>>,
}

impl Products {
    fn outputs(&self, _: &Schema) -> Schema {
        self.outputs.clone()
    }

    fn terms(&self) -> &[Term] {
        let most = self.outputs.columns().len();
        self.terms
            .get_or_init(|| self.settings.terms(self.inputs.width(), most).unwrap_or_default())
    }
}

impl Check for Products {
    fn check(&self) -> Result<()> {
        let fits = !self.terms().is_empty() && self.terms().len() == self.outputs.width();
        let is_numeric =
            || self.inputs.places(true).is_empty() && self.outputs.places(true).is_empty();
        consistent(
            fits && self.settings.degree <= HIGHEST_DEGREE && is_numeric(),
            "a name for each product",
        )
    }
}

impl RowMap for Products {
    fn map(
        &self,
        row: impl Iterator<Item = Entry>,
        mut emit: impl FnMut(usize, f64),
    ) -> Result<(), Entry> {
        type Scratch = (Vec<Entry>, Vec<(Entry, usize)>);
        thread_local! {
            /// The row, and each product so far with where in the row its further factors start.
            static SCRATCH: RefCell<Scratch> = RefCell::default();
        }
        let (terms, settings) = (self.terms(), self.settings);
        SCRATCH.with_borrow_mut(|(entries, products)| {
            entries.clear();
            entries.extend(row);
            entries.iter().for_each(|&(j, x)| emit(j, x));
            products.clear();
            products.extend(
                (entries.iter().enumerate()).map(|(at, &entry)| (entry, settings.first_factor(at))),
            );
            let mut done = 0;
            for degree in 2..=settings.degree {
                for parent in std::mem::replace(&mut done, products.len())..done {
                    let ((term, value), start) = products[parent];
                    let before =
                        terms[term].first_child - settings.first_factor(terms[term].column);
                    let children = entries[start..].iter().map(|&(j, x)| (before + j, value * x));
                    children.clone().for_each(|(j, x)| emit(j, x));
                    if degree < settings.degree {
                        products.extend(children.zip(settings.first_factor(start)..));
                    }
                }
            }
        });
        Ok(())
    }

    fn needs_every_number(&self) -> bool {
        true
    }
}

step!(fit Polynomial => FittedPolynomial);
step!(transform FittedPolynomial);
