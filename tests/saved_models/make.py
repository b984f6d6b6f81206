"""Write the tiny models that later releases must still load. Run once for each new format version.

Usage: python tests/saved_models/make.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import framework
from altitude_corpora.chat import chat_sample
from framework.models.saved import FORMAT_VERSION

NETWORKS = [
    f"model.{n}.{s}"
    for n in ("normalizer", "flagger")
    for s in ("units=40", "dropout_rate=0", "pretrain_epochs=[5,30]")
]
SMALL = ["data.train_size=60", "data.length=60", "test=false"]
MODELS = {
    "dropout": [*SMALL, "model.char_ngrams=3", "model.min_count=4"],
    "naive_bayes": SMALL,
    "lookup": ["data=chat_sample"],
    "normalizer": ["data=chat_sample", "model.window=12", "model.embedding=8", *NETWORKS],
    "ranker": ["data=chat_sample", "model.language=none", "model.rounds=60", "model.leaves=8"],
}
TEXTS = [
    "w1 w2 W3 w77",
    "w8, w9 w10 w11!",
    "",
    "u r gr8",
    "Ppl r waitin, thxxx 😀",
    "my note book isnt heeere",
]

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
    folder.mkdir()  # a released format's models are never written again
    os.chdir(folder)
    with tempfile.TemporaryDirectory() as scratch:
        toy_list = Path(scratch, "toy-words.txt")
        toy_list.write_text(
            "\n".join(sorted({w for s in chat_sample().train for w in s.gold if w.isalpha()}))
        )
        MODELS["ranker"].append(f"model.word_list={toy_list}")
        for name, words in MODELS.items():
            run = framework.train(
                [f"model={name}", *words, "logger=none", "report=false", f"output_dir={name}"]
            )
            model = framework.load(run.model)
            if model.task == "classification":
                numbers = model.probabilities(TEXTS)[:, 0].tolist()
            else:
                numbers = [edit.confidence for edits in model.edits(TEXTS) for edit in edits]
            for path in run.path.iterdir() if name != "lookup" else ():  # one whole run is enough
                if path != run.model:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            expected = {"texts": TEXTS, "predictions": model.predict(TEXTS), "numbers": numbers}
            (run.path / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
