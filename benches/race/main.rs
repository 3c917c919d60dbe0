//! tercet's side of the race. `benches/race/run` starts it once for each job.

mod matrices;
mod measure;
mod models;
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
        _ => {
            eprintln!("The race is run by benches/race/run.");
            Ok(())
        }
    }
}
