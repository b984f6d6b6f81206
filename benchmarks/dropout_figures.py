"""The figures of Wager et al. (2014), from `experiment=dropout_paper` and `model=naive_bayes`.

Usage: dropout_figures.py 1b|2a|2b|3a|3b|risk [--repeats N] [--topic-mean M] [model.KEY=VALUE ...]

Every δ is optimized alike: to convergence or, with model.method=sampled, for equally many epochs.
"""

import argparse
import itertools
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from common import corpus, markdown, mcnemar, save
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from scipy import stats

import framework
from altitude_corpora import poisson

NAIVE_BAYES = 1.0
Curves = dict[float, dict[float, list[float]]]  # dropout rate → size → each repeat's error


def fit(rate: float, documents: list[Any], settings: Sequence[str] = ()) -> Any:
    """On exactly these documents: the few given for validation decide nothing here."""
    words = ["experiment=dropout_paper", f"model.dropout_rate={rate}"]
    words += ["model.tolerance=1e-5", "+trainer.limit_val_batches=0", *settings]
    words = ["model=naive_bayes", "model.recalibrate=true"] if rate == NAIVE_BAYES else words
    return framework.fit([*words, "model.calibrate=false"], documents, documents[:4])


def rule(model: Any, words: list[str]) -> tuple[np.ndarray, float]:
    """The model's weights for `words`, and its intercept."""
    intercept, *scores = model.scores(["", *words])[:, 0]
    return np.array(scores) - intercept, intercept


def name(rate: float) -> str:
    return {0: "logistic regression", NAIVE_BAYES: "naive Bayes"}.get(rate, f"δ = {rate}")


def axes_of(x_label: str, y_label: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.25)
    return figure, axes


def draw_curves(axes: Any, curves: Curves, logarithmic: bool) -> None:
    """Mean error in percent, with a band of one standard error."""
    for rate, errors in curves.items():
        means = 100 * np.array([np.mean(each) for each in errors.values()])
        spread = 100 * np.array(
            [stats.sem(each) if len(each) > 1 else 0 for each in errors.values()]
        )
        (line,) = axes.plot(list(errors), means, marker="o", markersize=3, label=name(rate))
        axes.fill_between(
            list(errors), means - spread, means + spread, color=line.get_color(), alpha=0.15
        )
    if logarithmic:
        axes.set(xscale="log", yscale="log", xticks=list(errors))
        axes.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    axes.legend(fontsize=8)
    rows = [
        [name(r), *(f"{100 * np.mean(e):.2f}" for e in by.values())] for r, by in curves.items()
    ]
    markdown(["error, %", *map(str, errors)], rows)


def print_mcnemar(right: dict[float, list[bool]]) -> None:
    pairs = itertools.combinations(right, 2)
    markdown(
        ["first", "second", "p"],
        [[name(a), name(b), f"{mcnemar(right[a], right[b]):.2g}"] for a, b in pairs],
    )


def figure_1b(_: argparse.Namespace) -> Figure:
    figure, axes = axes_of("score", "density")
    scores, keep = np.linspace(-2, 6, 801), 0.5
    for label, score in (
        ("whole", stats.norm(2.5, 1)),
        ("thinned, δ = 0.5", stats.norm(2.5 * keep, keep**0.5)),
    ):
        (line,) = axes.plot(scores, score.pdf(scores), label=f"{label}: error {score.cdf(0):.2%}")
        axes.fill_between(
            scores, score.pdf(scores), where=scores <= 0, color=line.get_color(), alpha=0.4
        )
    axes.axvline(0, color="black", linewidth=0.8)
    axes.legend()
    return figure


def figure_2a(arguments: argparse.Namespace) -> Figure:
    """The paper gives no intensities; these have one expected length, as Proposition 4 asks."""
    topics, shares = np.array([[200, 300], [262, 238], [340, 160]]), [0.5, 0.005, 0.495]
    figure, axes = axes_of("count of the first word", "count of the second word")
    grid = np.stack(np.meshgrid(np.arange(430), np.arange(380)), axis=-1)
    for repeat in range(arguments.repeats):
        rng = np.random.default_rng(repeat)
        topic = rng.choice(3, 6000, p=shares)
        counts = rng.poisson(topics[topic])
        documents = [
            framework.Document("a " * a + "b " * b, str(int(t > 0)))
            for (a, b), t in zip(counts, topic, strict=True)
        ]
        for rate, color in ((0, "black"), (0.75, "tab:green")):
            weights, intercept = rule(fit(rate, documents), ["a", "b"])
            axes.contour(grid @ weights + intercept, [0], colors=color, linewidths=0.8)
            axes.plot([], color=color, label=None if repeat else name(rate))
    for points, size in ((counts, 6), (rng.binomial(counts, 0.25), 1)):
        axes.scatter(
            *points.T,
            s=size,
            c=np.array(["tab:blue", "darkred", "tab:red"])[topic],
            alpha=0.4,
            linewidths=0,
        )
    joint = np.log(shares) + grid @ np.log(topics).T
    axes.contour(
        np.logaddexp(joint[..., 1], joint[..., 2]) - joint[..., 0],
        [0],
        colors="gray",
        linewidths=3,
        alpha=0.6,
    )
    axes.plot([], color="gray", linewidth=3, label="Bayes boundary, whole or thinned")
    axes.legend(fontsize=8, loc="upper left")
    return figure


