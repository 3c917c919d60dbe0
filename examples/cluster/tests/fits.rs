//! The program's models against fits in memory. `check.sh` runs these with a cluster.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use datafusion::arrow::csv;
use datafusion::parquet::arrow::ArrowWriter;
use tempfile::TempDir;
use tercet::ndarray::{Array1, Array2, s};
use tercet::prelude::*;

/// Names that would be SQL, a qualified column or another column if they were not kept as names.
const NAMES: [&str; 4] = ["Mixed Case", "a.b", "x\"); DROP TABLE t; --", "1 + offset"];
const FILES: usize = 4;

struct Rows {
    x: Array2<f64>,
    y: Array1<f64>,
    labels: Vec<String>,
    folder: TempDir,
}

impl Rows {
    fn new(rows: usize) -> Self {
        // On a grid, so that neither the offset nor the text rounds them.
        let noise =
            |i: usize, j: usize| (((i * 7 + j) as f64).powf(1.5).sin() * 1024.0).round() / 1024.0;
        let mut x =
            Array2::from_shape_fn((rows, NAMES.len()), |(i, j)| (j + 1) as f64 * noise(i, j));
        let y = Array1::from_shape_fn(rows, |i| x[[i, 0]] - 0.5 * x[[i, 3]] + 2.0 * noise(i, 5));
        let label = |y: &f64| {
            ["low", "middle", "high"][usize::from(*y > -1.0) + usize::from(*y > 1.0)].to_owned()
        };
        x.column_mut(3).mapv_inplace(|x| x + 1e9);
        Self { labels: y.iter().map(label).collect(), x, y, folder: TempDir::new().unwrap() }
    }

    fn write(&self, ending: &str) -> Vec<PathBuf> {
        let length = self.y.len() / FILES;
        let write = |part: usize| {
            let rows = part * length..(part + 1) * length;
            let numbers = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
            let mut columns = Vec::from_iter(
                (0..)
                    .zip(NAMES)
                    .map(|(j, name)| (name, numbers(self.x.slice(s![rows.clone(), j]).to_vec()))),
            );
            columns.push(("y", numbers(self.y.slice(s![rows.clone()]).to_vec())));
            columns.push(("label", Arc::new(StringArray::from(self.labels[rows].to_vec()))));
            write(&self.folder.path().join(format!("part [{part}].{ending}")), columns)
        };
        (0..FILES).map(write).collect()
    }

    fn model(&self) -> PathBuf {
        self.folder.path().join("model.tercet")
    }

    fn assert_classifies(&self) {
        let found = FittedPipeline::<LogisticFit<f64, String>>::load(self.model()).unwrap();
        let exactly = LogisticRegression::new().optimizer(Newton::new().tolerance(1e-12));
        let fit = exactly.fit(&self.x, &self.labels).unwrap();
        assert_eq!(found.model().classes(), fit.classes());
        assert_close(found.model().coefficients(), fit.coefficients());
    }
}

fn write(path: &Path, columns: Vec<(&str, ArrayRef)>) -> PathBuf {
    let (batch, file) = (RecordBatch::try_from_iter(columns).unwrap(), File::create(path).unwrap());
    if path.extension().unwrap() == "csv" {
        csv::Writer::new(file).write(&batch).unwrap();
    } else {
        let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
    }
    path.into()
}

fn program(words: &str, files: &[PathBuf], model: &Path, scheduler: Option<&str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tercet-cluster"));
    command
        .args(words.split(' '))
        .args(files)
        .arg("--save")
        .arg(model)
        .arg(format!("--partitions={FILES}"));
    command.args(scheduler.map(|address| format!("--scheduler={address}")));
    command
}

#[track_caller]
fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    let size = expected.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
    let is_close = found.iter().zip(&expected).all(|(a, b)| (*a - *b).abs() <= 1e-10 * size);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

