"""Builds the wheel and the npm packages for one platform. It needs maturin and npm on the PATH."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]

# For each Rust target, the operating system and the processor as Node names them.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": ("linux", "x64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64"),
    "x86_64-apple-darwin": ("darwin", "x64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-pc-windows-msvc": ("win32", "x64"),
}


@dataclass
class Build:
    profile: str
    target: str | None

    def cargo_flags(self) -> list[str]:
        return ["--profile", self.profile, *(["--target", self.target] if self.target else [])]

    def wheel(self, out: Path, environment: dict[str, str] | None = None) -> Path:
        # zig links against an old glibc, so that the program starts on older systems too.
        portable = ["--zig", "--compatibility", "manylinux2014"] if "linux" in (self.target or "") else []
        with tempfile.TemporaryDirectory() as folder:
            command = ["maturin", "build", "--out", folder, *self.cargo_flags(), *portable]
            subprocess.run(command, cwd=ROOT, env=environment, check=True)
            [wheel] = Path(folder).glob("*.whl")
            return Path(shutil.copy(wheel, out))

    def wheel_with(self, flag: str, work: Path, out: Path) -> Path:
        """Compiles only runtally's own crate with `flag`, so that the dependencies are built once."""
        wrapper = work / "rustc"
        wrapper.write_text(f'#!/bin/sh\nexec "$@" {shlex.quote(flag)}\n')
        wrapper.chmod(0o755)
        # Cargo does not notice that the wrapper's content has changed.
        subprocess.run(["cargo", "clean", "--package", CRATE["name"], *self.cargo_flags()], cwd=ROOT, check=True)
        return self.wheel(out, {**os.environ, "RUSTC_WORKSPACE_WRAPPER": str(wrapper)})

    def guided_wheel(self, profdata: str, out: Path) -> Path:
        """Builds a program that counts where its time goes, runs it, and builds again for those counts."""
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            _, content = program_in(self.wheel_with(f"-Cprofile-generate={work / 'build'}", work, work))
            program = work / "runtally"
            program.write_bytes(content)
            program.chmod(0o755)
            environment = {**os.environ, "LLVM_PROFILE_FILE": str(work / "counts" / "%m.profraw")}
            # With no groups to compare, shuffling does not outweigh the scoring in the counts.
            scoring = ["score", "--pattern", "**/{run}", "--format", "json"]
            # Session logs have no diffs, so their changes are rebuilt from the calls, as these are.
            bare = shutil.copytree(ROOT / "samples", work / "bare", ignore=shutil.ignore_patterns("*.diff"))
            rounds = [[*scoring, "samples", "tests/cases"], [*scoring, str(bare)]] * 30
            reporting = ["score", "samples/instruction-lines", "--out", str(work / "report")]
            for arguments in [*rounds, reporting]:
                subprocess.run([program, *arguments], cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)
            subprocess.run([profdata, "merge", "--output", work / "merged", work / "counts"], check=True)
            return self.wheel_with(f"-Cprofile-use={work / 'merged'}", work, out)


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def find_profdata() -> str | None:
    """An llvm-profdata of the same major version as rustc's LLVM, since no other reads its counts."""
    major = output_of("rustc", "--version", "--verbose").partition("LLVM version: ")[2].split(".")[0]
    rustup_tools = Path(output_of("rustc", "--print", "target-libdir")).with_name("bin")
    found = (shutil.which("llvm-profdata", path=folder) for folder in [str(rustup_tools), *os.get_exec_path()])
    return next((path for path in found if path and f"version {major}." in output_of(path, "--version")), None)


def program_in(wheel: Path) -> tuple[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        [path] = [path for path in archive.namelist() if ".data/scripts/" in path]
        return Path(path).name, archive.read(path)


def npm_pack(name: str, fields: dict[str, object], files: dict[str, bytes], out: Path) -> None:
    shared = {key: CRATE[key] for key in ("version", "description", "license", "keywords")}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "package.json").write_text(json.dumps({"name": name, **shared, **fields}, indent=2))
        Path(folder, "bin").mkdir()
        for file, content in files.items():
            Path(folder, "bin", file).write_bytes(content)
            Path(folder, "bin", file).chmod(0o755)
        for file in ("LICENSE", "README.md"):
            shutil.copy(ROOT / file, folder)
        subprocess.run([shutil.which("npm") or "npm", "pack", "--pack-destination", out], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="dist", help="the Cargo profile (default: dist)")
    parser.add_argument("--target", choices=PLATFORMS, help="the Rust target (default: this machine)")
    parser.add_argument("--out", type=Path, default=ROOT / "target/packages", help="where the packages go")
    parser.add_argument("--guided", action="store_true", help="use profile-guided optimisation (not on Windows)")
    args = parser.parse_args()
    out = args.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    system, processor = PLATFORMS[args.target or output_of("rustc", "--print", "host-tuple")]

    build = Build(args.profile, args.target)
    if args.guided:
        profdata = find_profdata()
        if not profdata:
            parser.error("--guided needs the llvm-profdata of rustc's own LLVM; run `rustup component add llvm-tools`")
        wheel = build.guided_wheel(profdata, out)
    else:
        wheel = build.wheel(out)

    # The npm package takes its program from the wheel, so that both hold the same bytes.
    program = dict([program_in(wheel)])
    libc = {"libc": ["glibc"]} if system == "linux" else {}
    npm_pack(f"runtally-{system}-{processor}", {"os": [system], "cpu": [processor], **libc}, program, out)

    launcher: dict[str, object] = {
        "bin": {"runtally": "bin/runtally.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"runtally-{os}-{cpu}": CRATE["version"] for os, cpu in PLATFORMS.values()},
    }
    npm_pack("runtally", launcher, {"runtally.js": (ROOT / "npm/runtally.js").read_bytes()}, out)


if __name__ == "__main__":
    main()
