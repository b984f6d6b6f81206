"""W-NUT 2015 and MultiLexNorm."""

import random
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pydantic

from altitude_corpora.archives import members
from altitude_corpora.downloads import Download
from framework import Limits, Sentence, Splits, UserError, read_examples

WNUT2015 = Download(
    "lexnorm2015.tgz",
    "https://noisy-text.github.io/2015/files/lexnorm2015.tgz",
    "sha256:1b874a890f5428a77579bebcd5043b370a95ac10d2272115731b6635ccb7b643",
)
MULTILEXNORM = "https://bitbucket.org/robvanderg/multilexnorm"
Language = Literal["da", "de", "en", "es", "hr", "iden", "it", "nl", "sl", "sr", "tr", "trde"]


@pydantic.validate_call
def wnut2015(
    split: Literal["official", "paper"], with_test: bool, limits: Mapping[str, int | None]
) -> Splits[Sentence]:
    def read(name: str) -> list[Sentence]:
        for _, text in members(WNUT2015.path(), rf"lexnorm2015/{name}\.json", Limits.given(limits)):
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, f"{name}.json").write_text(text, "utf-8")
                return read_examples(Path(scratch, f"{name}.json"), "normalization")
        raise UserError(
            f"{WNUT2015.path()} lacks {name}.json. Delete it, and it is downloaded anew."
        )

    tweets = read("train_data")
    if split == "official":
        return Splits(tweets, test=read("test_truth") if with_test else None)
    random.Random(0).shuffle(tweets)
    part = len(tweets) // 20
    return Splits(tweets[2 * part :], tweets[:part], tweets[part : 2 * part])


@pydantic.validate_call
def multilexnorm(language: Language, with_test: bool) -> Splits[Sentence]:
    """`dev.norm` is the validation split and `test.norm` the test split, where they are there."""
    train = Download(f"multilexnorm/{language}/train.norm", MULTILEXNORM, checksum=None).path()

    def optional(name: str) -> list[Sentence] | None:
        path = train.with_name(name)
        return read_examples(path, "normalization") if path.exists() else None

    test = optional("test.norm") if with_test else None
    return Splits(read_examples(train, "normalization"), optional("dev.norm"), test)
