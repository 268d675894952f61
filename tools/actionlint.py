"""Runs actionlint."""

import os
import sys

from lab import conda

if __name__ == "__main__":
    os.execv(conda.program("actionlint", "1.7.12"), ["actionlint", *sys.argv[1:]])  # noqa: S606
