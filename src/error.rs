//! The crate's one error type.

use std::fmt;
use std::path::PathBuf;

/// A `Result` whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Rows, columns and bytes count from 0; epochs, and a file's lines and columns, from 1.
///
/// `Debug` gives the message too, since that is what `unwrap` and a failing `main` print.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A matrix holds NaN or an infinity.
    #[error("x holds {value} at row {row}, column {column}; every value must be finite")]
    NonFiniteMatrix { row: usize, column: usize, value: f64 },

    /// The targets or the weights hold NaN or an infinity.
    #[error("{input} holds {value} at row {row}; every value must be finite")]
    NonFiniteVector { input: &'static str, row: usize, value: f64 },

    /// A matrix has too few rows, or no columns, to fit.
    #[error("x has {rows} rows and {columns} columns; a fit needs at least one of each")]
    Empty { rows: usize, columns: usize },

    /// The targets or the weights are not one per row.
    #[error("x has {rows} rows but {input} has {length} values")]
    LengthMismatch { input: &'static str, rows: usize, length: usize },

    /// A matrix is not as wide as the fitted model.
    #[error("the model takes {expected} columns but the input has {found}")]
    WrongWidth { expected: usize, found: usize },

    /// A batch does not have the shape of those before it.
    #[error("the number of {what} in this batch is {found}, but in those before it is {expected}")]
    UnlikeBatch { what: &'static str, expected: usize, found: usize },

    /// A source of batches did not give the same rows each time that it was read.
    #[error("the rows differ from those of the first sweep; each sweep needs every row, once")]
    ChangedSource,

    /// A list does not have one entry for each thing that it describes.
    #[error("{expected} {input} are needed, but {found} were given")]
    WrongCount { input: &'static str, expected: usize, found: usize },

    /// A target of the Poisson loss is below zero.
    #[error("y holds {value} at position {position}; counts must not be negative")]
    NegativeCount { position: usize, value: f64 },

    /// A matrix of amounts or distances holds a value below zero.
    #[error("x holds {value} at row {row}, column {column}; no value may be negative")]
    NegativeValue { row: usize, column: usize, value: f64 },

    /// A matrix of distances is not symmetric, or its diagonal is not zero.
    #[error(
        "the distance at row {row}, column {column} is {value}, not {expected}; distances must be symmetric, with a zero diagonal"
    )]
    NotDistances { row: usize, column: usize, value: f64, expected: f64 },

    /// A method whose cost is quadratic was given too many rows.
    #[error("{what} takes up to {limit} rows, but x has {rows}; {remedy}")]
    TooManyRows { what: &'static str, rows: usize, limit: usize, remedy: &'static str },

    /// An estimator that cannot use sample weights was given some.
    #[error("{what} takes no sample weights")]
    NoWeights { what: &'static str },

    /// Some numbers are not probabilities.
    #[error("{input} is not a distribution: its values sum to {sum}, and the least is {least}")]
    NotADistribution { input: &'static str, sum: f64, least: f64 },

    /// A sample weight is below zero.
    #[error("the weight of row {row} is {value}; weights must not be negative")]
    NegativeWeight { row: usize, value: f64 },

    /// The sample weights leave nothing to fit.
    #[error("the weights sum to {total}; the sum must be positive and finite")]
    TotalWeight { total: f64 },

    /// A setting is out of range.
    #[error("`{name}` is {value}, but must be {expected}")]
    InvalidParameter { name: &'static str, value: f64, expected: &'static str },

    /// A column's squares overflow or vanish in f64.
    #[error("column {column} of x varies on a scale outside 1e-140 to 1e140; rescale it")]
    ColumnScale { column: usize },

    /// A result does not fit its floating-point type.
    #[error("{quantity} overflowed; rescale the data")]
    Overflow { quantity: &'static str },

    /// Classification needs two classes.
    #[error("every row with a positive weight has the same label; two classes are needed")]
    OneClass,

    /// The labels look like identifiers or measurements rather than classes.
    #[error("y has more than {limit} distinct labels; are they really classes?")]
    TooManyClasses { limit: usize },

    /// Something that is defined for two classes was asked of more.
    #[error("{what} needs two classes, but there are {classes}")]
    NotBinary { what: &'static str, classes: usize },

    /// A coefficient has no standard error, since other columns can take its column's place.
    #[error(
        "column {column} of x is constant or a combination of others, so its coefficient has no standard error; remove it"
    )]
    Collinear { column: usize },

    /// Class weights are not observations, and would count as such.
    #[error("standard errors are not valid under class weights; remove `.class_weights(..)`")]
    ClassWeightsInSummary,

    /// An estimate needs more samples than there are.
    #[error("{what} needs more than {needed} rows, but x has a total weight of {total}")]
    NotEnoughRows { what: &'static str, needed: usize, total: f64 },

    /// An exact method would need a dense matrix that is too large.
    #[error("{what} would factorise a matrix of side {side}, over the limit of {limit}; {remedy}")]
    TooLarge { what: &'static str, side: usize, limit: usize, remedy: &'static str },

    /// The maximum-likelihood classifier does not exist.
    #[error(
        "separation: a hyperplane splits the classes perfectly (at row {row}, for one), so the \
         likelihood has no maximum; add a prior, such as `.prior(L2(1e-3))`"
    )]
    Separation { row: usize },

    /// More components were asked for than the matrix has.
    #[error("{requested} components were asked for, but x has {rows} rows and {columns} columns")]
    TooManyComponents { requested: usize, rows: usize, columns: usize },

    /// There are more clusters than rows to give them.
    #[error("{wanted} clusters were asked for, but x has fewer distinct rows than that")]
    TooFewDistinct { wanted: usize },

    /// A component of a mixture has no volume.
    #[error(
        "component {component} has collapsed, so its density is infinite; raise `variance_floor`"
    )]
    Collapsed { component: usize },

    /// A variance needs more than one sample.
    #[error("a variance needs more than one row, but x has a total weight of {total}")]
    TooFewRows { total: f64 },

    /// Whitening would divide by zero.
    #[error("component {component} has no variance to whiten; ask for at most {component}")]
    NoVariance { component: usize },

    /// A solver reached its cap before its tolerance.
    #[error(
        "{solver} did not converge in {iterations} iterations: its error is {error:.1e} against a \
         tolerance of {tolerance:.1e}; {remedy}"
    )]
    NotConverged {
        solver: &'static str,
        iterations: usize,
        error: f64,
        tolerance: f64,
        remedy: &'static str,
    },

    /// No step against the gradient lowers the objective.
    #[error(
        "the line search found no descent at iteration {iteration} (objective {objective}); \
         check that the loss is smooth and that its gradient matches its value"
    )]
    NoDescent { iteration: usize, objective: f64 },

    /// The objective grew instead of falling.
    #[error("training diverged at {unit} {iteration}; lower the learning rate")]
    Diverged { unit: &'static str, iteration: usize },

    /// The linear-algebra back end gave up.
    #[error("the {name} of a {rows} × {columns} matrix did not converge")]
    Factorization { name: &'static str, rows: usize, columns: usize },

    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },

    /// Data too large for memory could not go to a temporary file.
    #[error("cannot keep a temporary file in {}: {cause}; point TMPDIR at a disk with room", folder.display())]
    Spill { folder: PathBuf, cause: std::io::Error },

    /// A text file is in another encoding, or is not text.
    #[error("{}, line {line}: not UTF-8 text; save the file as UTF-8", path.display())]
    NotText { path: PathBuf, line: u64 },

    /// A corpus has not been split into words.
    #[error("{}, line {line}: over {limit} bytes without white space; put spaces between words", path.display())]
    LongWord { path: PathBuf, line: u64, limit: usize },

    /// A line of a file is not what its format has there.
    #[error("{}, line {line}: expected {expected}, but found {found:?}", path.display())]
    Syntax { path: PathBuf, line: u64, expected: &'static str, found: String },

    /// A line of a file has too few or too many numbers.
    #[error("{}, line {line}: expected {expected} numbers, but found {found}", path.display())]
    RowWidth { path: PathBuf, line: u64, expected: usize, found: usize },

    /// A binary file is damaged.
    #[error("{}, from byte {offset}: expected {expected}", path.display())]
    Binary { path: PathBuf, offset: u64, expected: &'static str },

    /// A file is cut short, or its header is wrong.
    #[error("{}: the header promises {promised} rows, but only {found} are whole, up to byte {offset}", path.display())]
    MissingRows { path: PathBuf, promised: usize, found: usize, offset: u64 },

    /// A file holds more than its header says.
    #[error("{}: the header promises {promised} rows, but more follows from byte {offset}; correct the header", path.display())]
    ExtraRows { path: PathBuf, promised: usize, offset: u64 },

    /// A row of a table has too few or too many cells.
    #[error(
        "{}, line {line}: {found} cells, but the table has {expected} columns; look for a missing \
         or unquoted {separator:?}, and remove any line that is not a row",
        path.display()
    )]
    RaggedRow { path: PathBuf, line: u64, expected: usize, found: usize, separator: char },

    /// A cell can be read in more than one way.
    #[error("{}, line {line}, column {column}: {cell:?} {doubt}", path.display())]
    Ambiguous { path: PathBuf, line: u64, column: usize, cell: String, doubt: &'static str },

    /// A file holds no data.
    #[error("{}: there are no rows of data", path.display())]
    NoRows { path: PathBuf },

    /// A file is not a NumPy array of numbers with the dimensions that were asked for.
    #[error("{}: cannot be read as a NumPy array: {cause}", path.display())]
    Npy { path: PathBuf, cause: String },

    /// No column has this name.
    #[error("there is no column {name:?}; the columns are {known}")]
    UnknownColumn { name: String, known: String },

    /// A name does not tell one column from the others.
    #[error("more than one column is named {name:?}; rename one")]
    RepeatedColumn { name: String },

    /// A column that was to be used is neither numbers nor text.
    #[error(
        "column {column:?} mixes numbers with words, such as {word:?} on line {line}; correct the \
         cell, say that it marks a missing value, or have the column read as text"
    )]
    MixedColumn { column: String, line: u64, word: String },

    /// A column of text that was to be used has values that differ only as typing does.
    #[error(
        "column {column:?} holds {:?} on line {line}, and also {:?}; have spellings merged, or have \
         the column read as text if they differ",
        spellings[0], spellings[1]
    )]
    TwoSpellings { column: String, line: u64, spellings: Box<[String; 2]> },

    /// A number that was to be a label or a category has more digits than f64 holds.
    #[error(
        "column {column:?} holds {value:e}, whose last digits are lost as a number; have the column read as text"
    )]
    LongIdentifier { column: String, value: f64 },

    /// Numbers were needed.
    #[error(
        "column {column:?} holds text, such as {example:?}, where numbers are needed; encode it with `OneHot`, or leave it out"
    )]
    NotNumbers { column: String, example: String },

    /// A model that was fitted on text was given a bare matrix.
    #[error("column {column:?} was text when the model was fitted, so the input must be a `Table`")]
    NotATable { column: String },

    /// A cell is empty.
    #[error(
        "column {column:?} has no value in row {row}; keep only the `complete_rows`, or unless it is the target fill it with an `Imputer`"
    )]
    MissingValue { column: String, row: usize },

    /// There is nothing to fill a column with.
    #[error("column {column:?} has no values at all; leave it out")]
    NoValues { column: String },

    /// A category was not in the training data.
    #[error(
        "column {column:?} holds {category:?} in row {row}, which was not seen in training; correct it, or encode with `OneHot::ignore_unseen`"
    )]
    UnseenCategory { column: String, row: usize, category: String },

    /// A label is not one of the classes.
    #[error("the label {label} is not one of the classes")]
    UnknownLabel { label: String },

    /// Another error, with the name of the column that it counts to.
    #[error("{cause} (that column is {name:?})")]
    InColumn { name: String, cause: Box<Error> },

    /// Another error, met while one fold was held out.
    #[error("with fold {fold} held out: {cause}")]
    InFold { fold: usize, cause: Box<Error> },

    /// Another error, met in one batch of a file. Any row that it names counts from `first_row`.
    #[error("in the batch that starts at row {first_row}: {cause}")]
    InBatch { first_row: u64, cause: Box<Error> },

    /// A column is numbers in some batches of a file and text in others.
    #[error("column {column:?} changes between numbers and text; have it read as text")]
    ChangingColumn { column: String },

    /// A step would make too many columns.
    #[error("{what} would make more than {limit} columns; {remedy}")]
    TooWide { what: &'static str, limit: usize, remedy: &'static str },

    /// A measure has no value for this input.
    #[error("{what} is undefined when {when}")]
    Undefined { what: &'static str, when: &'static str },

    /// The plotting library gave up.
    #[error("the plot cannot be drawn: {cause}")]
    Plot { cause: String },

    /// An estimator of your own failed.
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),

    /// A file is not a saved model.
    #[error("{}: not a model that tercet saved", path.display())]
    NotAModel { path: PathBuf },

    /// A saved model has changed since it was saved.
    #[error("{}: the checksum is wrong, so the file is damaged or cut short", path.display())]
    Damaged { path: PathBuf },

    /// A model was saved by a later release.
    #[error("{}: saved in format {version}, but this release reads up to {supported}; upgrade tercet", path.display())]
    NewerFormat { path: PathBuf, version: u32, supported: u32 },

    /// A file holds another kind of model.
    #[error("{}: holds a `{found}`, not a `{expected}`", path.display())]
    WrongModel { path: PathBuf, expected: String, found: String },

    /// A saved model is intact, but not what its type needs: it may have labels of another type.
    #[error("{}: cannot be read as this `{kind}`; if it has labels, name the type that they had ({cause})", path.display())]
    InvalidModel { path: PathBuf, kind: String, cause: String },

    /// The parts of a model do not fit together.
    #[error("the model is inconsistent: it needs {needs}")]
    Inconsistent { needs: &'static str },

    /// A word has no vector.
    #[error("the word {word:?} is not in the vocabulary, in that spelling and letter case")]
    UnknownWord { word: String },

    /// A word was given two vectors.
    #[error("the word {word:?} comes twice")]
    RepeatedWord { word: String },

    /// A word would not read back as itself.
    #[error(
        "the word {word:?} cannot be saved: it is empty or holds white space; join its parts with `_`"
    )]
    UnsavableWord { word: String },

    /// A query or a context is empty.
    #[error("no words were given; at least one is needed")]
    NoWords,

    /// Too few words are frequent enough to train.
    #[error(
        "{words} distinct words reach `min_count` = {min_count} in this text of {tokens} words, \
         and two are needed; lower `min_count` or bring more text"
    )]
    SmallVocabulary { words: usize, min_count: usize, tokens: u64 },

    /// No word has a neighbour to learn from.
    #[error(
        "no pairs: no sentence has two words left to train on; put whole sentences on each line, \
         lower `min_count`, or for word2vec on little text set `sample` to 0"
    )]
    NoPairs,

    /// A test set has too little in common with the vectors.
    #[error("{}: {usable} usable items ({skipped} more have unknown words) are too few or too alike to score", path.display())]
    NothingToScore { path: PathBuf, usable: usize, skipped: usize },
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Checks the setting `name`, which is in range if `valid`.
pub(crate) fn require(
    valid: bool,
    name: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<()> {
    if valid {
        return Ok(());
    }
    Err(Error::InvalidParameter { name, value, expected })
}

/// Checks that a model from outside has what it `needs`.
pub(crate) fn consistent(holds: bool, needs: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(Error::Inconsistent { needs })
}

pub(crate) fn same_in_batches(what: &'static str, expected: usize, found: usize) -> Result<()> {
    (found == expected).then_some(()).ok_or(Error::UnlikeBatch { what, expected, found })
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<()> {
    let valid = value > 0.0 && value.is_finite();
    require(valid, name, value, "positive and finite")
}

pub(crate) fn require_non_negative(name: &'static str, value: f64) -> Result<()> {
    let valid = value >= 0.0 && value.is_finite();
    require(valid, name, value, "finite and not negative")
}

pub(crate) fn require_count(name: &'static str, count: usize) -> Result<()> {
    require(count > 0, name, count as f64, "at least 1")
}
