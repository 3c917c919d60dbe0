"""Race tercet against its peers, one process at a time, and print a Markdown table."""

import argparse
from collections.abc import Callable
from pathlib import Path

import matrices
import models
import streams
import survey
import words
import workflow
from harness import Entry

# A job's name, and what runs it given the workloads' folder. tercet's entry comes first.
JOBS: dict[str, Callable[[Path], list[Entry]]] = {
    **matrices.JOBS,
    **models.JOBS,
    **workflow.JOBS,
    **streams.JOBS,
    **words.jobs(),
}


def rows(entries: list[Entry]) -> str:
    ours, *peers = entries
    lines = []
    for entry in [ours, *sorted(peers, key=lambda peer: peer.seconds)]:
        job, ratio = (
            (entry.job, "") if entry is ours else ("", f"{entry.seconds / ours.seconds:.1f}x")
        )
        cells = [job, entry.contender, f"{entry.seconds:.3g}", f"{entry.peak_bytes / 1e6:.0f}"]
        lines.append(f"| {' | '.join([*cells, entry.quality, ratio])} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="where to keep the workloads")
    parser.add_argument("--list", action="store_true", help="name the jobs and stop")
    parser.add_argument("--survey", action="store_true", help="time many calls on other inputs")
    parser.add_argument("--growth", action="store_true", help="time them on ten times the rows")
    parser.add_argument("parts", nargs="*", help="run the jobs whose name holds one; NAME$ ends it")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.survey or options.growth:
        (survey.main if options.survey else survey.growth)(
            options.folder, survey.choose(options.parts)
        )
        return
    names = [name for name in JOBS if any(part in name + "$" for part in options.parts or [""])]
    if options.list or not names:
        print("\n".join(names or JOBS))
        return
    print("| job | contender | seconds | added MB | quality | tercet's lead |")
    print("|---|---|--:|--:|---|--:|")
    for name in names:
        print(rows(JOBS[name](options.folder)), flush=True)


if __name__ == "__main__":
    main()
