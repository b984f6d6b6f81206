"""One declaration gives an option's keyword, flag and request field."""

from dataclasses import dataclass

import numpy as np
import pytest

import framework
from framework.core.extras import packages_of


@dataclass(eq=False)
class Tempered(framework.Classifier):
    class Options(framework.ClassifierOptions):
        shout: bool = False

    options_model = Options
    adjustable = ("temperature",)

    temperature: float = 1.0

    def classify(self, texts):
        return np.full((len(texts), 2), 0.5)


def test_a_plugins_options_are_typed_and_stay_with_the_copy():
    model = Tempered(labels=["a", "b"])
    copy = model.with_options(shout=True, temperature=np.float32(2), threshold=0.6)
    assert (copy.prediction_options.shout, copy.temperature, copy.predict(["x"])) == (True, 2, [""])
    assert (model.prediction_options.shout, model.temperature) == (False, 1)
    for name in ("shout", "temperature"):
        with pytest.raises(framework.UserError, match=f"{name} should be .*, not 'hot'"):
            model.with_options(**{name: "hot"})


def test_a_request_cannot_name_a_file():
    assert framework.NormalizerOptions.request_fields().keys() == {"threshold", "protect_structure"}


def test_an_install_hint_names_the_packages_of_nested_extras():
    names = [package.partition(">")[0] for package in packages_of("embedding")]
    assert {"onnxruntime", "transformers"} <= set(names)
    assert "altitude-text" not in str(framework.missing_extra("embedding", "This"))
    assert "torch" not in names