def synthetic(
    rates: list[float], sizes: list[int], repeats: int, topic_mean: float
) -> tuple[Curves, dict[float, list[bool]]]:
    """Errors on 100,000 new documents, and which of those the last fit of each rate got right."""
    rng = np.random.default_rng(12345)
    labels = rng.integers(2, size=100_000)
    test = rng.poisson(
        poisson.intensities(labels, rng.exponential(topic_mean, len(labels)), 1000)
    ).astype("f")
    words = [f"w{number}" for number in range(1, poisson.WORDS + 1)]
    curves: Curves = defaultdict(lambda: defaultdict(list))
    right = {}
    for size, repeat in itertools.product(sizes, range(repeats)):
        documents = poisson.documents(size, 1000, topic_mean, np.random.default_rng([size, repeat]))
        for rate in rates:
            weights, intercept = rule(fit(rate, documents), words)
            right[rate] = ((test @ weights.astype("f") + intercept > 0) == labels).tolist()
            curves[rate][size].append(1 - np.mean(right[rate]))
    return curves, right


def figure_2b(arguments: argparse.Namespace) -> Figure:
    rates = [0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, NAIVE_BAYES]
    curves, right = synthetic(
        rates, [50, 100, 200, 500, 1000, 2000], arguments.repeats, arguments.topic_mean
    )
    figure, axes = axes_of("training documents", "test error, %")
    draw_curves(axes, curves, logarithmic=True)
    print_mcnemar({rate: right[rate] for rate in (0, 0.5, 0.95, NAIVE_BAYES)})
    return figure


def figure_risk(arguments: argparse.Namespace) -> Figure:
    """Excess risk is measured from the same rule trained on 20,000 documents."""
    rates, sizes = [0, 0.25, 0.5, 0.75], [50, 100, 200, 400, 800, 1600]
    curves, _ = synthetic(rates, sizes, arguments.repeats, arguments.topic_mean)
    limits, _ = synthetic(rates, [20_000], 1, arguments.topic_mean)
    excess = {
        r: {n: [e - limits[r][20_000][0] for e in curves[r][n]] for n in sizes} for r in rates
    }
    figure, axes = axes_of("training documents", "excess risk, % (dotted: Corollary 3's rate)")
    draw_curves(axes, excess, logarithmic=True)
    axes.set_ylim(axes.get_ylim())
    rows = []
    for rate, line in zip(rates, list(axes.lines), strict=True):
        means, exponent = line.get_ydata(), -0.5 / (1 - rate)
        axes.plot(
            sizes, means[0] * (np.array(sizes) / sizes[0]) ** exponent, ":", color=line.get_color()
        )
        rows.append(
            [name(rate), f"{np.polyfit(np.log(sizes), np.log(means), 1)[0]:.2f}", f"{exponent:.2f}"]
        )
    markdown(["", "measured exponent of n", "Corollary 3"], rows)
    return figure


def sentiment(corpus_name: str, fractions: list[float], arguments: argparse.Namespace) -> Figure:
    splits, repeats = corpus(corpus_name), arguments.repeats
    texts, gold = zip(*splits.test, strict=True)
    curves: Curves = defaultdict(lambda: defaultdict(list))
    right = {}
    for fraction in arguments.fractions or fractions:
        for repeat in range(repeats if fraction < 1 else 1):  # on all the data, fits don't vary
            documents = random.Random(repeat).sample(
                splits.train, round(fraction * len(splits.train))
            )
            for rate in (0, 0.2, 0.5, 0.8, NAIVE_BAYES):
                model = fit(rate, documents, arguments.settings)
                right[rate] = (np.array(model.predict(texts)) == gold).tolist()
                curves[rate][fraction].append(1 - np.mean(right[rate]))
    figure, axes = axes_of("fraction of the training data", "test error, %")
    draw_curves(axes, curves, logarithmic=False)
    print_mcnemar(right)
    return figure


FIGURES = {
    "1b": figure_1b,
    "2a": figure_2a,
    "2b": figure_2b,
    "3a": lambda arguments: sentiment("polarity", [0.05, 0.1, 0.2, 0.4, 0.7, 1], arguments),
    "3b": lambda arguments: sentiment("imdb", [0.03, 0.1, 0.25, 0.5, 1], arguments),
    "risk": figure_risk,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=FIGURES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--topic-mean", type=float, default=1 / 3)
    parser.add_argument("--fractions", type=float, nargs="+", help="of the data, for 3a and 3b")
    parser.add_argument("settings", nargs="*", help="for 3a and 3b, such as model.l2=1")
    options = parser.parse_intermixed_args()
    save(FIGURES[options.figure](options), f"dropout-{options.figure}")
