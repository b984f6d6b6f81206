import pytest

from altitude_lookup import LookupTable
from framework.testing import check_data, check_model
from support import needs_corpus

SMALL_NETWORKS = [
    f"model.{n}.{s}"
    for n in ("normalizer", "flagger")
    for s in ("units=64", "pretrain_epochs=[2,12]")
]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("dropout", []),
        ("dropout", ["model.method=sampled", "model.counts=true", "model.epochs=20"]),
        ("dropout", ["model.max_megabytes=0.04"]),
        ("naive_bayes", []),
        ("lookup", []),
        pytest.param("normalizer", SMALL_NETWORKS, marks=pytest.mark.slow),
        (
            "ranker",
            [
                "model.language=en",
                "model.words=5000",
                "model.folds=3",
                "model.guard=false",
                "model.rounds=100",
            ],
        ),
    ],
)
def test_built_in_models_conform(name, overrides):
    check_model(name, overrides)


def test_the_check_fails_a_model_that_forgets_on_loading(monkeypatch):
    monkeypatch.setattr(LookupTable, "load", lambda folder: LookupTable({}, cased=False))
    with pytest.raises(AssertionError, match="doesn't learn"):
        check_model("lookup")


@pytest.mark.parametrize(
    "name",
    [
        "poisson",
        "chat_sample",
        pytest.param("polarity", marks=needs_corpus("movie_reviews.zip")),
        pytest.param("banking77", marks=needs_corpus("banking77")),
        pytest.param("wnut2015", marks=needs_corpus("lexnorm2015.tgz")),
        pytest.param("multilexnorm", marks=needs_corpus("multilexnorm/en")),
        pytest.param("imdb", marks=[needs_corpus("aclImdb_v1.tar.gz"), pytest.mark.slow]),
    ],
)
def test_built_in_data_conforms(name):
    check_data(name)


def test_file_data_conforms(tickets):
    check_data("file", [f"data.train={tickets}"])
