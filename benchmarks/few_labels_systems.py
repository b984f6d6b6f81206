"""The systems that few_labels.py compares. Each is trained into a folder, and loaded from there."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import framework

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # which model=embedding chooses on Banking77

Predict = Callable[[list[str]], Any]


class Data(NamedTuple):
    texts: list[str]
    labels: list[str]
    pool: list[str]


class Altitude:
    def __init__(self, *overrides: str, with_pool: bool = False) -> None:
        self.overrides, self.with_pool = overrides, with_pool

    def train(self, data: Data, folder: Path) -> None:
        framework.save(self.fit(data), folder)

    def fit(self, data: Data) -> Any:
        pool = data.pool if self.with_pool else None
        return framework.fit(self.overrides, data.texts, labels=data.labels, unlabelled=pool)

    def load(self, folder: Path) -> Predict:
        return framework.load(folder).predict


class FastText:
    """With character n-grams, and the many epochs that so few examples need."""

    def train(self, data: Data, folder: Path) -> None:
        import fasttext

        lines = map("__label__{} {}\n".format, data.labels, self.tokenized(data.texts))
        (folder / "train.txt").write_text("".join(lines), "utf-8")
        settings = {"epoch": 200, "lr": 1.0, "minn": 3, "maxn": 5, "bucket": 200_000, "thread": 1}
        model = fasttext.train_supervised(str(folder / "train.txt"), verbose=0, **settings)
        model.save_model(str(folder / "model.bin"))

    def load(self, folder: Path) -> Predict:
        import fasttext

        model = fasttext.load_model(str(folder / "model.bin"))
        return lambda texts: [
            best[0].removeprefix("__label__") for best in model.predict(self.tokenized(texts))[0]
        ]

    @staticmethod
    def tokenized(texts: list[str]) -> list[str]:
        lines = [text.lower().replace("\n", " ") for text in texts]
        for mark in '.,!?()":;':
            lines = [line.replace(mark, f" {mark} ") for line in lines]
        return lines


class FrozenEncoder:
    """Sentence Transformers' vectors, and logistic regression."""

    def train(self, data: Data, folder: Path) -> None:
        from sklearn.linear_model import LogisticRegression

        head = LogisticRegression(C=20, max_iter=1000)
        head.fit(self.encoder(folder).encode(data.texts), data.labels)
        (folder / "head.pickle").write_bytes(pickle.dumps(head))

    def load(self, folder: Path) -> Predict:
        encoder, head = self.encoder(folder), pickle.loads((folder / "head.pickle").read_bytes())
        return lambda texts: head.predict(encoder.encode(texts))

    def encoder(self, folder: Path) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(ENCODER, device="cpu")


class Model2Vec(FrozenEncoder):
    """Static vectors that model2vec distils from the same encoder, and logistic regression."""

    def train(self, data: Data, folder: Path) -> None:
        from model2vec.distill import distill

        distill(ENCODER, device="cpu").save_pretrained(folder / "static")
        super().train(data, folder)

    def encoder(self, folder: Path) -> Any:
        from model2vec import StaticModel

        return StaticModel.from_pretrained(folder / "static")


class SetFit:
    """Three rounds of pairs for each example, where the paper has twenty, and the head above."""

    def train(self, data: Data, folder: Path) -> None:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        head = {"C": 20, "max_iter": 1000}
        model = SetFitModel.from_pretrained(ENCODER, device="cpu", head_params=head)
        arguments = TrainingArguments(
            output_dir=str(folder / "scratch"),
            num_iterations=3,
            save_strategy="no",
            report_to="none",
        )
        examples = Dataset.from_dict({"text": data.texts, "label": data.labels})
        Trainer(model, arguments, examples).train()
        model.save_pretrained(folder / "tuned")

    def load(self, folder: Path) -> Predict:
        from setfit import SetFitModel

        return SetFitModel.from_pretrained(str(folder / "tuned"), device="cpu").predict


# The student's folds would only change its validation scores and its temperature.
DISTILLED = ("experiment=distilled", "split.cross_validate=false")

SYSTEMS: dict[str, Any] = {
    "model=dropout": Altitude("model=dropout"),
    "model=embedding": Altitude("model=embedding"),
    "experiment=distilled": Altitude(*DISTILLED, with_pool=True),
    "student of words alone": Altitude(*DISTILLED, "model.char_ngrams=0", with_pool=True),
    "fastText": FastText(),
    "encoder, logistic regression": FrozenEncoder(),
    "SetFit": SetFit(),
    "model2vec": Model2Vec(),
}
