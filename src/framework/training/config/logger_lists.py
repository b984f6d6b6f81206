"""Several loggers at once: `logger=[csv,wandb]`.

Hydra would merge the options into one dict, in which the last `_target_` wins. So the list becomes
one option, `csv+wandb`, that puts each under its own name: `logger.csv` and `logger.wandb`.
"""

from dataclasses import replace

from hydra.core.config_store import ConfigStore

from framework.training.config import composing, grammar
from framework.training.config.arguments import Arguments

_JOINT = "+"


def separate(arguments: Arguments) -> None:
    """Rewrite `arguments`, if they or the configs that they choose list several loggers."""
    given = arguments.value("logger") or ""
    if not ("[" in given or arguments.sources or "experiment" in arguments.overrides):
        return
    if len(swept := grammar.items(given)) > 1:
        jobs = [replace(arguments, overrides=dict(arguments.overrides)) for _ in swept]
        for job, value in zip(jobs, swept, strict=True):
            job.set("logger", value)
            separate(job)
        arguments.set("logger", ",".join(str(job.value("logger")) for job in jobs))
        return
    names = [name for name in composing.chosen("logger", arguments) if name != "none"]
    if len(names) < 2:
        return
    option = _JOINT.join(names)
    defaults = [{f"/logger@{name}": name} for name in names]
    ConfigStore.instance().store(option, {"defaults": [*defaults, "_self_"]}, group="logger")
    arguments.set("logger", option)

    # `logger.mode=online` goes to the loggers that have a `mode`.
    for config in composing.outlines(arguments)[:1]:
        for key in [key for key in arguments.overrides if key.startswith("logger.")]:
            setting = key.removeprefix("logger.")
            owners = [name for name in names if setting in config["logger"][name]]
            word = arguments.overrides.pop(key) if owners else ""
            for owner in owners:
                moved = f"logger.{owner}.{setting}"
                arguments.overrides[moved] = word.replace(key, moved, 1)


def as_typed(word: str) -> str:
    """An override as a user would type it, if `separate` has rewritten it."""
    key, _, option = word.partition("=")
    is_joined = key == "logger" and _JOINT in option
    return f"logger=[{grammar.unquoted(option).replace(_JOINT, ',')}]" if is_joined else word
