//! The user's files, as a query. It is built from expressions, so a name never becomes SQL.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ballista::prelude::{SessionConfigExt, SessionContextExt};
use clap::Args;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::prelude::*;
use tokio::runtime::Runtime;
use url::Url;

use crate::aggregate::{self, Summary};
use crate::columns::Names;
use crate::servers::{LARGEST_MESSAGE, session};

#[derive(Args)]
pub struct Files {
    /// Files that end in .parquet, or else CSV files with a header, gzipped or not
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// The separator of CSV files
    #[arg(long, default_value_t = ',')]
    separator: char,
    /// Run on the Ballista cluster of this scheduler [default: in this process]
    #[arg(long, value_name = "HOST:PORT")]
    scheduler: Option<String>,
    /// Into how many parts to cut the rows [default: one for each core here]
    #[arg(long)]
    partitions: Option<std::num::NonZeroUsize>,
}

pub struct Source<'a> {
    runtime: &'a Runtime,
    rows: DataFrame,
    names: Names,
}

impl<'a> Source<'a> {
    pub async fn open(files: &Files, target: Option<&str>, runtime: &'a Runtime) -> Result<Self> {
        let rows = files.read(&files.connect().await?).await?;
        let mut features = names_of(&rows);
        for name in &files.ignore {
            take(&mut features, name)?;
        }
        let target = target.map(|name| take(&mut features, name)).transpose()?;
        ensure!(!features.is_empty(), "no column is left to learn from");
        Ok(Self { runtime, rows, names: Names { features, target } })
    }

    pub fn features(&self) -> &[String] {
        &self.names.features
    }

    /// One pass, which adds every row to an `empty` summary.
    pub fn add_to<S: Summary>(&self, empty: S) -> Result<S> {
        let query =
            self.rows.clone().aggregate(vec![], vec![aggregate::call(&self.names, empty)?])?;
        let result = self
            .runtime
            .block_on(query.collect())
            .map_err(|error| anyhow!("{}", error.find_root()))?;
        aggregate::result(&result)?.context("there are no rows of data")
    }
}

impl Files {
    /// Absolute, since executors have working folders of their own.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        let real = |path: &PathBuf| {
            ensure!(
                !path.is_dir(),
                "{} is a folder; name its files, as with FOLDER/*.parquet",
                path.display()
            );
            path.canonicalize().map_err(|cause| anyhow!("{}: {cause}", path.display()))
        };
        self.files.iter().map(real).collect()
    }

    async fn connect(&self) -> Result<SessionContext> {
        let mut config = match self.scheduler {
            Some(_) => SessionConfig::new_with_ballista()
                .with_ballista_grpc_client_max_message_size(LARGEST_MESSAGE),
            None => SessionConfig::new(),
        };
        if let Some(partitions) = self.partitions {
            config = config.with_target_partitions(partitions.get());
        }
        Ok(match &self.scheduler {
            Some(address) => {
                SessionContext::remote_with_state(&format!("df://{address}"), session(config)?)
                    .await?
            }
            None => SessionContext::new_with_config(config),
        })
    }

    async fn read(&self, context: &SessionContext) -> Result<DataFrame> {
        let paths = self.paths()?;
        // In a URL, no character of a name is a wildcard.
        let url = |path: &PathBuf| {
            Url::from_file_path(path).map(String::from).expect("the path is absolute")
        };
        let urls = Vec::from_iter(paths.iter().map(url));
        let [is_parquet, is_gzip] = ["parquet", "gz"].map(|ending| ends_in(&self.files[0], ending));
        let is_alike = |path: &PathBuf| {
            ends_in(path, "parquet") == is_parquet && ends_in(path, "gz") == is_gzip
        };
        ensure!(
            self.files.iter().all(is_alike),
            "the files must be all Parquet, all CSV, or all gzipped CSV"
        );
        if is_parquet {
            return Ok(context
                .read_parquet(urls, ParquetReadOptions::new().file_extension(""))
                .await?);
        }

        ensure!(self.separator.is_ascii(), "the separator must be an ASCII character");
        let compression =
            if is_gzip { FileCompressionType::GZIP } else { FileCompressionType::UNCOMPRESSED };
        let options = CsvReadOptions::new().file_extension("").delimiter(self.separator as u8);
        let options = options.file_compression_type(compression).schema_infer_max_records(0);
        // DataFusion takes the cells of a CSV file by their place, whatever its header says.
        let mut header = None;
        for (path, url) in paths.iter().zip(&urls) {
            let own = names_of(&context.read_csv(url, options.clone()).await?);
            let first = header.get_or_insert(own.clone());
            ensure!(
                own == *first,
                "{} has the columns {own:?}, but the first file has {first:?}",
                path.display()
            );
        }
        // As text, so that a cell that is no number is reported with its column's name.
        let fields =
            header.into_iter().flatten().map(|name| Field::new(name, DataType::Utf8, true));
        let schema = Schema::new(Vec::from_iter(fields));
        Ok(context.read_csv(urls, options.schema(&schema)).await?)
    }
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

fn names_of(rows: &DataFrame) -> Vec<String> {
    rows.schema().fields().iter().map(|field| field.name().clone()).collect()
}

/// Removes the column of this name, or else the only one that differs from it in letter case.
fn take(names: &mut Vec<String>, name: &str) -> Result<String> {
    let is_alike = |&at: &usize| names[at].trim().to_lowercase() == name.to_lowercase();
    let alike = Vec::from_iter((0..names.len()).filter(is_alike));
    match (names.iter().position(|own| own == name), &alike[..]) {
        (Some(at), _) | (None, &[at]) => Ok(names.remove(at)),
        _ => bail!(
            "there is no column {name:?} among {names:?}; a CSV file needs its header on the first \
             line, and --separator unless that is a comma"
        ),
    }
}
