//! tercet's side of the race. `benches/race/run` starts it once for each job.

mod matrices;
mod measure;
mod models;
mod streams;
mod survey;
mod words;
mod workflow;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        ["matrix", ref job @ ..] => matrices::run(job),
        ["words", ref job @ ..] => words::run(job),
        ["workflow", task, folder] => workflow::run(task, folder.as_ref()),
        ["models", task, folder] => models::run(task, folder.as_ref()),
        ["file", task, path] => streams::file(task, path.as_ref()),
        ["batches", task, workload, folder] => streams::batches(task, workload, folder.as_ref()),
        ["survey", folder, workload, form, ref calls @ ..] => {
            survey::run(folder.as_ref(), workload, form, calls)
        }
        _ => {
            eprintln!("The race is run by benches/race/run.");
            Ok(())
        }
    }
}
