//! Predicts a column of labels from the other columns of a file.
//!
//! ```text
//! cargo run --release --example classification -- customers.csv --target churn --predict new.csv
//! ```

mod shared;

use std::process::ExitCode;

use clap::Parser;
use shared::tool::{Files, Outcome, exit_with};
use tercet::prelude::*;

const SHIPPED: &str = "iris.csv";

type Fit = FittedPipeline<LogisticFit<f64, String>>;

/// Fits a logistic regression to a table, validates it, plots it, saves it, and predicts
/// for a second file. With no file, it predicts the species of irises.
#[derive(Parser)]
struct Options {
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// The number of folds to validate on
    #[arg(long, default_value_t = 5)]
    folds: usize,
    #[command(flatten)]
    files: Files,
}

fn main() -> ExitCode {
    exit_with(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let fit = match &options.files.load {
        Some(path) => Fit::load(path)?,
        None => train(options)?,
    };
    let predict = |table: &Table| {
        let names = fit.labels().iter().map(|class| format!("P({class})"));
        Table::from_matrix(names, fit.predict_proba(table)?)?
            .with_text("prediction", fit.predict(table)?)
    };
    options.files.apply(("classification", SHIPPED), &fit, predict)
}

fn train(Options { target, folds, files }: &Options) -> Outcome<Fit> {
    let target = files.target(target, "species")?;
    let mut table = files.read(SHIPPED, Some(target))?;
    let labels = table.take_labels(target)?;
    files.remove_identifiers(&mut table)?;
    let estimator = LogisticRegression::new().show_progress();
    let pipeline =
        |is_for_folds| files.steps(OneHot::new(), is_for_folds).estimator(estimator.clone());

    let fit = pipeline(false).fit(&table, &labels)?;
    match fit.labels() {
        [first, second] => {
            println!("Change in the log-odds of {second} over {first} for one unit of each column")
        }
        _ => println!("Change in the score of each class for one unit of each column"),
    }
    println!("{}", fit.coefficients()?);

    let validation = Validation::new(&table, &labels, Folds::stratified(&labels, *folds, 1)?)?;
    let confusion = ConfusionMatrix::new(&labels, validation.predict(&pipeline(true))?)?;
    println!(
        "\nOn rows held out in {folds} folds, accuracy {:.4}\n{confusion}",
        confusion.accuracy()
    );

    let plot = match fit.labels() {
        [_, positive] => {
            let held_out = validation
                .apply(&pipeline(true), |fit, x| Ok(fit.predict_proba(x)?.column(1).to_vec()))?;
            let roc = Roc::new(&labels, held_out, positive)?;
            println!("Area under the ROC curve {:.4}", roc.auc());
            Plot::roc(&roc)
        }
        _ => {
            // The classes as the model sees them: its scores, flattened to a plane.
            let scores = fit.model().decision_scores(fit.prepare(&table)?.matrix()?)?;
            let plane = Pca::new(2).fit(&scores)?.transform(&scores)?;
            Plot::scatter(&plane, &labels)?
                .title(format!("Scores for {target}"))
                .axes("first axis", "second axis")
        }
    };
    files.keep("classification", &fit, plot)?;
    Ok(fit)
}
