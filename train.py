"""Train a model: python train.py model=dropout data=polarity. See --help."""

import sys

from framework.commands import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
