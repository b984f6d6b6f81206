"""Every public name and flag of release 0.1.0 still exists, and takes the calls that it took."""

import inspect
import json
import pkgutil
import re

import pytest

import framework
from support import SAVED

INTERFACE = json.loads((SAVED / "interface.json").read_bytes())


def parameters(signature):
    """The parameters in a text such as "(a, b=..., *, c)"."""
    return list(inspect.signature(eval(f"lambda {signature[1:-1]}: None")).parameters.values())


def arguments(given, by_position):
    """Positional and keyword arguments for the `given` parameters. Each value is its name."""
    names = [p.name for p in given if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    positional = [p.name for p in given if by_position and p.kind is p.POSITIONAL_OR_KEYWORD]
    return positional, {name: name for name in names if name not in positional}


@pytest.mark.parametrize("name", INTERFACE["names"])
def test_a_public_name_takes_the_calls_that_it_took(name):
    thing, signature = pkgutil.resolve_name(name), INTERFACE["names"][name]
    if signature is None:  # an attribute, which only has to exist
        return
    released, today = parameters(signature), inspect.signature(thing)
    required = [p for p in released if p.default is p.empty]
    for given in (required, released):
        for by_position in (True, False):
            positional, keywords = arguments(given, by_position)
            bound = today.bind(*positional, **keywords).arguments
            assert {key: bound.get(key) for key in positional} == {key: key for key in positional}
    if any(p.kind is p.VAR_KEYWORD for p in released):
        assert any(p.kind is p.VAR_KEYWORD for p in today.parameters.values())


@pytest.mark.parametrize(
    ("base", "methods"),
    [("Classifier", {"classify"}), ("Normalizer", {"propose"}), ("Learner", {"fit"})],
)
def test_a_plugin_has_no_more_to_implement(base, methods):
    assert getattr(framework, base).__abstractmethods__ <= methods


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_a_command_has_the_flags_that_it_had(command, cli, capfd):
    with pytest.raises(SystemExit, match=r"^0$"):
        cli(command, "--help")
    shown = re.findall(r"[\w-]+", capfd.readouterr().out)
    assert set(INTERFACE["flags"][command]) - set(shown) == set()
