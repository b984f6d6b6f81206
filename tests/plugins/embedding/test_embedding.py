"""model=embedding as users meet it. The encoder is tiny, and has random weights."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import framework
from altitude_embedding.encoder import conversion, defaults, pretrained
from altitude_embedding.encoder import model as encoder
from altitude_embedding.head.names import TEMPLATES
from altitude_embedding.head.ridge import Kernel
from framework import Document, UserError
from framework.testing import check_model
from support import QUIET, documents, run, write_csv
from tiny_encoder import write_tiny_encoder

NAMES = 2 * len(TEMPLATES)  # texts for the labels' names, of which `007` has no word
ONE_FIT = ["split.cross_validate=false", "trainer=cpu"]
UNSEEN = documents(30, seed=5)
TEXTS, LABELS = [d.text for d in UNSEEN], [d.label for d in UNSEEN]


@pytest.fixture(scope="module")
def tiny(tiny_encoder):
    return ["model=embedding", f"model.encoder={tiny_encoder}", "model.epochs=3"]


@pytest.fixture(scope="module")
def model(tiny):
    return framework.fit([*tiny, *ONE_FIT], documents())


@pytest.fixture
def embedded(monkeypatch):
    """How many texts each call of the encoder's graph was given."""
    counts, original = [], encoder._run

    def counting(session, ids):
        counts.append(len(ids))
        return original(session, ids)

    monkeypatch.setattr(encoder, "_run", counting)
    return counts


def test_it_conforms(tiny):
    check_model("embedding", [*tiny[1:], "split.cross_validate=false"])


def test_the_encoder_alone_learns(tiny):
    alone = framework.fit([*tiny, *ONE_FIT, "model.ngram_share=0"], documents())
    assert alone.weights[1] == 0
    assert alone.predict(TEXTS) == LABELS


def test_a_saved_model_predicts_without_torch_or_its_encoders_folder(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "my encoder")
    trained = framework.fit(["model=embedding", f"model.encoder={folder}", *ONE_FIT], documents())
    framework.save(trained, "model")
    shutil.rmtree(folder)
    program = (
        "import json, sys; blocked = 'torch transformers huggingface_hub onnx hydra';"
        "sys.modules.update(dict.fromkeys(blocked.split())); import framework;"
        "print(json.dumps(framework.load('model').probabilities(json.load(sys.stdin)).tolist()))"
    )
    answers = json.loads(run([sys.executable, "-c", program], json.dumps(TEXTS)).stdout)
    assert np.array(answers) == pytest.approx(trained.probabilities(TEXTS), abs=1e-5)


def test_an_export_asks_for_onnx_runtime_and_not_torch(model, cli, tmp_path):
    framework.save(model, "model")
    cli("export", "model", "exported")
    required = (tmp_path / "exported" / "requirements.txt").read_text()
    assert "onnxruntime" in required and "tokenizers" in required
    assert "torch" not in required and "transformers" not in required


def test_a_cross_validation_embeds_each_text_once(tiny, embedded):
    examples = documents(30)
    framework.fit([*tiny, "split.cross_validate=true", "split.folds=3"], examples)
    assert sum(embedded) == len(examples) + NAMES + 1  # loading tries the graph


def test_a_teachers_folds_embed_the_pool_once(tiny_encoder, embedded):
    examples, pool = documents(30), [document.text for document in documents(40, seed=1)]
    words = ["experiment=distilled", f"teacher.encoder={tiny_encoder}", "teacher.epochs=1"]
    framework.fit([*words, "teacher.max_unlabelled=10", "split.folds=2"], examples, unlabelled=pool)
    assert sum(embedded) == len(examples) + len(pool) + NAMES + 1


def test_a_sweep_embeds_the_training_texts_once(tiny, tickets, cli, embedded):
    data = ["data=file", f"data.train={tickets}", "output_dir=sweep"]
    cli("train", "-m", *tiny, *QUIET, *ONE_FIT, *data, "seed=1,2,3")
    assert sum(embedded) == 90 + NAMES + 3  # each job tries its encoder


