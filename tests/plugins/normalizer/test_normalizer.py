import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import precision_recall_fscore_support

import framework
from altitude_normalizer import examples
from altitude_normalizer.conformer import build_dictionary, conform
from altitude_normalizer.modules import ChangeScores, FlaggerNetwork, NormalizerNetwork
from altitude_normalizer.pipeline import forward
from altitude_normalizer.window import Window
from framework import Sentence
from framework.training.config import jobs
from support import QUIET, TINY_NORMALIZER, needs_corpus, write_csv

LONG = "as soon as possible"
PAIRS = [
    ("u r gr8", "you are great"),
    ("come asap", f"come {LONG}"),
    ("my note book", "my notebook"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("normalizer")
    data = write_csv(
        scratch / "a.csv", [*PAIRS, ("see #u @r", "see #u @r")] * 10, ("noisy", "clean")
    )
    sizes = [
        f"model.{n}.{s}"
        for n in ("normalizer", "flagger")
        for s in ("units=64", "pretrain_epochs=3", "epochs=5", "repeats=20")
    ]
    words = [
        *QUIET,
        "model=normalizer",
        "model.window=12",
        "model.patience=null",
        "model.batch_size=16",
        "refit=false",
        "split.cross_validate=false",
        *sizes,
    ]
    # A drawn split would hold out all the copies of one sentence.
    files = ["data=file", f"data.train={data}", f"data.val={data}"]
    return framework.train([*words, *files, f"output_dir={scratch}/run"])


def test_it_learns_replacements_a_merge_and_a_spelling_longer_than_the_window(folder):
    noisy, clean = zip(*PAIRS, strict=True)
    assert framework.load(folder.model).predict(noisy) == list(clean)


def test_each_network_is_pretrained_layer_by_layer(folder):
    stages = dict.fromkeys(
        json.loads(line)["stage"]
        for line in (folder.path / "curves.jsonl").read_text().splitlines()
    )
    assert list(stages) == [
        n + end for n in ("normalizer", "flagger") for end in ("_pretrain0", "_pretrain1", "")
    ]


def test_threshold_and_conformer_change_without_retraining(folder):
    assert framework.load(folder.model, threshold=1).predict(["u r"]) == ["u r"]
    assert framework.load(folder.model, conformer=False).predict(["u asap"]) == [
        "you asap"
    ]  # never cut


def test_unknown_letters_long_tokens_and_tags_stay_even_if_all_is_flagged(folder):
    text = "naïve ü uuuuuuuuuuuuuuuuuuuuuuuuuuuuuu #u @r"
    model = framework.load(folder.model, flagger=False, min_confidence=0, max_distance=None)
    assert model.predict_tokens([text.split()]) == [text.split()]


def test_evaluate_gives_the_papers_analyses(cli, folder, tmp_path):
    (tmp_path / "a.norm").write_text("u\tyou\nr\tour\ngr8\tgr8\nmy\tmine\n")
    printed = " ".join(cli("evaluate", folder.model, "a.norm").split())
    assert (
        "flagged but misnormalized 1 33.33% wrongly kept 1 33.33% wrongly flagged 1 33.33%"
        in printed
    )
    assert "normalize 66.67% 66.67% 66.67% 50.00%" in printed
    assert "my mine my 1" in printed


def test_ablations_leave_their_stages_out():
    words = [
        *TINY_NORMALIZER,
        "data=chat_sample",
        "model.use_flagger=false",
        "model.pretrain=false",
    ]
    result = framework.train([*QUIET, *words, "model.use_conformer=false", "refit=false"])
    assert {path.name.split(".")[0] for path in result.checkpoints.iterdir()} == {"normalizer"}
    assert not framework.load(result.model).conformer


def test_mixed_precision_clips_and_gives_full_weights_and_half_weights_are_refused(folder):
    data = ["data=file", f"data.train={folder.path.parent / 'a.csv'}"]
    words = [*QUIET, *TINY_NORMALIZER, *data, "refit=false", "split.cross_validate=false"]
    mixed = ["trainer.precision=bf16-mixed", "+trainer.gradient_clip_val=1"]
    model = framework.load(framework.train([*words, *mixed]).model)
    assert all(
        np.isfinite(w).all() and w.dtype == np.float32 for w in model.flagger_weights.values()
    )
    with pytest.raises(framework.UserError, match="32-true, bf16-mixed, 16-mixed"):
        framework.train([*words, "trainer.precision=16-true"])


def test_the_conformer_breaks_ties_by_frequency_then_alphabet():
    dictionary = build_dictionary([Sentence(["x"] * 6, ["cut", "cat", "cot", "cot", "#tag", ""])])
    assert dictionary == ["cot", "cat", "cut"]
    assert [conform(word, dictionary, 25, 1) for word in ("cxt", "cut", "dog")] == [
        "cot",
        "cut",
        None,
    ]


def test_the_saved_dictionary_holds_edits_and_common_words_and_nothing_private():
    texts = [f"{name} u paid 4111111111111111 a@b.example" for name in ("ann", "bob", "cy")]
    texts += ["password hunter2"] * 5  # copies of one message count once
    sentences = [Sentence(t.split(), t.replace(" u ", " you ").split()) for t in texts]
    sentences.append(Sentence(["thx", "cardno"], ["thanks", "5500000000000004"]))
    assert build_dictionary(sentences) == ["paid", "you", "thanks"]


def test_each_epoch_has_precision_recall_and_f1_as_scikit_learn_counts_them(folder):
    points = list(map(json.loads, (folder.path / "curves.jsonl").read_text().splitlines()))
    assert all({"val/precision", "val/recall", "val/f1"} <= point.keys() for point in points)
    scores = ChangeScores()
    proposed, needed = torch.tensor([1, 1, 0, 0]).bool(), torch.tensor([1, 0, 1, 0]).bool()
    counts = [3, 1, 2, 4]
    scores.update(proposed, needed, proposed == needed, torch.tensor(counts))
    expected = precision_recall_fscore_support(
        needed, proposed, average="binary", sample_weight=counts
    )
    assert list(scores.compute().values()) == pytest.approx([*expected[:3], 0.7])


def test_torch_predicts_what_numpy_does_with_the_weights_on_the_device(folder):
    model, noisy = framework.load(folder.model), [text for text, _ in PAIRS]
    assert model.with_options(device="cpu:0").predict(noisy) == model.predict(noisy)
    placed = model.with_options(device="meta")
    ids = placed._placed(placed.window.encode(["u"]))
    assert forward(placed._networks["normalizer"], ids).is_meta  # which raises on a mix of devices
    assert isinstance(model._networks["normalizer"]["output.bias"], np.ndarray)


@pytest.mark.parametrize("kind", [NormalizerNetwork, FlaggerNetwork])
def test_a_step_stays_on_its_device_and_reads_no_value(kind):
    """A tensor on `meta` has no values, so whatever would wait for a GPU raises."""
    network = kind(Window("abc", 5), 4, 8, 0.5)
    network.grow()
    network.trainer = SimpleNamespace(world_size=1, enable_validation=False)
    ids = torch.zeros((3, 5), dtype=torch.long, device="meta")
    batch = ids, ids, torch.ones(3, device="meta")
    network.to("meta").training_step(batch).backward()
    network.validation_step(batch)
    assert network.output.weight.grad.is_meta


def test_numpy_computes_what_torch_does():
    network = NormalizerNetwork(Window("abc", 5), 4, 8, 0.5).eval()
    network.grow()
    network.grow()
    ids = Window("abc", 5).encode(["cab", "", "aaaaaaa"])
    ours = forward({name: value.numpy() for name, value in network.state_dict().items()}, ids)
    np.testing.assert_allclose(ours, network(torch.from_numpy(ids)).detach(), atol=1e-5)


def test_distinct_pairs_keep_each_tokens_proportions():
    shown = examples.distinct(
        Counter({("2", "to"): 12, ("2", "2"): 4, ("the", "the"): 100}), repeats=2
    )
    assert sorted(shown) == [("2", "2", 1)] * 2 + [("2", "to", 3)] * 2 + [("the", "the", 10)]


def test_the_paper_experiment_is_the_published_architecture():
    model = jobs.composed(["experiment=normalizer_paper"]).settings.model
    sizes = [
        (network["layers"], network["units"], network["dropout_rate"])
        for network in (model["normalizer"], model["flagger"])
    ]
    assert (model["window"], model["embedding"]) == (25, 25)
    assert sizes == [(2, 2000, 0.5), (2, 1000, 0.75)]


@pytest.mark.slow
@needs_corpus("lexnorm2015.tgz")
def test_the_default_size_on_wnut():
    words = [*QUIET, "model=normalizer", "data=wnut2015", "test=false", "refit=false"]
    assert framework.train(words).metrics["val/f1"] >= 0.78
