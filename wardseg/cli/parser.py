"""The list of commands. Only the one that is run is imported, with what it needs."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from .. import __version__

# A command's module has `add_NAME(parser)` and `run_NAME(args)`.
COMMANDS = {
    "build": (
        "commands",
        "Cluster the pixels of an image, or of several, into one saved hierarchy.",
    ),
    "slice": ("slices", "Paint the image in N colours, or write its labels or masks."),
    "palette": ("commands", "List N colours with their shares of the image."),
    "areas": ("slices", "Count the pixels of each class in each image."),
    "apply": ("slices", "Label new images with the classes of a hierarchy."),
    "view": ("commands", "Explore every N in a window."),
    "info": ("commands", "Describe a saved hierarchy."),
    "compare": (
        "compare",
        "Set slices beside k-means and other methods: errors, times and pictures.",
    ),
    "detect": ("objects", "Find objects by their colour, and measure them."),
    "train": ("objects", "Fit a colour model to marked regions of images, for `detect --model`."),
    "improve": (
        "objects",
        "Lower the error of a segmentation by SI, at the same number of classes.",
    ),
}


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The arguments, with the command's function as ``run``."""
    description = "Cluster every pixel of an image once, then take any number of colours."
    parser = Parser(prog="wardseg", description=description)
    parser.add_argument("--version", action="version", version=f"wardseg {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = subparsers.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:
            module = import_module(f".{module_name}", __package__)
            command.set_defaults(run=getattr(module, f"run_{name}"))
            command.add_argument("--json", action="store_true", help="print the result as JSON")
            getattr(module, f"add_{name}")(command)
    return parser.parse_args(argv)