def test_several_labels(tiny):
    pairs = zip(documents(120), documents(121, seed=1)[1:], strict=True)
    mixed = [Document(f"{a.text} {b.text}", (a.label, b.label)) for a, b in pairs][::2]
    single = [Document(d.text, (d.label,)) for d in documents(60, seed=2)]
    trained = framework.fit([*tiny, "split.folds=2"], mixed + single)
    answers = trained.predict(["my card was stolen and lost", "secret agent spy latte milk beans"])
    assert answers == [["card lost"], ["007", "café"]]


def test_an_example_without_weight_is_not_learned(tiny):
    wrong = [Document(d.text, "007") for d in documents(150, seed=3) if d.label == "café"]
    weights = [1] * 60 + [0] * len(wrong)
    words = [*tiny, *ONE_FIT, "model.ngram_share=0"]
    trained = framework.fit(words, documents(60) + wrong, UNSEEN[:6], weights=weights)
    assert trained.predict(TEXTS) == LABELS


def test_a_labels_name_is_an_example(tiny):
    """No training text has the word `wallet`."""
    topics = {"wallet": ["card", "lost"], "martini": ["spy", "agent"], "latte": ["milk", "beans"]}
    named = framework.fit([*tiny, *ONE_FIT], documents(30, topics=topics))
    plain = framework.fit(
        [*tiny, *ONE_FIT, "model.label_names=false"], documents(30, topics=topics)
    )
    assert named.predict(named.labels) == named.labels != plain.predict(plain.labels)


def test_the_head_learns_from_a_sample_of_large_data(tiny):
    trained = framework.fit([*tiny, *ONE_FIT, "model.max_examples=100"], documents(400))
    assert len(trained.head.examples) == 100
    assert trained.predict(TEXTS) == LABELS


def test_it_trains_itself_on_distinct_texts_that_have_no_label(tiny):
    few, pool = documents(60), [document.text for document in documents(100, seed=1)]
    clean, mixed = (
        framework.fit([*tiny, *ONE_FIT], few, unlabelled=texts)
        for texts in (pool, [*pool, few[0].text.upper(), *pool])
    )
    assert mixed.head.pool["weights"] == pytest.approx(clean.head.pool["weights"], abs=1e-4)
    assert mixed.predict(TEXTS) == LABELS


def test_the_better_of_the_default_encoders_is_chosen(tiny_encoder, tmp_path, monkeypatch):
    blind = write_tiny_encoder(tmp_path / "blind")
    tokenizer = json.loads((blind / "tokenizer.json").read_text())
    tokenizer["model"]["max_input_chars_per_word"] = 0  # every word is unknown
    (blind / "tokenizer.json").write_text(json.dumps(tokenizer))
    monkeypatch.setattr(defaults, "candidates_for", lambda _: [str(blind), str(tiny_encoder)])
    trained = framework.fit(["model=embedding", *ONE_FIT], documents(30))
    assert trained.encoder_name == tiny_encoder.name


def test_an_encoder_may_come_as_onnx(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "exported")
    graph = conversion.exported(conversion.TokenStates(pretrained.locate(str(folder))).trace())
    del graph.graph.output[:-1]
    onnx.save(graph, folder / "model.onnx")
    (folder / "model.safetensors").unlink()
    words = ["model=embedding", f"model.encoder={folder}", "model.ngram_share=0", *ONE_FIT]
    assert framework.fit(words, documents()).predict(TEXTS) == LABELS


def test_the_ngrams_read_past_the_encoders_end(model):
    padding = "the a my is " * 50
    late = model.probabilities([padding + "espresso latte " * 3, padding + "spy agent " * 3])
    assert late[0, model.labels.index("café")] > late[1, model.labels.index("café")]


