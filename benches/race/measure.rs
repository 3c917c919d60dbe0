//! Time and memory, taken as `harness.py` takes the peers'.

use std::hint::black_box;
use std::time::Instant;

use crate::Outcome;

/// Prints the median time of `work` and the most memory that its first run adds, and returns its last result.
pub fn measure<T>(work: impl FnMut() -> tercet::Result<T>) -> Outcome<T> {
    let (seconds, peak_bytes, result) = time_and_memory(1.0, work)?;
    println!(r#"{{"seconds": {seconds}, "peak_bytes": {peak_bytes}}}"#);
    Ok(result)
}

/// Runs `work` for `least` seconds, and three times unless that takes five times as long.
pub fn time_and_memory<T>(
    least: f64,
    mut work: impl FnMut() -> tercet::Result<T>,
) -> Outcome<(f64, u64, T)> {
    std::fs::write("/proc/self/clear_refs", "5")?;
    let before = memory("VmRSS")?;
    let (mut times, mut total, mut peak_bytes) = (Vec::new(), 0.0, 0);
    loop {
        let start = Instant::now();
        let result = black_box(work()?);
        times.push(start.elapsed().as_secs_f64());
        if times.len() == 1 {
            peak_bytes = memory("VmHWM")?.saturating_sub(before);
        }
        total += times[times.len() - 1];
        if total >= 5.0 * least || (total >= least && times.len() >= 3) {
            times.sort_by(f64::total_cmp);
            let seconds = (times[times.len() / 2] + times[(times.len() - 1) / 2]) / 2.0;
            return Ok((seconds, peak_bytes, result));
        }
    }
}

/// Measures `fit`, or if it `applies`, `apply` on the result of that.
pub fn measure_either<T, U>(
    applies: bool,
    fit: impl Fn() -> tercet::Result<T>,
    apply: impl Fn(&T) -> tercet::Result<U>,
) -> Outcome<T> {
    if !applies {
        return measure(fit);
    }
    let fitted = fit()?;
    measure(|| apply(&fitted))?;
    Ok(fitted)
}

/// A figure of this process from Linux, in bytes.
pub fn memory(field: &str) -> Outcome<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(field));
    let kilobytes = line.and_then(|line| line.split_whitespace().nth(1));
    Ok(kilobytes.ok_or("no such figure")?.parse::<u64>()? * 1024)
}
