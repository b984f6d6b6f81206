"""Finding, converting and running a pretrained encoder."""

import json
import shutil
from types import SimpleNamespace

import huggingface_hub.constants
import huggingface_hub.errors
import numpy as np
import onnx
import pytest
import safetensors.numpy
import torch

from altitude_embedding import encoder_for
from altitude_embedding.encoder import conversion, pretrained, runtime
from altitude_embedding.encoder.defaults import ENGLISH, MULTILINGUAL, candidates_for
from altitude_embedding.encoder.embedder import Embedder
from altitude_embedding.encoder.quantization import dequantized
from framework import UserError
from support import documents
from tiny_encoder import write_tiny_encoder

TEXTS = [document.text for document in documents(30)] + ["", "lost", "a b c " * 100, "\ud800"]
COMMIT = "c0ffee".ljust(40, "0")


@pytest.fixture
def hub(tiny_encoder, tmp_path, monkeypatch):
    """A stand-in for the Hub's client, whose every model has the `files` of the tiny encoder."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    state = SimpleNamespace(files={path.name: 1 for path in tiny_encoder.iterdir()}, revisions=[])

    def model_info(name, revision, **_):
        state.revisions.append(revision)
        files = [SimpleNamespace(rfilename=file, size=size) for file, size in state.files.items()]
        return SimpleNamespace(siblings=files)

    def download(name, file, revision):
        store = tmp_path / f"models--{name.replace('/', '--')}"
        for folder in (store / "refs", store / "snapshots" / COMMIT):
            folder.mkdir(parents=True, exist_ok=True)
        (store / "refs" / (revision or "main")).write_text(COMMIT)
        shutil.copy(tiny_encoder / file, store / "snapshots" / COMMIT)

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return state


def refusal(name):
    with pytest.raises(UserError) as error:
        encoder_for([], str(name))
    return str(error.value)


def test_the_quantized_graph_agrees_with_torch(tiny_encoder):
    """Torch's path is the one that a GPU takes in training."""
    embedder = Embedder(str(tiny_encoder), max_tokens=32)
    exact = embedder.with_torch(TEXTS, "cpu", "32-true")
    mixed = embedder.with_torch(TEXTS, "cpu", "bf16-mixed")
    assert not np.array_equal(exact, mixed)
    for vectors in (embedder.encoder.embed(TEXTS), mixed):
        assert (vectors * np.float32(exact)).sum(axis=2).min() > 0.998


def test_the_graph_for_a_gpu_agrees_with_the_quantized_one(tiny_encoder):
    encoder = encoder_for([], str(tiny_encoder))
    floating = type(encoder)(dequantized(encoder.graph), encoder.tokenizer_json, encoder.max_tokens)
    assert floating.embed(TEXTS) == pytest.approx(encoder.embed(TEXTS), abs=0.02)


def test_a_devices_index_reaches_onnx_runtime(tiny_encoder, monkeypatch):
    graph = encoder_for([], str(tiny_encoder)).graph
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: [runtime.CUDA])
    monkeypatch.setattr("onnxruntime.InferenceSession", lambda graph, options, providers: providers)
    assert runtime.session(graph, "cuda:1")[0] == (runtime.CUDA, {"device_id": 1})


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_gives_the_same_vectors(tiny_encoder):
    embedder = Embedder(str(tiny_encoder), max_tokens=32)
    exact = embedder.with_torch(TEXTS, "cuda", "32-true")
    assert embedder.encoder.embed(TEXTS) == pytest.approx(exact, abs=0.02)