def test_an_explanation_names_the_telling_words(model):
    evidence = model.explain("please, my Wallet was so very stolen today", "card lost", 3)
    assert {phrase for phrase, _ in evidence} > {"wallet", "stolen"}
    assert model.explain("", "007") == []
    assert model.explain("spy " * 500, "007")[0][1] > 0


def test_without_the_extra_it_says_what_to_install(model, monkeypatch):
    framework.save(model, "model")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UserError, match=r"extra 'embedding'.*onnxruntime"):
        framework.fit(["model=embedding"], documents())
    with pytest.raises(UserError, match=r"extra 'onnx'.*onnxruntime"):
        framework.load("model")


def test_a_saved_model_has_its_encoders_notice_and_nothing_private(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "licensed")
    (folder / "LICENSE").write_text("Keep this notice.")

    def saved(name, secret):
        private = [Document(f"my card {secret} was stolen", "card lost")]
        words = ["model=embedding", f"model.encoder={folder}", "model.epochs=1", *ONE_FIT]
        framework.save(framework.fit(words, documents(30) + private), name)
        return framework.load(name)

    first = saved("first", "4111 1111 1111 1111 of kim@example.org")
    second = saved("second", "5500005555555559 of lee.baker@mail.example")
    assert np.array_equal(first.head.examples, second.head.examples)
    files = [path for path in (tmp_path / "first").rglob("*") if path.is_file()]
    for private in (b"4111", b"kim@example", str(tmp_path).encode()):
        assert not any(private in path.read_bytes() for path in files if path.suffix != ".onnx")
    assert any("Keep this notice." in path.read_text() for path in files if "NOTICES" in path.name)


def test_a_run_records_its_encoder_and_epochs_and_another_starts_from_it(tiny, cli, tmp_path):
    data = ["data=file", f"data.train={write_csv(tmp_path / 'few.csv', documents(30))}"]
    words = ["train", *tiny, *ONE_FIT, *data, "logger=csv", "report=false"]
    cli(*words, "output_dir=first")
    assert "tiny_encoder" in json.loads(Path("first/run.json").read_text())["chosen"]["encoder"]
    header = next(Path("first").rglob("metrics.csv")).read_text().splitlines()[0].split(",")
    assert {f"kernel/val/{name}" for name in ("precision", "recall", "f1")} <= set(header)

    cli(*words, "init_from=first", "trainer.max_epochs=0", "output_dir=second")
    first, second = (framework.load(name).head for name in ("first", "second"))
    assert second.sharpness == pytest.approx(first.sharpness)
    assert first.sharpness != pytest.approx(Kernel.initial([4]).sharpness)
    with pytest.raises(UserError, match="has another encoder"):
        framework.train([*words[1:], "init_from=first", "model.max_tokens=16", "output_dir=third"])


def test_mixed_precision_leaves_the_kernel_in_32_bits(tiny, model):
    mixed = framework.fit([*tiny, *ONE_FIT, "trainer.precision=bf16-mixed"], documents())
    assert mixed.head.sharpness == pytest.approx(model.head.sharpness, rel=1e-4)


def test_the_cascade_spares_the_encoder_and_can_be_turned_off(tiny, embedded):
    framework.save(framework.fit([*tiny, *ONE_FIT], documents(150), documents(250, seed=1)), "m")
    texts = [*TEXTS, "zzz qqq"]
    fast, thorough = framework.load("m"), framework.load("m", cascade=False)
    embedded.clear()
    together = fast.probabilities(texts)
    assert 1 <= sum(embedded) < len(texts) / 3
    embedded.clear()
    assert thorough.predict(TEXTS) == fast.decide(together[:-1]) == LABELS
    assert sum(embedded) == len(TEXTS)
    alone = np.concatenate([fast.probabilities([text]) for text in texts])
    assert alone == pytest.approx(together, abs=1e-5)
    assert fast.assess(texts).unfamiliar[-1]
