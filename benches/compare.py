#!/usr/bin/env python3
"""Build the benchmark corpora, and time runtally on them beside DuckDB, ccusage and ripgrep.

Needs `pip install duckdb`, ripgrep and about 6 GB of disk. Prints a Markdown table.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from grow_corpus import grow

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "samples" / "instruction-lines"
MIB = 1 << 20

Command = Sequence[str | Path]
Row = tuple[str, str, str, str, str]
LONG_LOGS_BYTES = 679_000_000


@dataclass
class Timing:
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s"


def once(command: Command, *, prints_own_time: bool) -> Timing:
    with tempfile.TemporaryFile() if prints_own_time else open(os.devnull, "wb") as out:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stdin=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{command} exited with {child.returncode}")
        if prints_own_time:
            out.seek(0)
            seconds = float(out.read().split()[-1])
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


@dataclass
class Bench:
    binary: Path
    work: Path
    repeats: int

    def time(self, *commands: Command, prints_own_time: Command | None = None) -> list[Timing]:
        """Each command's median over the rounds. They take turns, so that a busy spell slows them alike."""
        rounds = [
            [once(command, prints_own_time=command == prints_own_time) for command in commands]
            for _ in range(self.repeats + 1)
        ]
        # The first round only fills the page cache.
        return [
            Timing(statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs))
            for runs in zip(*rounds[1:], strict=True)
        ]

    def score(self, path: Path, *flags: str) -> Command:
        return [self.binary, "score", path, "--format", "json", *flags]

    def corpus(self, name: str, source: Path, runs: int) -> Path:
        folder = self.work / f"{name}-{runs}"
        if not folder.exists():
            grow(source, folder.with_suffix(".part"), runs)
            folder.with_suffix(".part").rename(folder)
        return folder

    def against_peers(self, title: str, folder: Path, *, with_start: bool = False) -> Row:
        query: Command = [sys.executable, ROOT / "benches" / "peer_duckdb.py", folder]
        search: Command = ["rg", "-c", "--no-ignore", "pytest", folder]
        timed = self.time(self.score(folder), query, search, prints_own_time=None if with_start else query)
        ours, duckdb, ripgrep = timed
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        result = f"{duckdb.seconds / ours.seconds:.1f}x DuckDB's speed"
        return f"{title} ({size / 1e6:.0f} MB)", str(ours), str(duckdb), str(ripgrep), result

    def against_ccusage(self, source: Path, ccusage: Path) -> Row:
        folder, home = self.long_logs(source), self.work / "empty-home"
        home.mkdir(exist_ok=True)
        settings = [f"HOME={home}", f"CLAUDE_CONFIG_DIR={folder}", f"PATH={os.environ['PATH']}"]
        peer: Command = ["env", "-i", *settings, ccusage, "claude", "session", "--offline"]
        search: Command = ["rg", "-c", "--no-ignore", "pytest", folder]
        ours, theirs, ripgrep = self.time(self.score(folder), peer, search)
        sizes = [file.stat().st_size for file in folder.rglob("*.jsonl")]
        title = f"{len(sizes)} long session logs ({sum(sizes) / 1e6:.0f} MB)"
        return title, str(ours), str(theirs), str(ripgrep), f"{theirs.seconds / ours.seconds:.1f}x ccusage's speed"

    def long_logs(self, source: Path) -> Path:
        """The first of Claude Code's session logs under `source`, laid out as that client keeps them."""
        folder = self.work / "long-logs"
        if not folder.exists():
            project = folder.with_suffix(".part") / "projects" / "project"
            project.mkdir(parents=True, exist_ok=True)
            room = LONG_LOGS_BYTES
            for number, log in enumerate(sorted(source.rglob("*.jsonl"))):
                if b'"parentUuid"' in (content := log.read_bytes()) and len(content) <= room:
                    (project / f"{number}.jsonl").write_bytes(content)
                    room -= len(content)
            folder.with_suffix(".part").rename(folder)
        return folder

    def reports(self) -> list[Row]:
        folder, out = self.corpus("small", SAMPLES, 100_000), self.work / "report"
        # A table whose transcripts are gone gives a report without the runs' pages.
        link, stored = self.work / "gone", self.work / "stored"
        link.symlink_to(folder)
        try:
            once(self.score(link, "--out", str(stored)), prints_own_time=False)
        finally:
            link.unlink()
        again: Command = [self.binary, "report", stored / "runs.parquet", "--out", stored / "again"]
        plain, whole, rest = self.time(self.score(folder), self.score(folder, "--out", str(out)), again)
        shutil.rmtree(out)
        shutil.rmtree(stored)

        def row(title: str, timing: Timing) -> Row:
            result = f"{timing.seconds / plain.seconds:.1f}x the time of `score`; {timing.peak_bytes / MIB:.0f} MiB"
            return title, str(timing), "", "", result

        in_turn = Timing(plain.seconds + rest.seconds, max(plain.peak_bytes, rest.peak_bytes))
        return [
            row("`--out` on 100,000 small runs, with every run's page", whole),
            row("`score` and then `report --out`, without the runs' pages", in_turn),
        ]

    def scaling(self) -> Row:
        few, many = self.time(*(self.score(self.corpus("small", SAMPLES, runs)) for runs in (10_000, 100_000)))
        per_run = (many.peak_bytes - few.peak_bytes) / 90_000 / 1000
        result = f"{many.seconds / few.seconds:.1f}x the time of 10,000; {many.peak_bytes / MIB:.0f} MiB"
        return "100,000 small runs", str(many), "", "", f"{result}, {per_run:.1f} KB more a run"

    def one_transcript(self) -> Row:
        small, large = self.time(*(self.score(self.long_transcript(megabytes)) for megabytes in (50, 500)))
        result = f"{large.seconds / small.seconds:.1f}x the time of 50 MB; {large.peak_bytes / 500e6:.2f}x its size"
        return "One transcript of 500 MB", str(large), "", "", f"{result} in memory"

    def long_transcript(self, megabytes: int) -> Path:
        """A sample run whose steps repeat, each time with ids of their own."""
        path = self.work / f"one-{megabytes}.jsonl"
        if not path.exists():
            first, *steps, last = (SAMPLES / "base" / "cache" / "run-01.jsonl").read_text().splitlines(keepends=True)
            body = "".join(steps)
            with path.open("w") as file:
                file.write(first)
                for copy in range(megabytes * 10**6 // len(body)):
                    file.write(body.replace("toolu_", f"toolu_{copy}").replace('"msg_', f'"msg_{copy}'))
                file.write(last)
        return path

    def threads(self, title: str, folder: Path) -> Row:
        commands = [self.score(folder, "--jobs", jobs) for jobs in ("1", "2")]
        one, two = self.time(*commands)
        first, second = (subprocess.run(command, capture_output=True, check=True).stdout for command in commands)
        same = "the same bytes" if first == second and json.loads(first)["runs"] else "DIFFERENT BYTES"
        return f"`--jobs 2`, {title}", str(two), "", "", f"{one.seconds / two.seconds:.2f}x `--jobs 1`, {same}"

    def rows(self, large_source: Path | None, long_source: Path | None, ccusage: Path) -> Iterator[Row]:
        # Memory comes first: a child's peak counts this process's own, which grows below.
        memory = [self.scaling(), *self.reports(), self.one_transcript()]
        corpora = [("20,000 small runs", self.corpus("small", SAMPLES, 20_000))]
        if large_source:
            corpora.insert(0, ("4,000 large runs", self.corpus("large", large_source, 4_000)))
        yield from (self.against_peers(title, folder) for title, folder in corpora)
        if long_source:
            yield self.against_ccusage(long_source, ccusage)
        yield from memory
        yield self.against_peers("The 90 sample runs, start-up included", SAMPLES, with_start=True)
        yield from (self.threads(title, folder) for title, folder in corpora)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large-source", type=Path, help="a folder of real Claude Code runs, for the large corpus")
    parser.add_argument("--long-source", type=Path, help="a folder of real Claude Code session logs, for ccusage")
    parser.add_argument("--ccusage", type=Path, default=Path("ccusage"), help="default: the one on the PATH")
    parser.add_argument("--binary", type=Path, help="default: build the release binary")
    parser.add_argument("--work", type=Path, default=ROOT / "target" / "corpora", help="where the corpora are kept")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    if not args.binary:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.binary or ROOT / "target" / "release" / "runtally", args.work.resolve(), args.repeats)
    print("| Corpus | runtally | Peer | ripgrep | Result |\n|---|---|---|---|---|")
    for row in bench.rows(args.large_source, args.long_source, args.ccusage):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
