import json
import shutil

import yaml

from pdebench.paper import experiments
from pdebench.reading.document import read
from tests.helpers import TESTS


def test_the_committed_tables_follow_from_their_records(command, tmp_path):
    committed = TESTS.parent / "results/paper"
    shutil.copytree(committed, tmp_path / "paper", ignore=shutil.ignore_patterns("tables*"))
    finished = command("report", "paper")
    assert max(map(len, finished.out.splitlines())) <= 80
    tables = [(folder / "tables.md").read_text("utf-8") for folder in (committed, tmp_path / "paper")]
    assert tables[0] == tables[1]


def test_tables_end_to_end_with_shortened_training(command, tmp_path, monkeypatch):
    plan = experiments.config("experiments").plain()
    plan["seeds"] = 1
    plan["experiments"]["tutorial"]["rows"] = [{"ann": {"optimizer": "adam", "steps": 20}}]
    plan["experiments"]["table3"]["rows"][-1] = {"fdm": {"order": 4, "points": 65}}
    for number in "5678":
        for row in plan["experiments"][f"lagaris{number}"]["rows"]:
            row["ann"] |= {"steps": 10, "seed": 0}
    original = experiments.config
    monkeypatch.setattr(
        experiments,
        "config",
        lambda n: read(yaml.dump(plan, sort_keys=False))[0] if n == "experiments" else original(n),
    )
    runs = json.loads(command("tables", "--json", "--compact").out)["runs"]
    assert {run["options"].get("start") for run in runs} == {None, "stated", "random"}
    best = {run["label"]: run["max_error"] for run in runs if run["label"].startswith("best")}
    published = original("published").plain()["lagaris"]["network"]
    assert all(best[f"best{number}.0"] < float(value) / 1000 for number, value in published.items())
    folder = tmp_path / "results/tables"
    assert len(list(folder.glob("figures/*.png"))) == len(list(folder.glob("figures/*.pdf"))) == 6
    assert (folder / "tables.tex").read_text("utf-8").count(r"\toprule") == 6
    assert [path.name for path in folder.rglob("*") if path.suffix in (".json", ".gz", ".npz")] == ["study.json.gz"]
    tables = (folder / "tables.md").read_bytes()
    (folder / "tables.md").unlink()
    assert json.loads(command("report", folder, "--json").out)["runs"] == runs
    assert (folder / "tables.md").read_bytes() == tables
