import pytest

import framework
from framework.core import discovery
from framework.training.config import jobs
from framework.training.config.building import build
from support import QUIET

OPTIONS = [(group, option) for group, options in discovery.options().items() for option in options]


@pytest.fixture
def add_plugin(install, tmp_path):
    def plugin(name, option, code):
        (tmp_path / name / "conf" / "model").mkdir(parents=True)
        (tmp_path / name / "__init__.py").write_text(code)
        (tmp_path / name / "conf" / "model" / f"{option}.yaml").write_text(
            f"_target_: {name}.Mine\ntask: classification\n"
        )
        install(tmp_path, name, f"[altitude.plugins]\n{name} = {name}\n")

    return plugin


def test_a_broken_plugin_fails_only_the_runs_that_choose_it(add_plugin, cli):
    add_plugin("wobbly", "wobbly", "import a_library_that_is_gone")
    assert framework.train([*QUIET, "model=lookup", "data=chat_sample"]).model.exists()
    with pytest.raises(
        framework.UserError, match=r"wobbly can't be imported.*a_library_that_is_gone"
    ):
        framework.train(["model=wobbly"])
    listing = cli("plugins")
    assert "wobbly 1.0 (wobbly): broken (ModuleNotFoundError" in listing
    assert "(altitude-text): ok\n  model: lookup" in listing


def test_two_options_of_one_name_are_reported(add_plugin, cli):
    add_plugin("zeta", "dropout", "Mine = None")
    with pytest.raises(framework.UserError, match="provided by dropout and zeta"):
        framework.train(["model=dropout"])
    assert "Clash: model=dropout" in cli("plugins")


def test_the_public_options_exist():
    assert {("model", "ranker"), ("data", "file"), ("trainer", "ddp"), ("logger", "none")} <= set(
        OPTIONS
    )


@pytest.mark.parametrize(("group", "option"), OPTIONS)
def test_every_config_composes(group, option):
    settings = jobs.composed([f"{group}={option}"]).settings
    assert isinstance(build("model", settings.model), framework.Learner)


def test_every_public_name_imports():
    assert all(getattr(framework, name) for name in framework.__all__)
