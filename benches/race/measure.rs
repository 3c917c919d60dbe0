//! Time and memory, taken as `harness.py` takes the peers'.

use std::hint::black_box;
use std::time::Instant;

use crate::Outcome;

/// Prints the median time of `work` and the most memory that its first run adds, and returns its last result.
pub fn measure<T>(mut work: impl FnMut() -> tercet::Result<T>) -> Outcome<T> {
    std::fs::write("/proc/self/clear_refs", "5")?;
    let before = memory("VmRSS")?;
    let (mut times, mut total) = (Vec::new(), 0.0);
    let mut peak_bytes = 0;
    let result = loop {
        let start = Instant::now();
        let result = black_box(work()?);
        times.push(start.elapsed().as_secs_f64());
        if times.len() == 1 {
            peak_bytes = memory("VmHWM")?.saturating_sub(before);
        }
        total += times[times.len() - 1];
        if total >= 5.0 || (total >= 1.0 && times.len() >= 3) {
            break result;
        }
    };
    times.sort_by(f64::total_cmp);
    let seconds = (times[times.len() / 2] + times[(times.len() - 1) / 2]) / 2.0;
    println!(r#"{{"seconds": {seconds}, "peak_bytes": {peak_bytes}}}"#);
    Ok(result)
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
