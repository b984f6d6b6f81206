"""Finding a pretrained encoder: the defaults, on the Hugging Face Hub, or in a folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from framework import UserError

# The first is better at tone and at a sentence's form. The second is better at close topics, and
# twice as fast.
ENGLISH = ("intfloat/e5-small-v2", "sentence-transformers/all-MiniLM-L6-v2")
MULTILINGUAL = ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",)

# In order of preference. Only from torch's weights can an inner layer be read, or a GPU used.
WEIGHTS = ("model.safetensors", "pytorch_model.bin", "onnx/model.onnx", "model.onnx")
SMALL_FILES = ("config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt")

SAMPLE_TEXTS = 300
COMMON_WORDS = 10_000
# Everyday English has a share of 0.7 to 0.9, and other languages one of 0.2 or less. Between them
# lie technical English and mixed languages.
SURELY_ENGLISH = 0.6
PERHAPS_ENGLISH = 0.3


def candidates_for(texts: Sequence[str]) -> Sequence[str]:
    """The default encoders that suit the language of `texts`. Training tries each."""
    share = english_share(texts)
    if share >= SURELY_ENGLISH:
        return ENGLISH
    return ENGLISH + MULTILINGUAL if share >= PERHAPS_ENGLISH else MULTILINGUAL


def english_share(texts: Sequence[str]) -> float:
    """The share of the letters in a sample of `texts` that belong to common English words."""
    from wordfreq import top_n_list

    common = set(top_n_list("en", COMMON_WORDS, wordlist="small"))
    sample = " ".join(text[:1000] for text in texts[:: max(1, len(texts) // SAMPLE_TEXTS)])
    prose = re.sub(r"(?:https?://|[@#])\S+", " ", sample.lower())
    words = re.findall(r"[^\W\d_]+", prose)
    return sum(len(word) for word in words if word in common) / max(sum(map(len, words)), 1)


def locate(name: str) -> Path:
    """The weights file of an encoder. A model that was downloaded before needs no network.

    Args:
        name: A folder, or else a model's name on the Hugging Face Hub.
    """
    from huggingface_hub.errors import HFValidationError

    folder = Path(name).expanduser()
    if folder.is_dir():
        if weights := _weights_in(folder):
            return weights
        raise UserError(
            f"The encoder's folder {name} needs config.json, the tokenizer's files, and one of "
            f"{', '.join(WEIGHTS)}."
        )
    try:
        return _from_hub(name)
    except HFValidationError as error:
        raise UserError(f"The encoder {name} is neither a folder nor a name on the Hub.") from error
    except Exception as error:  # the client passes on its HTTP library's own errors too
        local = name.rpartition("/")[2]
        raise UserError(
            f"The encoder {name} isn't a folder, and couldn't be downloaded: "
            f"{str(error).strip().partition(chr(10))[0]}\n"
            "Check the name. Without a network, download config.json, tokenizer.json, "
            f"tokenizer_config.json and model.safetensors from https://huggingface.co/{name} on "
            f"another machine, put them in a folder {local} here, and add model.encoder={local} "
            f"(teacher.encoder={local} under experiment=distilled)."
        ) from error


def folder_of(weights: Path) -> Path:
    """The folder with the config and tokenizer that go with the file `weights`."""
    return weights.parent if (weights.parent / "config.json").is_file() else weights.parents[1]


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download

    for offline in (True, False):
        for file in WEIGHTS:
            wanted = [*SMALL_FILES, file]
            try:
                folder = snapshot_download(name, allow_patterns=wanted, local_files_only=offline)
            except FileNotFoundError:
                if not offline:
                    raise
            else:
                if weights := _weights_in(Path(folder)):
                    return weights
    raise FileNotFoundError(f"it lacks a config, a tokenizer, or any of {', '.join(WEIGHTS)}.")


def _weights_in(folder: Path) -> Path | None:
    has_tokenizer = (folder / "tokenizer.json").is_file() or any(folder.glob("vocab.*"))
    if not (has_tokenizer and (folder / "config.json").is_file()):
        return None
    return next((folder / file for file in WEIGHTS if (folder / file).is_file()), None)
