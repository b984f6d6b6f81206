import pytest

import framework
from framework.core import discovery
from framework.training.config import composing
from framework.training.config.settings import Settings, build
from support import QUIET

OPTIONS = [(group, option) for group, options in discovery.options().items() for option in options]


@pytest.fixture
def install(tmp_path, monkeypatch):
    def plugin(name, option, code):
        package, metadata = tmp_path / name, tmp_path / f"{name}-1.0.dist-info"
        (package / "conf" / "model").mkdir(parents=True)
        (package / "__init__.py").write_text(code)
        (package / "conf" / "model" / f"{option}.yaml").write_text(
            f"_target_: {name}.Mine\ntask: classification\n"
        )
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[altitude.plugins]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return plugin


def test_a_broken_plugin_fails_only_the_runs_that_choose_it(install, cli):
    install("wobbly", "wobbly", "import a_library_that_is_gone")
    assert framework.train([*QUIET, "model=lookup", "data=chat_sample"]).model.exists()
    with pytest.raises(
        framework.UserError, match=r"wobbly can't be imported.*a_library_that_is_gone"
    ):
        framework.train(["model=wobbly"])
    listing = cli("plugins")
    assert "wobbly 1.0 (wobbly): broken (ModuleNotFoundError" in listing
    assert "(altitude-text): ok\n  model: lookup" in listing


def test_two_options_of_one_name_are_reported(install, cli):
    install("zeta", "dropout", "Mine = None")
    with pytest.raises(framework.UserError, match="provided by dropout and zeta"):
        framework.train(["model=dropout"])
    assert "Clash: model=dropout" in cli("plugins")


def test_the_public_options_exist():
    assert {("model", "ranker"), ("data", "file"), ("trainer", "ddp"), ("logger", "none")} <= set(
        OPTIONS
    )


@pytest.mark.parametrize(("group", "option"), OPTIONS)
def test_every_config_composes(group, option):
    settings = Settings.checked(composing.plain(composing.compose([f"{group}={option}"])))
    assert isinstance(build("model", settings.model), framework.Learner)


def test_every_public_name_imports():
    assert all(getattr(framework, name) for name in framework.__all__)