def test_a_vector_is_the_same_in_any_batch(tiny_encoder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    encoder = encoder_for([], str(tiny_encoder), max_tokens=500)  # more than it has positions for
    alone = np.concatenate([encoder.embed([text]) for text in TEXTS])
    assert np.array_equal(encoder.embed(TEXTS), alone)


def test_it_reads_both_ends_of_a_long_text(tiny_encoder):
    encoder = encoder_for([], str(tiny_encoder), max_tokens=8)
    assert encoder.part_read(f"spy is a my {'the ' * 999}so we it latte").split() == [
        *("spy", "is", "a", "we", "it", "latte")
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@bank my card hasnt arrived, where is it?? https://t.co/xq7", ENGLISH),
        ("Metformin attenuates hepatic output in patients", ENGLISH + MULTILINGUAL),
        ("Meine Karte ist noch nicht angekommen, was soll ich tun?", MULTILINGUAL),
        ("No me ha llegado la tarjeta, ¿qué hago ahora?", MULTILINGUAL),
        ("我的卡还没有到", MULTILINGUAL),
    ],
)
def test_the_default_encoders_follow_the_language(text, expected):
    assert candidates_for([text]) == expected


def test_a_revision_is_chosen_and_kept_and_downloaded_once(hub):
    encoder, _ = (encoder_for([], "some/encoder@v2") for _ in range(2))
    assert (encoder.name, encoder.revision, hub.revisions) == ("some/encoder", COMMIT, ["v2"])
    assert COMMIT in encoder.notices()["some/encoder"]


def test_a_default_encoder_carries_its_licence(hub):
    (notice,) = encoder_for(["where is my card"]).notices().values()
    assert "Reimers" in notice and "Apache License" in notice


def test_the_hubs_refusals_name_their_cause(hub, monkeypatch):
    hub.files["model.safetensors"] = 9e9
    assert "has 9.0 GB of weights" in refusal("some/encoder")
    del hub.files["model.safetensors"]
    assert "it lacks config.json, a tokenizer, or weights" in refusal("some/encoder")

    def gated(*_, **__):
        raise huggingface_hub.errors.GatedRepoError.__new__(huggingface_hub.errors.GatedRepoError)

    monkeypatch.setattr(huggingface_hub, "model_info", gated)
    assert "is gated" in refusal("some/encoder")


def test_without_a_network_it_says_what_to_download(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert "model.safetensors from https://huggingface.co/some/encoder" in refusal("some/encoder")


def test_a_bad_folder_is_refused_with_the_remedy(tiny_encoder, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "needs config.json" in refusal("empty")
    assert "neither a folder nor a name" in refusal("./no/such/folder")
    weights = shutil.copytree(tiny_encoder, tmp_path / "bad") / "model.safetensors"
    renamed = {f"other.{k}": v for k, v in safetensors.numpy.load_file(weights).items()}
    safetensors.numpy.save_file(renamed, weights, {"format": "pt"})
    assert "don't match its config.json" in refusal("bad")
    weights.write_text("cut")
    assert "can't be used as an encoder" in refusal("bad")


def test_weights_may_come_in_shards(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "shards")
    (folder / "model.safetensors").unlink()
    whole = conversion.TokenStates(pretrained.locate(str(tiny_encoder))).model
    whole.save_pretrained(folder, max_shard_size="50KB")
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    assert len(set(index["weight_map"].values())) > 1
    vectors = [encoder_for([], str(each)).embed(TEXTS) for each in (folder, tiny_encoder)]
    assert np.array_equal(*vectors)


def test_onnx_encoders_that_differ_only_in_external_data_are_told_apart(tiny_encoder, tmp_path):
    embedders = []
    for seed in (0, 1):
        folder = write_tiny_encoder(tmp_path / str(seed), seed)
        graph = conversion.exported(conversion.TokenStates(pretrained.locate(str(folder))).trace())
        options = {"location": "model.onnx_data", "size_threshold": 0}
        onnx.save(graph, folder / "model.onnx", save_as_external_data=True, **options)
        (folder / "model.safetensors").unlink()
        embedders.append(Embedder(str(folder), max_tokens=32))
    first, second = embedders
    assert first.source.weights.read_bytes() == second.source.weights.read_bytes()
    assert first.identity != second.identity
    assert not np.allclose(first.encoder.embed(TEXTS), second.encoder.embed(TEXTS), atol=0.1)
