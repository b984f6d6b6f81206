"""Finding a pretrained model's files: in a folder, in the Hub's cache, or on the Hub."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from framework import UserError

# In order of preference. Only from torch's weights can an inner layer be read, or a GPU used.
# Each name goes with the pattern of the files that belong to it: shards, or external data.
WEIGHTS = {
    "model.safetensors": "model.safetensors",
    "model.safetensors.index.json": "model-*-of-*.safetensors",
    "pytorch_model.bin": "pytorch_model.bin",
    "pytorch_model.bin.index.json": "pytorch_model-*-of-*.bin",
    "onnx/model.onnx": "onnx/model.onnx?data*",
    "model.onnx": "model.onnx?data*",
}
TOKENIZERS = ("tokenizer.json", "vocab.*")
SMALL_FILES = ("config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt")
LICENCE_FILES = ("LICENSE*", "NOTICE*")
MODEL_CARD = "README.md"
# ONNX can't hold a graph of over 2 GB, which is what twice as much in 16 bits quantizes to.
MAX_GIGABYTES = 4


@dataclass
class Pretrained:
    """A pretrained model on this machine.

    Attributes:
        name: Its name on the Hub, or the last part of its folder's path.
        revision: Its commit on the Hub. None for a folder.
        folder: With its config and tokenizer.
        weights: Its weights file, or the index of its shards.
    """

    name: str
    revision: str | None
    folder: Path
    weights: Path

    @property
    def is_onnx(self) -> bool:
        """Whether it comes as an ONNX graph, and not as torch's weights."""
        return self.weights.suffix == ".onnx"

    @cached_property
    def digest(self) -> str:
        """Of its config and its torch weights."""
        digest = hashlib.sha256()
        for path in (self.folder / "config.json", *_shards(self.weights)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def locate(name: str) -> Pretrained:
    """The files of a model. One that was downloaded before needs no network.

    Args:
        name: A folder, or else a model on the Hugging Face Hub: NAME or NAME@REVISION.
    """
    folder = Path(name).expanduser()
    if not folder.is_dir():
        repository, _, revision = name.partition("@")
        folder, weights = _from_hub(repository, revision or None)
        return Pretrained(repository, folder.name, folder, weights)
    if not (found := _weights_in(folder)):
        raise UserError(
            f"The encoder's folder {name} needs config.json, the tokenizer's files, and its "
            "weights: model.safetensors, pytorch_model.bin or model.onnx, or all their shards."
        )
    _check_size(name, sum(path.stat().st_size for path in _shards(found)))
    return Pretrained(folder.resolve().name, None, folder, found)


def _from_hub(name: str, revision: str | None) -> tuple[Path, Path]:
    """The folder and the weights of a model on the Hub."""
    from huggingface_hub import errors

    try:
        return _cached(name, revision) or _downloaded(name, revision)
    except UserError:
        raise
    except errors.HFValidationError as error:
        raise UserError(f"The encoder {name} is neither a folder nor a name on the Hub.") from error
    except errors.GatedRepoError as error:
        raise UserError(
            f"The encoder {name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "and set HF_TOKEN to a token of that account."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise UserError(
            f"The encoder {name} has no revision {revision}. Give a commit, tag or branch of it."
        ) from error
    except Exception as error:  # the client passes on its HTTP library's own errors too
        local, cause = name.rpartition("/")[2], str(error).strip().partition("\n")[0]
        raise UserError(
            f"The encoder {name} isn't a folder, and couldn't be downloaded: {cause}\n"
            "Check the name. Without a network, download config.json, tokenizer.json, "
            f"tokenizer_config.json and model.safetensors from https://huggingface.co/{name} on "
            f"another machine, put them in a folder {local} here, and add model.encoder={local} "
            f"(teacher.encoder={local} under experiment=distilled)."
        ) from error


def _cached(name: str, revision: str | None) -> tuple[Path, Path] | None:
    from huggingface_hub import snapshot_download

    with suppress(FileNotFoundError):
        wanted = list(SMALL_FILES)
        folder = Path(
            snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=True)
        )
        if weights := _weights_in(folder):
            return folder, weights
    return None


def _downloaded(name: str, revision: str | None) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download, model_info

    files = model_info(name, revision=revision, files_metadata=True).siblings or []
    sizes = {file.rfilename: file.size or 0 for file in files}

    def matching(*patterns: str) -> list[str]:
        return [file for file in sizes if any(fnmatch(file, each) for each in patterns)]

    if kind := next((kind for kind in WEIGHTS if kind in sizes), None):
        large = matching(kind, WEIGHTS[kind])
        _check_size(name, sum(sizes[file] for file in large))
        # The weights come last, so that a download that was cut off doesn't look complete.
        for file in [*matching(*SMALL_FILES, *LICENCE_FILES, MODEL_CARD), *large]:
            hf_hub_download(name, file, revision=revision)
        if found := _cached(name, revision):
            return found
    raise UserError(
        f"{name} can't be used as an encoder: it lacks config.json, a tokenizer, or weights in "
        "safetensors, torch's format or ONNX. Give a text encoder of the Transformers library."
    )


def _weights_in(folder: Path) -> Path | None:
    """The weights file of `folder`, if it holds a whole model."""
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in TOKENIZERS)
    if not (has_tokenizer and (folder / "config.json").is_file()):
        return None
    present = (folder / kind for kind in WEIGHTS if (folder / kind).is_file())
    return next((file for file in present if all(map(Path.is_file, _shards(file)))), None)


def _shards(weights: Path) -> list[Path]:
    """The files that an index of shards names, or else `weights` alone."""
    if weights.suffix != ".json":
        return [weights]
    try:
        names = set(json.loads(weights.read_bytes())["weight_map"].values())
    except (ValueError, KeyError) as error:
        raise UserError(f"{weights} is no index of shards. Download it again.") from error
    return [weights.parent / name for name in sorted(names)]


def _check_size(name: str, size: int) -> None:
    if size > MAX_GIGABYTES * 1e9:
        raise UserError(
            f"The encoder {name} has {size / 1e9:.1f} GB of weights, and at most "
            f"{MAX_GIGABYTES} GB can be converted to ONNX. Choose a smaller one."
        )
