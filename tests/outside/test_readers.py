"""Other people's tools on runtally's files. `RUNTALLY` names the binary."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import duckdb
import jsonschema
import pandas
import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["RUNTALLY"]
STUDY = "samples/instruction-lines"


def runtally(*args):
    done = subprocess.run([BINARY, *args, "--format", "json"], cwd=ROOT, capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    runtally("score", STUDY, "--out", out)
    return str(out / "runs.parquet")


def test_duckdb_opens_the_runs_table_with_the_right_types(table):
    query = "select condition, cost_usd, tool_calls, tests_ran from read_parquet($table)"
    types = [str(kind) for kind in duckdb.sql(query, params={"table": table}).types]
    assert types == ["VARCHAR", "DOUBLE", "BIGINT", "BOOLEAN"]
    assert duckdb.execute("select count(*), sum(denials) from read_parquet(?)", [table]).fetchone() == (90, 13)


def test_pandas_opens_the_runs_table_with_the_right_types(table):
    frame = pandas.read_parquet(table)
    assert [frame[name].dtype.kind for name in ("cost_usd", "tool_calls", "tests_ran")] == ["f", "i", "b"]
    assert frame.query("condition == 'base' and task == 'ui'").validation_added.sum() == 9


def test_shards_run_by_gnu_parallel_join_into_the_single_score(tmp_path):
    shard = [BINARY, "score", STUDY, "--shard", "{}/16", "--out", tmp_path / "{}"]
    subprocess.run(["parallel", "-q", *shard, ":::", *map(str, range(1, 17))], cwd=ROOT, check=True)
    assert runtally("report", *tmp_path.glob("*/runs.parquet")) == runtally("score", STUDY)


def test_the_schemas_describe_what_is_written_and_read():
    def validate(name, value):
        jsonschema.validate(value, json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text()))

    validate("report", runtally("score", STUDY, "--canary", "Done"))
    validate("audit", runtally("audit", "samples"))
    for config in ("tests/stored/experiment-1.toml", "samples/canary-live/experiment.toml"):
        validate("config", tomllib.loads((ROOT / config).read_text()))
    with pytest.raises(jsonschema.ValidationError):
        validate("config", {"patern": "x"})
