//! What the examples that take a file of your own have in common.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use tercet::prelude::*;
use tercet::table::Kind;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Args)]
pub struct Files {
    /// A CSV or TSV file, gzipped or not [default: data that ships with the example]
    pub file: Option<PathBuf>,
    /// Apply the model to this file too, whose columns are found by name
    #[arg(long, value_name = "FILE")]
    pub predict: Option<PathBuf>,
    /// Apply this saved model, and fit none
    #[arg(long, value_name = "FILE", requires = "predict", conflicts_with = "file")]
    pub load: Option<PathBuf>,
    /// Save the model here [default: in target/output]
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Save the plot here, as SVG [default: in target/output]
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Save the predictions here, as CSV [default: in target/output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns to read as text, even where they look like numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    text: Vec<String>,
    /// Cells that mark a missing value, apart from empty ones [default: NA, NaN, null and the like]
    #[arg(long, value_name = "CELLS", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
    /// Take values that differ only in letter case as one
    #[arg(long)]
    merge_spellings: bool,
    /// Predict for categories that training did not see, rather than stop
    #[arg(long)]
    ignore_unseen: bool,
    /// Whether the first row holds names; if not, they are x0, x1, … [default: found]
    #[arg(long, value_name = "true|false")]
    header: Option<bool>,
    /// Lines to pass over at the top
    #[arg(long, default_value_t = 0)]
    skip_lines: usize,
    /// The separator [default: found]
    #[arg(long)]
    separator: Option<char>,
    /// The decimal mark [default: found]
    #[arg(long)]
    decimal_mark: Option<char>,
}

/// Runs a tool, and prints any error as a message.
pub fn exit_with(outcome: Outcome) -> ExitCode {
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

impl Files {
    pub fn csv(&self) -> Csv {
        let mut csv = Csv::new().skip_lines(self.skip_lines);
        csv = if self.merge_spellings { csv.merge_spellings() } else { csv };
        csv = self.header.into_iter().fold(csv, Csv::header);
        csv = self.separator.into_iter().fold(csv, Csv::separator);
        csv = self.decimal_mark.into_iter().fold(csv, Csv::decimal_mark);
        self.missing.iter().fold(csv, Csv::missing)
    }

    /// The user's table or else the shipped one, in the rows that have a `target`.
    pub fn read(&self, shipped: &str, target: Option<&str>) -> Outcome<Table> {
        self.refuse_to_overwrite_input()?;
        let path = self.file.clone().unwrap_or_else(|| super::shipped(shipped));
        let is_wine = self.file.is_none() && shipped == "wine.csv";
        let text = self.text.iter().map(String::as_str).chain(is_wine.then_some("cultivar"));
        let mut table = self.csv().text(text).read(path)?;
        table.remove(&self.ignore)?;
        println!("{table}");
        let complete = table.complete_rows(target)?;
        if complete.len() < table.rows() {
            println!("Left out: {} rows with no target", table.rows() - complete.len());
            table = table.select_rows(&complete)?;
        }
        Ok(table)
    }

    /// Hands `take` the user's table, batch by batch.
    pub fn stream(&self, mut take: impl FnMut(Table) -> tercet::Result<()> + Send) -> Outcome {
        self.refuse_to_overwrite_input()?;
        let path = self.file.as_ref().ok_or("name the file to stream")?;
        Ok(self.csv().text(&self.text).read_batches(path, |mut table| {
            table.remove(&self.ignore)?;
            take(table)
        })?)
    }

    /// The column to predict, which only the shipped table may leave unsaid.
    pub fn target<'a>(&self, given: &'a Option<String>, shipped: &'a str) -> Outcome<&'a str> {
        let target = given.as_deref().or(self.file.is_none().then_some(shipped));
        Ok(target.ok_or("name the column to predict, with --target COLUMN")?)
    }

    /// Removes the columns that name rows rather than describe them, and says so.
    pub fn remove_identifiers(&self, table: &mut Table) -> Outcome {
        let mut unusable = Vec::new();
        for column in table.columns().iter().filter(|column| !self.text.contains(&column.name)) {
            let filled = || table.complete_rows([&column.name]).map(|rows| rows.len());
            let reason = match &column.kind {
                Kind::Text(words) if words.len() > 20 && 2 * words.len() > filled()? => {
                    "few of its values come twice"
                }
                // A few stray words are to be corrected, and the error says where.
                Kind::Mixed { word, words, .. }
                    if word.starts_with(char::is_alphabetic)
                        && *words > 20
                        && 5 * words > table.rows() =>
                {
                    "it mixes numbers with many words"
                }
                Kind::Numbers if filled()? == 0 => "it has no values",
                _ => continue,
            };
            println!("Left out: column {:?}, since {reason}", column.name);
            unusable.push(column.name.clone());
        }
        println!();
        Ok(table.remove(unusable)?)
    }

    /// Fills, encodes and scales. A rare category may be missing from any fold's training rows.
    pub fn steps(&self, encoder: OneHot, is_for_folds: bool) -> Pipeline {
        let encoder =
            if is_for_folds || self.ignore_unseen { encoder.ignore_unseen() } else { encoder };
        Pipeline::new().step(Imputer::median()).step(StandardScaler::new()).step(encoder)
    }

    pub fn keep_model(&self, tool: &str, fit: &(impl Persist + serde::Serialize)) -> Outcome {
        let path = place(&self.save, tool, "tercet");
        fit.save(&path)?;
        println!("\nModel: {}", path.display());
        Ok(())
    }

    /// Saves the model and its plot.
    pub fn keep(&self, tool: &str, fit: &(impl Persist + serde::Serialize), plot: Plot) -> Outcome {
        self.keep_model(tool, fit)?;
        let path = place(&self.plot, tool, "svg");
        plot.save(&path)?;
        println!("Plot: {}", path.display());
        Ok(())
    }

    /// Saves what `apply` makes of the second file, or with no files at all of the shipped one.
    pub fn apply<Fit>(
        &self,
        (tool, shipped): (&str, &str),
        fit: &FittedPipeline<Fit>,
        apply: impl Fn(&Table) -> tercet::Result<Table>,
    ) -> Outcome {
        self.refuse_to_overwrite_input()?;
        let own = self.file.is_none().then(|| super::shipped(shipped));
        let Some(file) = self.predict.clone().or(own) else { return Ok(()) };
        let (results, path) =
            (apply(&self.csv().like(fit.inputs()).read(file)?)?, place(&self.output, tool, "csv"));
        results.save_csv(&path)?;
        println!("Results for {} rows: {}", results.rows(), path.display());
        Ok(())
    }

    fn refuse_to_overwrite_input(&self) -> Outcome {
        let real =
            |path: &Option<PathBuf>| path.as_deref().and_then(|path| Path::canonicalize(path).ok());
        let inputs = [&self.file, &self.predict, &self.load].map(real);
        match [&self.save, &self.plot, &self.output]
            .map(real)
            .into_iter()
            .flatten()
            .find(|path| inputs.contains(&Some(path.clone())))
        {
            Some(path) => {
                Err(format!("{} is an input, and would be overwritten", path.display()).into())
            }
            None => Ok(()),
        }
    }
}

fn place(given: &Option<PathBuf>, tool: &str, ending: &str) -> PathBuf {
    given.clone().unwrap_or_else(|| super::output(&format!("{tool}.{ending}")))
}
