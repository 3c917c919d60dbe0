//! Predicts a column of numbers from the other columns of a file.
//!
//! ```text
//! cargo run --release --example regression -- houses.csv --target price --predict new.csv
//! ```

mod shared;

use std::process::ExitCode;

use clap::Parser;
use shared::tool::{Files, Outcome, exit_with};
use tercet::prelude::*;

const SHIPPED: &str = "wine.csv";

/// Fits a linear regression to a table, validates it, plots its residuals, saves it, and
/// predicts for a second file. With no file, it predicts the alcohol of wines.
#[derive(Parser)]
struct Options {
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// The strength of an L2 prior on the scaled columns
    #[arg(long, value_name = "ALPHA", default_value_t = 0.0)]
    ridge: f64,
    /// The strength of an L1 prior on them instead
    #[arg(long, value_name = "ALPHA", conflicts_with = "ridge")]
    lasso: Option<f64>,
    /// The number of folds to validate on
    #[arg(long, default_value_t = 5)]
    folds: usize,
    /// Fit a file of any size in one pass, with no validation; every cell must be a number
    #[arg(long, conflicts_with_all = ["folds", "plot", "load"])]
    stream: bool,
    #[command(flatten)]
    files: Files,
}

fn main() -> ExitCode {
    exit_with(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let fit = match (&options.files.load, options.lasso) {
        (Some(path), _) => FittedPipeline::load(path)?,
        _ if options.stream => stream(options)?,
        (None, Some(alpha)) => train(options, Lasso::new(alpha).show_progress())?,
        (None, None) => train(options, Ridge::new(options.ridge))?,
    };
    let predict = |table: &Table| Table::new().with_numbers("prediction", fit.predict(table)?);
    options.files.apply(("regression", SHIPPED), &fit, predict)
}

fn train(
    Options { target, folds, files, .. }: &Options,
    estimator: impl Learner<f64, Fit = LinearFit> + Clone,
) -> Outcome<FittedPipeline<LinearFit>> {
    let target = files.target(target, "alcohol")?;
    let mut table = files.read(SHIPPED, Some(target))?;
    let y = table.take_numbers(target)?;
    files.remove_identifiers(&mut table)?;
    let pipeline = |is_for_folds| {
        files.steps(OneHot::new().drop_first(), is_for_folds).estimator(estimator.clone())
    };

    let fit = pipeline(false).fit(&table, &y)?;
    explain(&fit, target)?;

    let validation = Validation::new(&table, &y, Folds::random(table.rows(), *folds, 1)?)?;
    let held_out = validation.predict(&pipeline(true))?;
    println!("\nOn rows held out in {folds} folds");
    println!("  R²                       {:.4}", metrics::r_squared(&y, &held_out)?);
    println!(
        "  root mean squared error  {:.4}",
        metrics::mean_squared_error(&y, &held_out)?.sqrt()
    );
    println!("  mean absolute error      {:.4}", metrics::mean_absolute_error(&y, &held_out)?);

    let plot = Plot::residuals(&y, &held_out)?.title(format!("Held-out residuals of {target}"));
    files.keep("regression", &fit, plot)?;
    Ok(fit)
}

fn stream(
    Options { target, ridge, lasso, files, .. }: &Options,
) -> Outcome<FittedPipeline<LinearFit>> {
    let (target, mut digest, mut names) =
        (files.target(target, "alcohol")?, Digest::new(), Vec::new());
    files.stream(|mut table| {
        let y = table.take_numbers(target)?;
        names = table.names();
        digest.add(table.matrix()?, &y)
    })?;
    let scaler = StandardScaler::new().fit_digest(&digest)?;
    let mut line = match *lasso {
        Some(alpha) => Lasso::new(alpha).fit_digest(&scaler.transform_digest(&digest)?)?,
        None if *ridge != 0.0 => {
            Ridge::new(*ridge).fit_digest(&scaler.transform_digest(&digest)?)?
        }
        None => LinearRegression::new().fit_digest(&digest)?,
    };
    let error = line.noise_variance().sqrt();
    if lasso.is_some() || *ridge != 0.0 {
        let slopes = &line.coefficients() / &scaler.scales();
        line =
            LinearFit::from_coefficients(&slopes, line.intercept() - slopes.dot(&scaler.shifts()))?;
    }
    let fit = FittedPipeline::with_names(names, line)?;
    explain(&fit, target)?;
    println!("\nOn the {} rows themselves\n  root mean squared error  {error:.4}", digest.rows());
    files.keep_model("regression", &fit)?;
    Ok(fit)
}

fn explain(fit: &FittedPipeline<LinearFit>, target: &str) -> Outcome {
    println!("Change in {target} for one unit of each column\n{}", fit.coefficients()?);
    if fit.model().rank().is_some_and(|rank| rank < fit.names().len()) {
        println!("Some columns follow from others, so other coefficients would fit as well.");
    }
    Ok(())
}
