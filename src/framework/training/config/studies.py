"""An Optuna study that is kept in a database: `hydra.sweeper.storage=sqlite:///FILE`."""

from pathlib import Path

from framework.core.console import say
from framework.core.errors import UserError
from framework.training.config import composing, grammar
from framework.training.config.arguments import Arguments


def prepare(arguments: Arguments) -> None:
    """If the sweep of `arguments` stores a study, set it up to be started or resumed."""
    sweeper = composing.sweeper(arguments)
    if not isinstance(sweeper.get("storage"), str) or "study_name" not in sweeper:
        return
    # Optuna would give each launch a study of its own.
    name = sweeper["study_name"] or Path(arguments.value("hydra.sweep.dir") or "").absolute().name
    arguments.set("hydra.sweeper.study_name", grammar.spelled(str(name)))
    if trials := _count_trials(sweeper["storage"], str(name)):
        say(f"Resuming the study {name}, which has {trials} trials.")
        if isinstance(seed := sweeper["sampler"].get("seed"), int):  # or it draws the same again
            arguments.set("hydra.sweeper.sampler.seed", seed + trials)


def _count_trials(url: str, name: str) -> int:
    """This also creates the tables, whose version Optuna 2 fails to commit under SQLAlchemy 2."""
    import optuna
    from sqlalchemy.exc import SQLAlchemyError

    try:
        storage = optuna.storages.RDBStorage(url, {"isolation_level": "AUTOCOMMIT"})
    except (SQLAlchemyError, ImportError) as error:
        problem = str(error).splitlines()[0]
        raise UserError(f"Can't open hydra.sweeper.storage: {problem}") from error
    try:
        return int(storage.get_n_trials(storage.get_study_id_from_name(name)))
    except KeyError:
        return 0
