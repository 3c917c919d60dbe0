//! Time and memory, taken as `harness.py` takes the peers'.

use std::hint::black_box;
use std::time::Instant;

use crate::Outcome;

/// Prints the median time of `work` and the most memory that its first run adds, and returns its last result.
pub fn measure<T>(mut work: impl FnMut() -> tercet::Result<T>) -> Outcome<T> {
    std::fs::write("/proc/self/clear_refs", "5")?;
    let before = memory("VmRSS")?;
    let mut peak = None;
    let (seconds, result) = median_time(1.0, || {
        let result = work();
        peak.get_or_insert_with(|| memory("VmHWM"));
        result
    })?;
    let peak_bytes = peak.transpose()?.unwrap_or(0).saturating_sub(before);
    println!(r#"{{"seconds": {seconds}, "peak_bytes": {peak_bytes}}}"#);
    Ok(result)
}

/// Runs `work` for `least` seconds, and three times unless that takes five times as long.
pub fn median_time<T>(
    least: f64,
    mut work: impl FnMut() -> tercet::Result<T>,
) -> Outcome<(f64, T)> {
    let (mut times, mut total) = (Vec::new(), 0.0);
    loop {
        let start = Instant::now();
        let result = black_box(work()?);
        times.push(start.elapsed().as_secs_f64());
        total += times[times.len() - 1];
        if total >= 5.0 * least || (total >= least && times.len() >= 3) {
            times.sort_by(f64::total_cmp);
            return Ok(((times[times.len() / 2] + times[(times.len() - 1) / 2]) / 2.0, result));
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