fn fits_match_those_in_memory(scheduler: Option<&str>) {
    let rows = Rows::new(40_000);
    for files in ["parquet", "csv"].map(|ending| rows.write(ending)) {
        let run = |words| {
            let output = program(words, &files, &rows.model(), scheduler).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        };
        run("regression --target Y --ignore label");
        let found = FittedPipeline::<LinearFit>::load(rows.model()).unwrap();
        let fit = LinearRegression::new().fit(&rows.x, &rows.y).unwrap();
        assert_eq!(found.names(), NAMES);
        assert_close(found.model().coefficients(), fit.coefficients());
        assert_close([&found.model().intercept()], [&fit.intercept()]);

        run("pca --components 3 --ignore y,label");
        let found = FittedPipeline::<PcaFit>::load(rows.model()).unwrap();
        let fit = Pca::new(3).fit(&rows.x).unwrap();
        assert_close(found.model().components(), fit.components());
        assert_close(found.model().explained_variance(), fit.explained_variance());

        run("classification --target label --ignore y");
        rows.assert_classifies();
    }
}

fn bad_input_is_named_and_saves_nothing(scheduler: Option<&str>) {
    let folder = TempDir::new().unwrap();
    let model = folder.path().join("model.tercet");
    let text = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let numbers =
        |values: [Option<f64>; 2]| Arc::new(Float64Array::from(values.to_vec())) as ArrayRef;
    let gap = vec![("age", numbers([Some(1.0), None])), ("y", numbers([Some(1.0), Some(2.0)]))];
    for (files, cause) in [
        (vec![write(&folder.path().join("gap.parquet"), gap)], "holds a null"),
        (vec![text("gap.csv", "age,y\n1,2\n,3\n")], "holds a null"),
        (vec![text("word.csv", "age,y\n1,2\nold,3\n")], "not a finite number"),
        (
            vec![text("one.csv", "age,y\n1,2\n"), text("two.csv", "y,age\n1,2\n")],
            "but the first file has",
        ),
        (vec![text("semicolons.csv", "age;y\n1;2\n")], "--separator"),
    ] {
        let output = program("regression --target y", &files, &model, scheduler).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains("age") && message.contains(cause),
            "{message}"
        );
        assert!(!model.exists());
    }
}

fn setting(name: &str) -> String {
    std::env::var(name).expect("check.sh sets this")
}

#[test]
fn embedded_datafusion_gives_the_right_model_or_an_error() {
    fits_match_those_in_memory(None);
    bad_input_is_named_and_saves_nothing(None);
}

#[test]
#[ignore = "needs the cluster that check.sh starts"]
fn a_whole_cluster_gives_the_right_model_or_an_error() {
    fits_match_those_in_memory(Some(&setting("SCHEDULER")));
    bad_input_is_named_and_saves_nothing(Some(&setting("SCHEDULER")));
}

#[test]
#[ignore = "kills an executor of the cluster that check.sh starts"]
fn a_killed_executor_gives_no_wrong_model() {
    let rows = Rows::new(400_000);
    let words = "classification --target label --ignore y";
    let mut fit =
        program(words, &rows.write("parquet"), &rows.model(), Some(&setting("SCHEDULER")));
    let mut fit = fit.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(fit.stderr.take().unwrap());
    assert!(messages.by_ref().lines().any(|line| line.unwrap() == "Sweep 3"));
    // Long enough for its tasks to start.
    std::thread::sleep(Duration::from_millis(200));
    assert!(
        Command::new("kill").args(["-KILL", &setting("EXECUTOR_PID")]).status().unwrap().success()
    );

    let mut rest = String::new();
    messages.read_to_string(&mut rest).unwrap();
    if fit.wait().unwrap().success() {
        assert!(rest.contains("Sweep"), "the fit ended before the executor did");
        rows.assert_classifies();
        println!("The other executor finished the fit.");
    } else {
        assert!(rest.contains("error: ") && !rows.model().exists(), "{rest}");
        println!("The fit failed, and saved nothing: {rest}");
    }
}
