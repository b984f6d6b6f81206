"""How all in this folder that ../make.py doesn't write was written. It runs on release 0.1.0 only.

Usage, from tests/saved_models: PYTHONPATH=. python format-1/make_extras.py
"""

import contextlib
import dataclasses
import inspect
import io
import json
import random
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import make
import numpy as np
import toy_data

import framework
import framework.testing
from altitude_dropout import estimator
from altitude_ranker import trees
from framework import commands, discovery, saved
from framework.interruption import Interrupted
from framework.training.tracking import Tracker

HERE = Path(__file__).resolve().parent
IS_UNCHANGED, IS_AS_TYPED = 18, 37  # a column of the scorer, and one of the capitalizer
PROBE_TEXTS = [
    *make.CHAT,
    "see u at 9 or 2 , i'lll be ther",
    "the naïv fiancé can'tt come to züric",
    "'cause it'ss soooo late",
    "Çok GÜZEL , thats The BEST",
]
NETWORKS = " ".join(
    f"model.{network}.{setting}"
    for network in ("normalizer", "flagger")
    for setting in ("layers=1", "units=24", "dropout_rate=0", "pretrain_epochs=2", "epochs=6")
)
# A run's overrides, and the stage and epoch after which it gets SIGTERM.
INTERRUPTED = {
    "dropout": ("model=dropout data.train=topics.jsonl", "fit", 1),
    "bow": ("model=bow data.train=topics.jsonl", "fit", 3),
    "normalizer": (
        f"model=normalizer data.train=slang.norm model.window=6 model.embedding=4 {NETWORKS} "
        "refit=false",
        "flagger",
        3,
    ),
}


def write_probe():
    """A ranker whose trees are built, not grown, so that every feature column moves its scores."""
    model = framework.load(HERE / "ranker_capitals" / "model")
    model = dataclasses.replace(model, gate=vars(trees._flattened([{"leaf_value": 10.0}])))
    rng = random.Random(0)

    def split(column, threshold, left, right):
        sides = {"left_child": left, "right_child": right}
        return {"split_feature": column, "threshold": threshold, **sides}

    for name, first in (("scorer", IS_UNCHANGED), ("capitalizer", IS_AS_TYPED)):
        original = trees.Forest.probabilities
        with mock.patch.object(trees.Forest, "probabilities", autospec=True) as spy:
            spy.side_effect = original
            model.propose([text.split() for text in PROBE_TEXTS])
        roots = getattr(model, name)["roots"]
        (rows,) = (call.args[1] for call in spy.call_args_list if call.args[0].roots is roots)
        # A score that all of a token's candidates share would cancel, so only some of them get it.
        zero = {"leaf_value": 0.0}
        forest = [split(first, 0.5, {"leaf_value": -0.5}, zero)]
        for column, values in enumerate(rows[rows[:, first] == 0].T):
            values = np.unique(values)
            gaps = [float(a + b) / 2 for a, b in zip(values, values[1:]) if b - a > 0.005]
            for threshold in gaps[:: 1 + len(gaps) // 5]:
                leaf = {"leaf_value": rng.choice([-1, 1]) * rng.uniform(0.02, 0.08)}
                forest.append(split(first, 0.5, split(column, threshold, zero, leaf), zero))
        model = dataclasses.replace(model, **{name: vars(trees._flattened(forest))})
    saved.save(model, Path("probe"), settings={}, scores={})
    make.keep(SimpleNamespace(model=Path("probe")), PROBE_TEXTS, HERE / "ranker_every_column")


def write_plugin():
    commands.main(["new-plugin", "bow"])
    shutil.copytree("bow", HERE / "plugin" / "bow")
    metadata = Path("bow/altitude_plugin_bow-0.1.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: altitude-plugin-bow\nVersion: 0.1.0\n")
    (metadata / "entry_points.txt").write_text("[altitude.plugins]\nbow = altitude_plugin_bow\n")
    sys.path.insert(0, str(Path("bow").absolute()))
    run = make.train("trained", "model=bow data=file data.train=topics.jsonl")
    make.keep(run, toy_data.CLASSIFIER_TEXTS, HERE / "plugin" / "saved")


def write_interrupted(name, overrides, last_stage, last_epoch):
    record = Tracker.epoch

    def record_and_signal(tracker, stage, epoch, metrics):
        record(tracker, stage, epoch, metrics)
        if (stage, epoch) == (last_stage, last_epoch):
            signal.raise_signal(signal.SIGTERM)

    folder = Path("interrupted", name)
    with mock.patch.object(Tracker, "epoch", record_and_signal), contextlib.suppress(Interrupted):
        make.train(folder, f"data=file {overrides}")
    assert not (folder / "model").exists()
    # The one edit: the data's absolute path is made relative, so that the run works anywhere.
    start = folder / "run.json"
    start.write_text(start.read_text().replace(f"{Path.cwd()}/", ""))
    shutil.copytree(folder, HERE / folder)


def write_configs():
    for conf in (discovery.core_conf(), *(plugin.conf for plugin in discovery.installed())):
        ignore = shutil.ignore_patterns("__*")
        shutil.copytree(conf, HERE / "configs", ignore=ignore, dirs_exist_ok=True)


def write_interface():
    def parameters(function):
        bare = [
            p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
            for p in inspect.signature(function).parameters.values()
        ]
        return str(inspect.Signature(bare)).replace("Ellipsis", "...")

    public = {f"framework:{name}": getattr(framework, name) for name in framework.__all__}
    for name in framework.testing.__all__:
        public[f"framework.testing:{name}"] = getattr(framework.testing, name)
    public["altitude_dropout.estimator:DropoutClassifier"] = estimator.DropoutClassifier
    names = {}
    for name, thing in public.items():
        constructible = thing not in (framework.Run, framework.Learner, framework.UserError)
        names[name] = parameters(thing) if constructible else None
        for base in getattr(thing, "__mro__", ()):
            if base.__module__.startswith(("framework", "altitude")):
                for member in vars(base):
                    if not member.startswith(("_", "set_")):
                        value = getattr(thing, member)
                        is_method = inspect.isfunction(value) or inspect.ismethod(value)
                        names[f"{name}.{member}"] = parameters(value) if is_method else None

    flags = {}
    for command in ("predict", "evaluate", "report", "plugins", "new-plugin"):
        with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.suppress(SystemExit):
            commands.main([command, "--help"])
        flags[command] = sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", shown.getvalue())))
    interface = {"names": dict(sorted(names.items())), "flags": flags}
    (HERE / "interface.json").write_text(json.dumps(interface, indent=2) + "\n")


def write_data():
    toy_data.write_documents("topics.jsonl", topics=3, count=150)
    slang = {"u": "you", "r": "are", "thx": "thanks", "ur": "your", "ppl": "people"}
    words, rng = [*slang, "the", "rest", "here", "not", "so", "late", "to", "a"], random.Random(0)
    typed = [rng.sample(words, 5) for _ in range(60)]
    toy_data.write_sentences("slang.norm", [(s, [slang.get(t, t) for t in s]) for s in typed])
    (HERE / "interrupted").mkdir()
    for name in ("topics.jsonl", "slang.norm"):
        shutil.copy(name, HERE / "interrupted")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_configs()
        write_interface()
        write_probe()
        write_data()
        write_plugin()
        for name, run in INTERRUPTED.items():
            write_interrupted(name, *run)
