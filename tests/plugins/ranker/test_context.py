"""The masked-word model, and the steps for raw text, on a BERT with random weights."""

import string

import numpy as np
import pytest

import framework
from altitude_embedding import MaskedWordModel
from altitude_ranker import raw_text
from altitude_ranker.features.context import Batch
from framework import Sentence
from support import FILLER, SAVED

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLER, "would", "wood"]
WORDS += [f"##{letter}" for letter in string.ascii_lowercase]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(WORDS), num_hidden_layers=2, initializer_range=0.2, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertForMaskedLM(config).save_pretrained(folder)
    BertTokenizer({word: i for i, word in enumerate(WORDS)}).save_pretrained(folder)
    (folder / "LICENSE").write_text("Anyone may use this toy.")
    return folder


@pytest.mark.slow
def test_a_gaps_probabilities_are_those_of_torch(bert):
    import torch
    from transformers import BertForMaskedLM

    ids = [WORDS.index(word) for word in ("[CLS]", "it", "[MASK]", "so", "very", "[SEP]")]
    with torch.no_grad():
        logits = BertForMaskedLM.from_pretrained(bert).eval()(torch.tensor([ids])).logits
    expected = logits[0, 2].log_softmax(0)[[WORDS.index(word) for word in FILLER]]

    gaps = [("my", "", ["is"]), ("it", "so very", [*FILLER, "woods"])]
    _, (*found, in_pieces) = MaskedWordModel.pretrained(str(bert)).log_probabilities(gaps)
    np.testing.assert_allclose(found, expected, atol=0.15)
    assert expected.std() > 0.5
    assert in_pieces is None


@pytest.mark.slow
def test_any_ranker_takes_a_context_model_and_is_saved_with_it(bert, tmp_path):
    sentences = [Sentence(["we", "wd", "so"], ["we", w, "so"]) for w in ["would", "wood"] * 40]
    words = ["model=ranker", "model.language=none", "model.generated=0", "model.folds=3"]
    model = framework.fit([*words, f"model.context={bert}"], sentences, sentences[:1])
    framework.save(model, tmp_path / "model")
    loaded = framework.load(tmp_path / "model", threshold=0)

    ((with_context,),) = loaded.edits(["we wd so"])
    loaded.context = None
    ((without,),) = loaded.edits(["we wd so"])
    assert without.confidence == pytest.approx(0.5, abs=0.05)
    assert with_context.confidence > without.confidence + 0.03
    notices = (tmp_path / "model").rglob("NOTICES.txt")
    assert any("Anyone may use this toy." in file.read_text("utf-8") for file in notices)


def test_the_uses_of_a_token_in_one_text_are_treated_alike():
    resources = framework.load(SAVED / "ranker" / "model").featurizer.resources
    batch = Batch([["u", "u", "u"], ["u"]], resources)
    kept = {1: 0.02, 2: 0.6, 3: 0.6, 5: 0.6}
    likely = {at: {("u", 1): p, ("you", 1): 1 - p} for at, p in kept.items()}
    raw_text.harmonize(batch, likely)
    odds = (49 * (2 / 3) ** 2) ** (1 / 3)
    expected = [odds / (1 + odds)] * 3 + [0.4]
    assert [likely[at]["you", 1] for at in kept] == pytest.approx(expected)


def test_slang_with_a_slash_is_spelled_out_if_no_label_says_otherwise():
    resources = framework.load(SAVED / "ranker" / "model").featurizer.resources
    resources.word_list.slang["w/"] = ["with"]
    batch, likely = Batch([["tea", "w/", "milk", "and/or", "W/"]], resources), {}
    raw_text.spell_out_slashed(batch, likely)
    assert raw_text.best_spellings(likely) == {2: "with"}
