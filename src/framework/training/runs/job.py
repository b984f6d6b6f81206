"""One job: check, load, fit, save, reload, score, report."""

import math
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from framework.core import atomic
from framework.core import console
from framework.core import interruption
from framework.reports import folder as runs
from framework.models import saved
from framework import tasks
from framework.core.contracts import Learner, Predictor, Splits, TrainingData
from framework.core.errors import UserError
from framework.core.results import Evaluation, Table
from framework.reports.run import headline, write_report
from framework.reports.folder import RunFolder
from framework.training.runs import distributed
from framework.training import loading
from framework.training.runs import starting
from framework.training.config.settings import Settings, build
from framework.training.splitting import training_data
from framework.training.lightning.tracking import Tracker

SWEEP_CACHE = ".cache"


@dataclass
class Job:
    settings: Settings
    choices: dict[str, Any]  # the option chosen in each config group
    overrides: list[str]  # those that would start this job again
    sweep: Path | None = None

    def run(self) -> RunFolder:
        settings = self.settings
        loading.refuse_other_task(settings, self.choices)
        if settings.output_dir and not settings.resume and console.is_main_process():
            starting.refuse_to_overwrite(settings.output_dir, settings.overwrite)
        if settings.preprocess:
            saved.load(settings.preprocess)
        learner: Learner[Any] = build("model", settings.model)

        from framework.training.lightning.hardware import trainer_options  # by now Lightning is needed

        hardware = trainer_options(settings.trainer)
        if settings.distributed:
            distributed.refuse_unworkable(learner, self.choices["model"], self.sweep is not None)
            if not distributed.is_worker():
                folder = self._folder()
                distributed.launch(self.overrides, folder, settings)
                return folder
        with console.transcript() as said:
            splits = loading.load_splits(settings, str(self.sweep or "") or None)
            task = tasks.named(settings.task)
            task.check(splits.train, learner, settings.input_limits())
            data = training_data(splits, task.stratum, settings.split, settings.seed)
            loading.describe(settings, data, splits.test)
            folder = self._folder()
            tracker = self._open(folder, data) if console.is_main_process() else Tracker()
            succeeded = False
            try:
                with interruption.handling_signals(interruption.interrupt):
                    self._train(learner, hardware, splits, data, folder, tracker)
                succeeded = True
            except interruption.Interrupted:
                resume = console.command("altitude", "train", f"resume={folder.path}")
                console.say(f"\nInterrupted. To go on from the last checkpoint:\n  {resume}")
                raise
            finally:
                tracker.finish(succeeded)
                if console.is_main_process():
                    atomic.write_text(folder.path / "train.log", "\n".join([*said, ""]))
        return folder

    def _folder(self) -> RunFolder:
        name = f"{self.choices['model']}_{self.choices['data']}".replace("/", "-")
        return RunFolder(self.settings.output_dir or runs.new_folder(name))

    def _open(self, folder: RunFolder, data: TrainingData[Any]) -> Tracker:
        """Record how the run starts, and open its logger."""
        settings = self.settings
        config = settings.model_dump(mode="json") | {"output_dir": str(folder.path)}
        sweep = self.sweep.absolute().name if self.sweep else None
        start = {"overrides": self.overrides, "choices": self.choices, "sweep": sweep}
        starting.begin(folder, config, start, data, resuming=bool(settings.resume))
        logger = None
        try:
            if settings.logger:
                logger = build("logger", settings.logger, save_dir=folder.path)
        except UserError:
            raise
        except Exception as error:
            console.say(f"The logger failed, so training goes on without it: {error}")
        tracker = Tracker(folder.path / "curves.jsonl", logger)
        tracker.start(config)
        return tracker

    def _train(
        self,
        learner: Learner[Any],
        hardware: dict[str, Any],
        splits: Splits[Any],
        data: TrainingData[Any],
        folder: RunFolder,
        tracker: Tracker,
    ) -> None:
        from framework.training.lightning.stages import Stages

        settings, task = self.settings, tasks.named(self.settings.task)
        shared = self.sweep / SWEEP_CACHE if self.sweep else None
        run = Stages(
            settings.seed, hardware, tracker, folder.checkpoints, shared, bool(settings.resume)
        )
        learned = preprocessed(data, settings)
        with run.active():
            predictor = learner.fit(learned, run)
            if console.is_main_process():
                with tempfile.TemporaryDirectory(dir=folder.path, prefix=".partial-") as scratch:
                    reloaded = self._save(predictor, Path(scratch, "model"), {})
                    val = task.evaluate(reloaded, data.val, detailed=True)
                    val.tables += reloaded.analyze(data.val)
                if not all(map(math.isfinite, val.scores.values())):
                    raise UserError(
                        "The trained model's answers aren't finite, so it wasn't saved."
                    )
            if wants_refit(settings, splits) and (refitted := learner.refit(learned, run)):
                predictor = refitted
                console.say(
                    "Refitted on training and validation data; val/ scores are from before."
                )
        if console.is_main_process():
            reloaded = self._save(predictor, folder.model, val.scores)
            evaluations = {"val": val}
            if splits.test:
                evaluations["test"] = task.evaluate(reloaded, splits.test, detailed=False)
            self._publish(folder, evaluations, run.tables, tracker)

    def _save(self, predictor: Predictor, path: Path, scores: dict[str, float]) -> Any:
        """Returns the reloaded copy, from which all reported scores come."""
        settings = self.settings
        described = {key: value for key, value in settings.model.items() if key != "_target_"}
        if settings.preprocess:
            vars(predictor)["preprocess"] = saved.load(settings.preprocess)
        saved.save(predictor, path, settings=described, scores=scores)
        return saved.load(path, limits=settings.input_limits())

    def _publish(
        self,
        folder: RunFolder,
        evaluations: dict[str, Evaluation],
        shown: list[Table],
        tracker: Tracker,
    ) -> None:
        task = tasks.named(self.settings.task)
        metrics = {f"{s}/{k}": v for s, each in evaluations.items() for k, v in each.scores.items()}
        evaluations["val"].tables += shown
        analysis = {
            "baseline": task.baseline,
            "splits": {s: asdict(e) for s, e in evaluations.items()},
        }
        atomic.write_json(folder.path / "analysis.json", analysis)
        atomic.write_json(folder.path / "metrics.json", metrics)
        tracker.scores(metrics)
        (folder.path / "report.html").unlink(missing_ok=True)
        lines = [
            "",
            console.render(headline(evaluations, task.baseline)),
            "",
            f"Model:  {folder.model}",
        ]
        if self.settings.report:
            lines.append(f"Report: {write_report(folder)}")
            tracker.tables(evaluations["val"].tables)
        predict = console.command("altitude", "predict", folder.model)
        lines.append(f"Next:   {console.command('echo', task.sample)} | {predict}")
        print("\n".join(lines), flush=True)


def preprocessed(data: TrainingData[Any], settings: Settings) -> TrainingData[Any]:
    if not settings.preprocess:
        return data
    normalizer = saved.load(settings.preprocess, limits=settings.input_limits())
    texts = normalizer.predict([example.text for example in data.examples])
    examples = [e._replace(text=text) for e, text in zip(data.examples, texts, strict=True)]
    return TrainingData(examples, data.held_out)


def wants_refit(settings: Settings, splits: Splits[Any]) -> bool:
    """By default, only to take back what was held out of a whole training split."""
    if settings.refit != "auto":
        return settings.refit
    return not splits.val and settings.split.fold is None and settings.split.train_fraction == 1
