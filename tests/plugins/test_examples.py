"""What others start from: the regression example, and what `altitude new-plugin` writes."""

import json
import runpy
import sys
import tomllib

import numpy as np
import pytest
import yaml

import framework
from framework.testing import check_model
from support import QUIET, ROOT, altitude, write_csv

RIDGE = [*QUIET, "model=ridge", "data=file", "data.train=stays.csv"]


@pytest.fixture
def install_project(install):
    def project(folder):
        settings = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        sections = (
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
            for group, points in settings["entry-points"].items()
        )
        install(folder, settings["name"].replace("-", "_"), "".join(sections))

    return project


@pytest.fixture
def stays(install_project, tmp_path):
    install_project(ROOT / "examples" / "regression")
    from altitude_regression.task import Regression

    examples = Regression().toy_examples(200, seed=0)
    write_csv(tmp_path / "stays.csv", examples, header=("review", "stars"))
    return examples


def test_a_plugins_task_trains_sweeps_predicts_and_reports(stays, cli, tmp_path):
    words = ["-m", *RIDGE, "report=true", "model.l2=1000,0.01,30", "model.epochs=80"]
    best = framework.train([*words, "output_dir=s"])
    assert best.path.name == "1"
    ranking = cli("report", "s")
    assert "Ranked by mean val/rmse" in ranking
    assert "%" not in ranking
    assert "Largest errors" in (best.path / "report.html").read_text()

    cli("predict", best.model, "stays.csv", "--output", "out.jsonl")
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    errors = np.array([r["prediction"] - e.value for r, e in zip(records, stays, strict=True)])
    assert abs(errors).max() < 0.2
    scores = json.loads(cli("evaluate", best.model, "stays.csv", "--json"))
    assert scores["mae"] == pytest.approx(abs(errors).mean(), abs=1e-3)


def test_a_plugins_task_names_a_bad_value_and_conforms(stays):
    with pytest.raises(framework.UserError, match=r"(?i)row 3\b.*'many'"):
        framework.fit(["model=ridge"], ["a", "b", "c"], labels=[1, 2.5, "many"])
    check_model("ridge", ["model.epochs=60"])


@pytest.mark.slow
def test_a_search_minimizes_a_plugins_error(stays, tmp_path):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "model.l2=interval(0,300)"]
    altitude("train", "-m", *RIDGE, *search, "model.epochs=30", "output_dir=s")
    errors = [json.loads(p.read_text())["val/rmse"] for p in tmp_path.glob("s/*/metrics.json")]
    found = yaml.safe_load((tmp_path / "s" / "optimization_results.yaml").read_text())
    assert found["best_value"] == min(errors) < max(errors)


@pytest.mark.parametrize(
    "task", [pytest.param("classification", marks=pytest.mark.slow), "normalization", "new"]
)
def test_a_new_plugin_passes_its_own_test(task, cli, install_project, tmp_path):
    cli("new-plugin", task, "--task", task)
    install_project(tmp_path / task)
    try:
        runpy.run_path(f"{task}/tests/test_conformance.py")["test_conforms"]()
        if task == "new":
            run = framework.train([*QUIET, "model=new", "data=new"])
            pairs = [("rain snow", "wind snow"), ("rain snow", "tea milk")]
            write_csv(tmp_path / "pairs.csv", pairs, header=("first", "second"))
            lines = cli("predict", run.model, "pairs.csv", "--format", "jsonl").splitlines()
            assert [round(json.loads(line)["prediction"]) for line in lines] == [1, 0]
    finally:
        for module in [name for name in sys.modules if name.startswith("altitude_plugin_")]:
            del sys.modules[module]


def test_the_check_fails_a_model_that_is_unsafe_in_threads(monkeypatch):
    from altitude_lookup import LookupTable

    def propose(self, sentences):
        self.buffer = []
        for tokens in sentences:
            proposals = safe(self, [tokens])
            self.buffer.extend(proposals)
        return self.buffer

    safe = LookupTable.propose
    monkeypatch.setattr(LookupTable, "propose", propose)
    with pytest.raises(AssertionError, match="threads"):
        check_model("lookup")
