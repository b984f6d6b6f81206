"""One job: take a folder, train through the pipeline, save, score and report."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from framework.core import atomic, console, interruption
from framework.core.errors import UserError
from framework.core.results import Evaluation
from framework.formats.writing.tables import write_table
from framework.reports.run import summary, write_report
from framework.storage import saved
from framework.storage.run_folder import RunFolder
from framework.training import loading, splitting
from framework.training.config.building import build
from framework.training.config.jobs import Request
from framework.training.lightning import processes
from framework.training.lightning.checkpoints import CheckpointFolder
from framework.training.lightning.learners import check_saveable
from framework.training.pipeline import Pipeline
from framework.training.planning import Plan
from framework.training.running import claiming, distributed
from framework.training.running.records import Record
from framework.training.running.schedule import Schedule

_LOGGER_FILES = ("hparams.yaml", "metrics.csv")  # which Lightning's loggers replace unasked


class Job:
    """A training into a folder.

    Args:
        request: What the user asked for.
        schedule: That of the sweep that it is part of, if any.
        varied: Its overrides that the sweep's other jobs don't have.
    """

    folder: RunFolder  # where it writes until it has finished
    record: Record

    def __init__(
        self, request: Request, schedule: Schedule | None = None, varied: Sequence[str] = ()
    ) -> None:
        self.request, self.schedule, self.varied = request, schedule, varied
        settings = self.settings = request.settings
        loading.refuse_other_task(settings, request.choices)
        if settings.output_dir and not (settings.resume or distributed.is_worker()):
            claiming.check(RunFolder(settings.output_dir), settings)
        self.pipeline = Pipeline(request)
        check_saveable(settings.model)

    def run(self) -> RunFolder:
        hardware = self.pipeline.run.hardware
        if hardware.distributed:
            if self.schedule:
                raise UserError(distributed.NOT_IN_A_SWEEP)
            if not distributed.is_worker():
                distributed.launch(self.request, folder := self._destination(), hardware)
                return folder
            processes.join(hardware)
            console.set_rank(hardware.rank)
        with console.transcript() as said, ExitStack() as held:
            self._train(said, held)
        return self.folder.final

    def _train(self, said: list[str], held: ExitStack) -> None:
        settings, pipeline, run = self.settings, self.pipeline, self.pipeline.run
        splits = loading.load_splits(settings, str(self.schedule.sweep) if self.schedule else None)
        split_version = self._earlier_record().get("split_version", splitting.NEAR_COPIES)
        plan = pipeline.plan(splits, split_version=split_version)
        pipeline.describe(plan, splits.test)
        overlaps = loading.overlaps(plan.data, splits.test)
        for warning in overlaps.values():
            console.say(warning)

        self.record = Record(self.request, splits, plan.data, split_version)
        if self.schedule:
            self.record.entries |= {"sweep": self.schedule.sweep.name, "varied": self.varied}
            run.cache.folder = self.schedule.scratch
        self.folder = run.gather(None if run.rank else self._claim(held))[0]
        run.checkpoints = CheckpointFolder(self.folder, bool(settings.resume))
        with run.active(), interruption.handling_signals(interruption.interrupt):
            if run.rank:
                pipeline.train(plan)
                return
            with self._recording(said):
                evaluations = self._save_and_score(plan, splits.test)
                for split, warning in overlaps.items():
                    evaluations[split].notes.append(warning)
                self._publish(evaluations)
        self.folder.replace_final()
        self._print(evaluations)

    def _destination(self) -> RunFolder:
        settings, choices = self.settings, self.request.choices
        name = f"{choices.get('model')}_{choices.get('data')}".replace("/", "-")
        return RunFolder(settings.resume or settings.output_dir or claiming.new_folder(name))

    def _earlier_record(self) -> dict[str, Any]:
        """That of the run which this one resumes or repeats, if any."""
        if self.settings.resume:
            return RunFolder(self.settings.resume).latest().record()
        return RunFolder(self.settings.rerun).record() if self.settings.rerun else {}

    def _claim(self, held: ExitStack) -> RunFolder:
        """Lock the folder until `held` closes, and write the record. Returns where to work."""
        settings, final = self.settings, self._destination()
        held.enter_context(claiming.locked(final.path))
        claiming.check(final, settings)  # again, since another training may have finished meanwhile
        if settings.resume:
            self.record.continue_from(final.latest())
        elif settings.rerun:
            console.say(self.record.comparison(RunFolder(settings.rerun)))
        folder = claiming.working_folder(final, bool(settings.resume))
        folder.claim(*claiming.RECORDS)
        self.record.write(folder)
        return folder

    @contextmanager
    def _recording(self, said: list[str]) -> Iterator[None]:
        """Keep the loggers open meanwhile, and leave the folder in order however the block ends."""
        folder, tracker = self.folder, self.pipeline.run.tracker
        with folder.recording():
            try:
                tracker.loggers += _loggers(self.settings.logger or {}, folder)
                tracker.curves = folder.path / "curves.jsonl"
                tracker.configure(self.record.for_loggers())
                yield
                tracker.finish(succeeded=True)
            except interruption.Interrupted:
                resume = console.command("altitude", "train", f"resume={folder.final.path}")
                console.say(f"\nInterrupted. To go on from the last checkpoint:\n  {resume}")
                raise
            finally:
                tracker.finish(succeeded=False)
                atomic.write_text(folder.path / "train.log", "\n".join([*said, ""]))

    def _save_and_score(self, plan: Plan, test: list[Any] | None) -> dict[str, Evaluation]:
        settings, record, run = self.settings, self.record, self.pipeline.run
        model, val = self.pipeline.train(plan, detailed=True)
        if not all(map(math.isfinite, val.scores.values())):
            raise UserError("The trained model's answers aren't finite, so it wasn't saved.")
        for note in plan.learner.validation_notes():
            console.say(note)
        training, data = model.saved_metadata["training"], plan.data
        sizes = {"val": len(data.train), "test": training["examples"]}
        record.complete(run.recorded, learned_from=sizes | {"unlabelled": len(data.unlabelled)})
        record.write(self.folder)
        for line in record.other_choices(RunFolder(settings.rerun)) if settings.rerun else ():
            console.say(line)
        run.tracker.configure(record.for_loggers())
        training |= record.public()
        saved.save(model, self.folder.model)
        reloaded = saved.load(self.folder.model, limits=settings.input_limits())
        evaluations = {"val": val}
        if test:
            task = self.pipeline.task
            evaluations["test"] = task.evaluate(run.placed(reloaded), test, detailed=False)
        if not settings.report_full_text:
            labels = getattr(model, "labels", ())
            evaluations = {split: each.masked(labels) for split, each in evaluations.items()}
        for note in evaluations["test"].notes if test else ():
            console.say(f"Test: {note}")
        return evaluations

    def _publish(self, evaluations: dict[str, Evaluation]) -> None:
        settings, folder, run = self.settings, self.folder, self.pipeline.run
        metrics = {f"{s}/{k}": v for s, each in evaluations.items() for k, v in each.scores.items()}
        analysis = {
            "baseline": self.pipeline.task.baseline,
            "splits": {split: asdict(evaluation) for split, evaluation in evaluations.items()},
            "data": _data_name(self.request),
        }
        for name, (columns, rows) in run.attachments.items():
            folder.claim(unused := _unused_name(folder, name))
            write_table(columns, rows, folder.path / unused)
        folder.claim(*claiming.results(settings))
        atomic.write_json(folder.path / "analysis.json", analysis)
        atomic.write_json(folder.path / "metrics.json", metrics)
        if settings.report:
            write_report(folder)
        tables = evaluations["val"].tables if settings.report else []
        run.tracker.results(metrics, tables, folder.model)

    def _print(self, evaluations: dict[str, Evaluation]) -> None:
        folder, task = self.folder.final, self.pipeline.task
        lines = ["", summary(evaluations, task.baseline), "", f"Model:  {folder.model}"]
        if self.settings.report:
            lines.append(f"Report: {folder.path / 'report.html'}")
        predict = console.command("altitude", "predict", folder.model)
        lines.append(f"Next:   {console.command('echo', task.sample)} | {predict}")
        print("\n".join(lines), flush=True)


def _loggers(given: dict[str, Any], folder: RunFolder) -> Iterator[Any]:
    """The loggers of the group `logger`, whose files are claimed in `folder`."""
    several = {f"logger.{name}": each for name, each in given.items() if each is not None}
    for key, config in ({"logger": given} if "_target_" in given else several).items():
        if not isinstance(config, dict):
            raise UserError(f"There is no setting {key}: no logger is chosen that has it.")
        try:
            logger = build(key, config, save_dir=folder.path)
            logs = Path(getattr(logger, "log_dir", None) or folder.path.parent).absolute()
        except UserError:
            raise
        except Exception as error:
            console.say(f"The logger failed, so training goes on without it: {error}")
            continue
        if logs.is_relative_to(folder.path.absolute()):
            inside = logs.relative_to(folder.path.absolute())
            folder.claim(*((inside / name).as_posix() for name in _LOGGER_FILES))
        yield logger


def _unused_name(folder: RunFolder, name: str) -> str:
    """`name`, numbered if a user's file has it. It wasn't known in time to refuse the clash."""
    stem, dot, suffix = name.partition(".")
    names = itertools.chain([name], (f"{stem}_{n}{dot}{suffix}" for n in itertools.count(1)))
    inventories = (folder.inventory, folder.final.inventory)
    return next(n for n in names if not any(each.is_foreign(n) for each in inventories))


def _data_name(request: Request) -> str:
    """What the report calls the data: its first training file, or else the option chosen."""
    files = request.settings.data.get("train") or request.settings.classes
    first = files[0] if isinstance(files, list) else files
    return Path(first).name if isinstance(first, str | Path) else str(request.choices["data"])
