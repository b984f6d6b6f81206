"""Peak memory of `altitude predict` as its input grows to a million distinct lines.

Usage: streaming.py MODEL [MODEL ...]
"""

import random
import sys
import tempfile
from pathlib import Path

from common import ALTITUDE, markdown, run

from altitude_corpora.chat import chat_sample

if __name__ == "__main__":
    messages, rng, rows = [sentence.text for sentence in chat_sample().train], random.Random(0), []
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.txt"), Path(scratch, "out.txt")
        for lines in (250_000, 1_000_000):
            source.write_text(
                "".join(f"{rng.choice(messages)} #{i}\n" for i in range(lines)), "utf-8"
            )
            for model in sys.argv[1:]:
                process = run([*ALTITUDE, "predict", model, source, "--output", target])
                assert target.read_bytes().count(b"\n") == lines
                rows.append(
                    [model, f"{lines:,}", f"{process.seconds:.0f}", f"{process.megabytes:.0f}"]
                )
    markdown(["model", "lines", "seconds", "peak MB of a process"], sorted(rows))
