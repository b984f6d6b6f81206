"""A sweep as a paper's table."""

import csv
import json
import statistics
from collections import defaultdict

import pytest
import yaml

import framework
from support import QUIET, documents, write_csv

FILES = ["a_&b.csv", "c|d%.csv"]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    for seed, name in enumerate([*FILES, "test.csv"]):
        rows = documents(60, seed)
        noisy = [(" ".join(text.split()[:2]), label) for text, label in rows]
        write_csv(folder / name, noisy)
    files = ",".join(str(folder / name) for name in FILES)
    words = ["-m", *QUIET, "model=naive_bayes", "data=file", f"data.train={files}", "refit=false"]
    words += [f"data.test={folder / 'test.csv'}", "split.cross_validate=false", "seed=1,2"]
    framework.train([*words, "split.train_fraction=1,0.3", f"output_dir={folder / 's'}"])
    return folder / "s"


def scores(sweep, metric):
    found = defaultdict(list)
    for job in sweep.glob("[0-9]*"):
        config = yaml.safe_load((job / "config.yaml").read_text())
        key = config["data"]["train"].rpartition("/")[2], config["split"]["train_fraction"]
        found[key].append(json.loads((job / "metrics.json").read_text())[metric])
    return found


@pytest.mark.parametrize(("metric", "best"), [("test/f1", max), ("test/calibration_error", min)])
def test_csv_has_the_mean_the_deviation_and_the_marks(sweep, cli, metric, best):
    text = cli("report", sweep, "--metric", metric, "--format", "csv")
    rows = {float(row["split.train_fraction"]): row for row in csv.DictReader(text.splitlines())}
    expected = scores(sweep, metric)
    assert len(expected) == 4
    for (name, fraction), values in expected.items():
        row, means = rows[fraction], [statistics.fmean(expected[name, each]) for each in rows]
        assert float(row[name]) == pytest.approx(statistics.fmean(values))
        assert float(row[f"{name} sd"]) == pytest.approx(statistics.stdev(values))
        assert (row[f"{name} best"].lower() == "true") == (statistics.fmean(values) == best(means))
        assert (row[f"{name} other amount"].lower() == "true") == (fraction < 1)
    assert rows[1][f"{FILES[0]} examples"] == "54"


def test_markdown_and_latex_mark_the_best_and_escape_names(sweep, cli):
    values = scores(sweep, "test/f1")[FILES[0], 1]
    mean, deviation = (f"{100 * f(values):.2f}" for f in (statistics.fmean, statistics.stdev))
    markdown = cli("report", sweep, "--format", "markdown").splitlines()
    assert markdown[0] == r"| model | split.train_fraction | a\_\&b.csv | c\|d%.csv |"
    assert markdown[2].startswith(f"| naive_bayes | 1.0 | **{mean} ± {deviation}** |")
    assert markdown[3].count("†") == 2
    assert "from 54 examples" in markdown[-1]

    latex = cli("report", sweep, "--format", "latex")
    assert r"model & split.train\_fraction & a\_\&b.csv & c\textbar{}d\%.csv \\" in latex
    assert rf"naive\_bayes & 1.0 & \textbf{{{mean} $\pm$ {deviation}}} &" in latex
    assert latex.isascii()


def test_an_unknown_metric_is_answered_with_the_known(sweep, cli):
    with pytest.raises(SystemExit, match="Did you mean test/f1"):
        cli("report", sweep, "--metric", "test/F1")
