"""The manual's code for Spark and Dask, on local clusters. The extra `cluster` brings them."""

import os
import re
import shutil
import sys
import uuid
from pathlib import Path

import pytest

import framework
from support import ROOT, documents

pytestmark = pytest.mark.slow

PARTITIONS = 8


@pytest.fixture
def table(classifier):
    """Texts, one of them missing, with what the model at the manual's path makes of each."""
    pandas = pytest.importorskip("pandas")
    shutil.copytree(classifier, "runs/tickets/model")
    texts = ["", *(document.text for document in documents(19_999, seed=1))]
    expected = framework.load(classifier).predict(texts)
    return pandas.DataFrame({"text": [None, *texts[1:]], "expected": expected})


def run_manual(word, **names):
    """The names that result from the block of the manual that holds `word`."""
    blocks = re.findall(
        r"```py(?:thon)?\n(.*?)```", (ROOT / "docs/how-to/serve.md").read_text(), re.DOTALL
    )
    (block,) = (block for block in blocks if word in block)
    exec(block, names)
    shutil.rmtree("runs")  # workers don't need the model's folder
    return names


def assert_one_copy_a_worker(copies):
    """`copies` has, for each partition, its process and a mark left on that process's model."""
    processes = {copy.split()[0] for copy in copies}
    assert str(os.getpid()) not in processes
    assert len(set(copies)) == len(processes) < PARTITIONS


def test_spark(table, monkeypatch):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(Path("spark").absolute()),
    }
    with sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        tickets = spark.createDataFrame(table).repartition(PARTITIONS)
        names = run_manual("pandas_udf", spark=spark, tickets=tickets)
        model = names["model"]

        @sql.functions.pandas_udf("string")
        def copy(texts):
            mark = vars(model.value).setdefault("mark", uuid.uuid4())
            return texts.map(lambda _: f"{os.getpid()} {mark}")

        result = names["labelled"].withColumn("copy", copy("prediction")).toPandas()
    assert len(result) == len(table)
    assert list(result["prediction"]) == list(result["expected"])
    assert_one_copy_a_worker(result["copy"])


def test_dask(table):
    dataframe = pytest.importorskip("dask.dataframe")
    distributed = pytest.importorskip("distributed")
    # Even without a dashboard, the scheduler and workers answer HTTP at these addresses.
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )

    def with_copy(part, model):
        return part.assign(copy=f"{os.getpid()} {vars(model).setdefault('mark', uuid.uuid4())}")

    with cluster, distributed.Client(cluster) as client:
        tickets = dataframe.from_pandas(table, npartitions=PARTITIONS)
        names = run_manual("map_partitions", client=client, tickets=tickets)
        labelled = names["labelled"]
        meta = {**labelled.dtypes, "copy": object}
        result = labelled.map_partitions(with_copy, names["model"], meta=meta).compute()
    assert list(result["prediction"]) == list(table["expected"])
    assert_one_copy_a_worker(result["copy"])
