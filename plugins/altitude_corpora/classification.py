"""Polarity 2.0, IMDB and Banking77."""

from collections.abc import Mapping

from altitude_corpora.archives import members
from altitude_corpora.downloads import Download
from framework import Document, Limits, Splits, read_examples

POLARITY = Download(
    "movie_reviews.zip",
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/movie_reviews.zip",
    "sha256:a41211ae685019137410268134db6a1a14428c89b671eb83056151a878539008",
)
IMDB = Download(
    "aclImdb_v1.tar.gz",
    "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
    "md5:7c2ac02c03563afcf9b574c7e56c153a",
)
_BANKING77 = (
    "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/"
    "57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/"
)
BANKING77_TRAIN = Download(
    "banking77/train.csv",
    _BANKING77 + "train.csv",
    "sha256:b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
)
BANKING77_TEST = Download(
    "banking77/test.csv",
    _BANKING77 + "test.csv",
    "sha256:d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
)


def polarity(with_test: bool, limits: Mapping[str, int | None]) -> Splits[Document]:
    """The paper has 1,200 and 800 reviews without saying which: ours trains on cv000 to cv599."""
    numbers = r"\d{3}" if with_test else r"[0-5]\d\d"
    found = members(
        POLARITY.path(), rf"movie_reviews/(pos|neg)/cv({numbers})_\d+\.txt", Limits.given(limits)
    )
    reviews = sorted((int(name[2]), Document(text, name[1])) for name, text in found)
    train = [review for number, review in reviews if number < 600]
    return Splits(train, test=[review for number, review in reviews if number >= 600] or None)


def imdb(with_test: bool, limits: Mapping[str, int | None]) -> Splits[Document]:
    parts = "train|test" if with_test else "train"
    found = members(
        IMDB.path(), rf"aclImdb/({parts})/(pos|neg)/(\d+)_\d+\.txt", Limits.given(limits)
    )
    reviews = sorted((name[1], int(name[3]), name[2], text) for name, text in found)
    train, test = (
        [
            Document(text.replace("<br />", "\n"), label)
            for part, _, label, text in reviews
            if part == split
        ]
        for split in ("train", "test")
    )
    return Splits(train, test=test or None)


def banking77(with_test: bool) -> Splits[Document]:
    train = read_examples(BANKING77_TRAIN.path(), "classification")
    test = read_examples(BANKING77_TEST.path(), "classification") if with_test else None
    return Splits(train, test=test)
