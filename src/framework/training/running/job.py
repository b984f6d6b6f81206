"""One job: take a folder, train through the pipeline, save, score and report."""

import math
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.core import atomic, console, interruption
from framework.core.errors import UserError
from framework.core.results import Evaluation
from framework.reports.run import headline, write_report
from framework.storage import saved
from framework.storage.run_folder import RunFolder
from framework.training import loading
from framework.training.cache import Cache
from framework.training.config.building import build
from framework.training.config.jobs import Request
from framework.training.pipeline import Pipeline, Plan
from framework.training.running import claiming, distributed, records

if TYPE_CHECKING:
    from framework.training.lightning.processes import Processes
    from framework.training.lightning.stages import Stages

SWEEP_CACHE = ".cache"


@dataclass
class Job:
    """A training into a folder.

    Attributes:
        request: What the user asked for.
        sweep: The folder of the sweep that it belongs to.
        identity: A name that no other job of any sweep has, and that a requeued job keeps.
    """

    request: Request
    sweep: Path | None = None
    identity: str | None = None

    def run(self) -> RunFolder:
        settings = self.request.settings
        loading.refuse_other_task(settings, self.request.choices)
        if settings.output_dir and not (settings.resume or distributed.is_worker()):
            claiming.refuse_to_overwrite(settings.output_dir, settings.overwrite)
        pipeline = Pipeline(self.request)

        from framework.training.lightning.processes import Processes

        if not pipeline.hardware.distributed:
            return self._train(pipeline, Processes())
        if self.sweep:
            raise UserError(distributed.NOT_IN_A_SWEEP)
        if distributed.is_worker():
            processes = Processes.join(pipeline.hardware)
            console.set_rank(processes.rank)
            return self._train(pipeline, processes)
        folder = self._folder()
        distributed.launch(self.request, folder, pipeline.hardware)
        return folder

    def _train(self, pipeline: Pipeline, processes: "Processes") -> RunFolder:
        from framework.training.lightning.checkpoints import CheckpointFolder

        settings, resuming = self.request.settings, bool(self.request.settings.resume)
        with console.transcript() as said, ExitStack() as held:
            splits = loading.load_splits(settings, str(self.sweep or "") or None)
            plan = pipeline.plan(splits, copies_together=self._keeps_copies_together())
            loading.describe(settings, plan.data, splits.test)
            overlaps = loading.overlaps(plan.data, splits.test)
            for warning in overlaps.values():
                console.say(warning)

            claimed = self._claim(held, plan) if processes.rank == 0 else None
            first: tuple[RunFolder, dict[str, Any]] = processes.gather(claimed)[0]
            folder, config = first
            run = pipeline.stages(
                plan,
                processes=processes,
                checkpoints=CheckpointFolder(folder.checkpoints, resuming),
                cache=Cache(self.sweep / SWEEP_CACHE if self.sweep else None),
            )
            evaluations: dict[str, Evaluation] = {}
            try:
                with run.active(), interruption.handling_signals(interruption.interrupt):
                    if processes.rank > 0:
                        pipeline.train(plan, run)
                        return folder.final
                    self._open_loggers(run, folder, config)
                    evaluations = self._save_and_score(pipeline, plan, run, folder, splits.test)
                    for split, warning in overlaps.items():
                        evaluations[split].notes.append(warning)
                    self._publish(pipeline, run, folder, evaluations)
                    run.tracker.finish(succeeded=True)
            except interruption.Interrupted:
                resume = console.command("altitude", "train", f"resume={folder.final.path}")
                console.say(f"\nInterrupted. To go on from the last checkpoint:\n  {resume}")
                raise
            finally:
                run.tracker.finish(succeeded=False)
                if processes.rank == 0:
                    atomic.write_text(folder.path / "train.log", "\n".join([*said, ""]))
            folder.replace_final()
        self._print(pipeline, folder.final, evaluations)
        return folder.final

    def _folder(self) -> RunFolder:
        settings, choices = self.request.settings, self.request.choices
        name = f"{choices.get('model')}_{choices.get('data')}".replace("/", "-")
        return RunFolder(settings.resume or settings.output_dir or claiming.new_folder(name))

    def _keeps_copies_together(self) -> bool:
        """A run that began in format 1 goes on with the split that it had."""
        resume = self.request.settings.resume
        return not resume or RunFolder(resume).latest().record().get("copies_together", False)

    def _claim(self, held: ExitStack, plan: Plan) -> tuple[RunFolder, dict[str, Any]]:
        """Lock the folder until `held` closes. Returns where to work, and the recorded config."""
        settings, final = self.request.settings, self._folder()
        held.enter_context(claiming.locked(final.path))
        if not settings.resume:  # again, since another training may have finished meanwhile
            claiming.refuse_to_overwrite(final.path, settings.overwrite)
        start = {
            "sweep": self.sweep.absolute().name if self.sweep else None,
            "identity": self.identity,
            "copies_together": self._keeps_copies_together(),
        }
        folder = claiming.working_folder(final, bool(settings.resume))
        return folder, records.begin(folder, self.request, plan.data, start, bool(settings.resume))

    def _open_loggers(self, run: "Stages", folder: RunFolder, config: dict[str, Any]) -> None:
        given = self.request.settings.logger or {}
        several = {f"logger.{name}": each for name, each in given.items() if each is not None}
        for key, logger in ({"logger": given} if "_target_" in given else several).items():
            if not isinstance(logger, dict):
                raise UserError(f"There is no setting {key}: no logger is chosen that has it.")
            try:
                run.tracker.loggers.append(build(key, logger, save_dir=folder.path))
            except UserError:
                raise
            except Exception as error:
                console.say(f"The logger failed, so training goes on without it: {error}")
        run.tracker.curves = folder.path / "curves.jsonl"
        run.tracker.start(config)

    def _save_and_score(
        self,
        pipeline: Pipeline,
        plan: Plan,
        run: "Stages",
        folder: RunFolder,
        test: list[Any] | None,
    ) -> dict[str, Evaluation]:
        limits = self.request.settings.input_limits()
        model, val = pipeline.train(plan, run, detailed=True)
        if not all(map(math.isfinite, val.scores.values())):
            raise UserError("The trained model's answers aren't finite, so it wasn't saved.")
        for note in plan.learner.validation_notes():
            console.say(note)
        saved.save(model, folder.model)
        reloaded = saved.load(folder.model, limits=limits)
        if not test:
            return {"val": val}
        tested = pipeline.task.evaluate(reloaded, test, detailed=False)
        for note in tested.notes:
            console.say(f"Test: {note}")
        return {"val": val, "test": tested}

    def _publish(
        self,
        pipeline: Pipeline,
        run: "Stages",
        folder: RunFolder,
        evaluations: dict[str, Evaluation],
    ) -> None:
        metrics = {f"{s}/{k}": v for s, each in evaluations.items() for k, v in each.scores.items()}
        splits = {split: asdict(evaluation) for split, evaluation in evaluations.items()}
        analysis = {"baseline": pipeline.task.baseline, "splits": splits}
        atomic.write_json(folder.path / "analysis.json", analysis)
        atomic.write_json(folder.path / "metrics.json", metrics)
        reports = self.request.settings.report
        if reports:
            write_report(folder)
        run.tracker.results(metrics, evaluations["val"].tables if reports else [], folder.model)

    def _print(
        self, pipeline: Pipeline, folder: RunFolder, evaluations: dict[str, Evaluation]
    ) -> None:
        scores = console.render(headline(evaluations, pipeline.task.baseline))
        lines = ["", scores, "", f"Model:  {folder.model}"]
        if self.request.settings.report:
            lines.append(f"Report: {folder.path / 'report.html'}")
        predict = console.command("altitude", "predict", folder.model)
        lines.append(f"Next:   {console.command('echo', pipeline.task.sample)} | {predict}")
        print("\n".join(lines), flush=True)
