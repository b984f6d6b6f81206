"""A sweep of twelve dropout rates on IMDB, against twelve separate runs."""

import tempfile

from common import ALTITUDE, markdown, run

RATES = [f"{0.08 * step:.2f}" for step in range(12)]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        train = [*ALTITUDE, "train", "data=imdb", "test=false"]
        sweep = run(
            [
                *train,
                "-m",
                f"model.dropout_rate={','.join(RATES)}",
                f"hydra.sweep.dir={scratch}/sweep",
            ]
        )
        alone = [
            run([*train, f"model.dropout_rate={r}", f"output_dir={scratch}/{r}"]) for r in RATES
        ]
    total = sum(process.seconds for process in alone)
    markdown(
        ["one sweep, s", "twelve runs, s", "ratio"],
        [[f"{sweep.seconds:.0f}", f"{total:.0f}", f"{total / sweep.seconds:.1f}"]],
    )
