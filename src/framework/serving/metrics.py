"""The server's figures in Prometheus's format. They hold labels and numbers, and no text."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from framework.core.predictor import Predictor
from framework.serving.batching import Record

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# Monitoring a text takes a third as long as a small model does, so heavy traffic is sampled: after
# a burst of this size, only so many texts a second are monitored.
BURST_TEXTS = 10_000
TEXTS_A_SECOND = 200
BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    """Counts what `model` answers, and reports the drift that its `monitor` finds, if it has one.

    Attributes:
        durations: The histogram of the seconds that answered requests took.
    """

    def __init__(self, model: Predictor, monitor: Any) -> None:
        self._monitor = monitor
        self._monitored_until = 0.0  # the time by which the texts so far are paid for
        self._registry = registry = CollectorRegistry()
        named: dict[str, Any] = {"namespace": "altitude", "registry": registry}
        Info("model", "The model that is served.", **named).info(
            {"id": model.saved_metadata.get("id") or "", "task": model.task}
        )
        self._texts = Counter("texts", "Texts that the model has read.", **named)
        self._withheld = Counter("withheld", "Texts whose answer was withheld.", **named)
        self.durations = Histogram(
            "predict_seconds", "Answered requests to /predict.", buckets=BUCKET_SECONDS, **named
        )
        if monitor:
            registry.register(self)

    def count(self, texts: list[str], records: list[Record]) -> None:
        """Take note of the `records` that the model gave for `texts`."""
        self._texts.inc(len(texts))
        if withheld := sum("abstained" in record for record in records):
            self._withheld.inc(withheld)
        now = time.monotonic()
        if self._monitor and self._monitored_until < now + BURST_TEXTS / TEXTS_A_SECOND:
            self._monitored_until = max(self._monitored_until, now) + len(texts) / TEXTS_A_SECOND
            self._monitor.update(texts, records)

    def render(self) -> bytes:
        """All figures, as Prometheus scrapes them."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """The figures of `altitude drift`, on the latest texts. The registry calls this."""
        drift = self._monitor.report()
        yield _gauge("texts", "The latest texts, on which drift is measured.", drift.texts)
        yield _gauge("detected", "1 if they differ from the training data.", drift.drifted)
        for field, meaning in (
            ("expected", "A signal's value on data like the training data."),
            ("observed", "A signal's value on the latest texts."),
            ("drifted", "1 if a signal differs by more than chance."),
        ):
            values = {name: getattr(signal, field) for name, signal in drift.signals.items()}
            yield _gauges(f"signal_{field}", meaning, "signal", values)
        for side, field in enumerate(("expected", "observed")):
            shares = {label: both[side] for label, both in drift.classes.items()}
            yield _gauges(f"class_{field}", f"A class's {field} share.", "label", shares)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"altitude_drift_{name}", meaning, float(value))


def _gauges(name: str, meaning: str, key: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"altitude_drift_{name}", meaning, labels=[key])
    for label, value in values.items():
        family.add_metric([label], float(value))
    return family
