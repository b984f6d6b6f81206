"""One job: take a folder, train through the pipeline, save, score and report."""

import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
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
from framework.training.cache import Cache
from framework.training.config.building import build
from framework.training.config.jobs import Request
from framework.training.lightning.checkpoints import CheckpointFolder
from framework.training.lightning.learners import check_saveable
from framework.training.lightning.processes import Processes
from framework.training.lightning.stages import Stages
from framework.training.pipeline import Pipeline
from framework.training.planning import Plan
from framework.training.running import claiming, distributed
from framework.training.running.records import Record

_LOGGER_FILES = ("hparams.yaml", "metrics.csv")  # which Lightning's loggers replace unasked


@dataclass
class Place:
    """A job's place in a sweep.

    Attributes:
        sweep: The sweep's folder.
        scratch: A folder for what its jobs share while it runs.
        varied: The job's overrides that other jobs don't have.
    """

    sweep: Path
    scratch: Path
    varied: list[str]


@dataclass
class Job:
    """A training into a folder.

    Attributes:
        request: What the user asked for.
        place: Where it stands in a sweep, if it is part of one.
    """

    request: Request
    place: Place | None = None

    def run(self) -> RunFolder:
        settings = self.request.settings
        loading.refuse_other_task(settings, self.request.choices)
        if settings.output_dir and not (settings.resume or distributed.is_worker()):
            claiming.check(RunFolder(settings.output_dir), settings)
        pipeline = Pipeline(self.request)
        check_saveable(settings.model)
        if not pipeline.hardware.distributed:
            return self._train(pipeline, Processes())
        if self.place:
            raise UserError(distributed.NOT_IN_A_SWEEP)
        if distributed.is_worker():
            processes = Processes.join(pipeline.hardware)
            console.set_rank(processes.rank)
            return self._train(pipeline, processes)
        folder = self._folder()
        distributed.launch(self.request, folder, pipeline.hardware)
        return folder

    def _train(self, pipeline: Pipeline, processes: Processes) -> RunFolder:
        settings = self.request.settings
        with console.transcript() as said, ExitStack() as held:
            splits = loading.load_splits(settings, str(self.place.sweep) if self.place else None)
            split_version = self._earlier_record().get("split_version", splitting.NEAR_COPIES)
            plan = pipeline.plan(splits, split_version=split_version)
            pipeline.describe(plan, splits.test)
            overlaps = loading.overlaps(plan.data, splits.test)
            for warning in overlaps.values():
                console.say(warning)

            record = Record(self.request, splits, plan.data, split_version=split_version)
            if place := self.place:
                record.entries |= {"sweep": place.sweep.name, "varied": place.varied}
            claimed = self._claim(held, record) if processes.rank == 0 else None
            folder: RunFolder = processes.gather(claimed)[0]
            run = pipeline.stages(
                plan,
                processes=processes,
                checkpoints=CheckpointFolder(folder, bool(settings.resume)),
                cache=Cache(self.place.scratch if self.place else None),
            )
            with run.active(), interruption.handling_signals(interruption.interrupt):
                if processes.rank > 0:
                    pipeline.train(plan, run)
                    return folder.final
                with self._recording(run, folder, record, said):
                    evaluations = self._save_and_score(
                        pipeline, plan, run, folder, record, splits.test
                    )
                    for split, warning in overlaps.items():
                        evaluations[split].notes.append(warning)
                    self._publish(pipeline, run, folder, evaluations)
            folder.replace_final()
        self._print(pipeline, folder.final, evaluations)
        return folder.final

    def _folder(self) -> RunFolder:
        settings, choices = self.request.settings, self.request.choices
        name = f"{choices.get('model')}_{choices.get('data')}".replace("/", "-")
        return RunFolder(settings.resume or settings.output_dir or claiming.new_folder(name))

    def _earlier_record(self) -> dict[str, Any]:
        """That of the run which this one resumes or repeats, if any."""
        settings = self.request.settings
        if settings.resume:
            return RunFolder(settings.resume).latest().record()
        return RunFolder(settings.rerun).record() if settings.rerun else {}

    def _claim(self, held: ExitStack, record: Record) -> RunFolder:
        """Lock the folder until `held` closes, and write the `record`. Returns where to work."""
        settings, final = self.request.settings, self._folder()
        held.enter_context(claiming.locked(final.path))
        claiming.check(final, settings)  # again, since another training may have finished meanwhile
        if settings.resume:
            record.continue_from(final.latest())
        elif settings.rerun:
            console.say(record.comparison(RunFolder(settings.rerun)))
        folder = claiming.working_folder(final, bool(settings.resume))
        folder.claim(*claiming.RECORDS)
        record.write(folder)
        return folder

    @contextmanager
    def _recording(
        self, run: Stages, folder: RunFolder, record: Record, said: list[str]
    ) -> Iterator[None]:
        """Keep the loggers open meanwhile, and leave the folder in order however the block ends."""
        with folder.recording():
            try:
                run.tracker.loggers += _loggers(self.request.settings.logger or {}, folder)
                run.tracker.curves = folder.path / "curves.jsonl"
                run.tracker.configure(record.for_loggers())
                yield
                run.tracker.finish(succeeded=True)
            except interruption.Interrupted:
                resume = console.command("altitude", "train", f"resume={folder.final.path}")
                console.say(f"\nInterrupted. To go on from the last checkpoint:\n  {resume}")
                raise
            finally:
                run.tracker.finish(succeeded=False)
                atomic.write_text(folder.path / "train.log", "\n".join([*said, ""]))

    def _save_and_score(
        self,
        pipeline: Pipeline,
        plan: Plan,
        run: Stages,
        folder: RunFolder,
        record: Record,
        test: list[Any] | None,
    ) -> dict[str, Evaluation]:
        settings = self.request.settings
        model, val = pipeline.train(plan, run, detailed=True)
        if not all(map(math.isfinite, val.scores.values())):
            raise UserError("The trained model's answers aren't finite, so it wasn't saved.")
        for note in plan.learner.validation_notes():
            console.say(note)
        training, data = model.saved_metadata["training"], plan.data
        sizes = {"val": len(data.train), "test": training["examples"]}
        record.complete(run.recorded, learned_from=sizes | {"unlabelled": len(data.unlabelled)})
        record.write(folder)
        for line in record.other_choices(RunFolder(settings.rerun)) if settings.rerun else ():
            console.say(line)
        run.tracker.configure(record.for_loggers())
        training |= record.public()
        saved.save(model, folder.model)
        reloaded = saved.load(folder.model, limits=settings.input_limits())
        evaluations = {"val": val}
        if test:
            evaluations["test"] = pipeline.task.evaluate(run.placed(reloaded), test, detailed=False)
        if not settings.report_full_text:
            labels = getattr(model, "labels", ())
            evaluations = {split: each.masked(labels) for split, each in evaluations.items()}
        for note in evaluations["test"].notes if test else ():
            console.say(f"Test: {note}")
        return evaluations

    def _publish(
        self,
        pipeline: Pipeline,
        run: Stages,
        folder: RunFolder,
        evaluations: dict[str, Evaluation],
    ) -> None:
        settings = self.request.settings
        metrics = {f"{s}/{k}": v for s, each in evaluations.items() for k, v in each.scores.items()}
        analysis = {
            "baseline": pipeline.task.baseline,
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

    def _print(
        self, pipeline: Pipeline, folder: RunFolder, evaluations: dict[str, Evaluation]
    ) -> None:
        scores = summary(evaluations, pipeline.task.baseline)
        lines = ["", scores, "", f"Model:  {folder.model}"]
        if self.request.settings.report:
            lines.append(f"Report: {folder.path / 'report.html'}")
        predict = console.command("altitude", "predict", folder.model)
        lines.append(f"Next:   {console.command('echo', pipeline.task.sample)} | {predict}")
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
