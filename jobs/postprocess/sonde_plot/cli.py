"""The command line of sonde-plot."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import h5py
import matplotlib

from .design import design_page
from .fit import fit_page
from .page import STYLE, Page
from .results import Choices, InputError, open_results
from .snapshots import snapshots_page
from .study import study_page

PROGRAM = "sonde-plot"
# A figure carries this in its metadata, by which a later run knows that it may replace it.
SIGNATURE = "drawn by sonde-plot"
SIGNATURE_KEYS = {".png": "Software", ".pdf": "Creator", ".svg": "Creator"}
# The first of these groups that a file has says what it is.
PAGES = {"study": study_page, "fit": fit_page, "snapshots": snapshots_page, "design": design_page}


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=PROGRAM, description="Draws a design, a fit or a study; the file decides the figure."
    )
    parser.add_argument("results", type=Path, help="an output of sonde")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .png, .pdf or .svg")
    parser.add_argument("--field", help="of a fit: a label, or a number from 0; by default 0")
    parser.add_argument("--variable", help="where snapshots have several; by default the first")
    parser.add_argument("--truth", metavar="FILE[:DATASET]",
                        help="the true fields of a fit, in .npy or HDF5, to draw beside it")
    parser.add_argument("--panels", metavar="NAME,...", help="draw only these, in this order")
    parser.add_argument("--title", help="in place of the figure's own")
    parser.add_argument("--force", action="store_true",
                        help=f"replace an output that {PROGRAM} did not draw")
    return parser.parse_args(words)


def check_output(path: Path, force: bool) -> None:
    if path.suffix.lower() not in SIGNATURE_KEYS:
        raise InputError(f"-o {path}: expected a name that ends in {', '.join(SIGNATURE_KEYS)}")
    if not path.parent.is_dir():
        raise InputError(f"-o {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise InputError(f"-o {path}: not a regular file")
    if path.exists() and not force and SIGNATURE.encode() not in path.read_bytes():
        raise InputError(f"-o {path}: {PROGRAM} did not draw this file; --force replaces it")


def make_page(file: h5py.File, choices: Choices) -> Page:
    for group, page in PAGES.items():
        if group in file:
            return page(file, choices)
    raise InputError("holds no design, fit or study")


def render(arguments: argparse.Namespace) -> bytes:
    suffix = arguments.output.suffix.lower()
    with open_results(arguments.results) as file, matplotlib.rc_context(STYLE):
        if "fit" not in file and (arguments.truth or arguments.field):
            raise InputError("--truth and --field are for the output of sonde fit")
        page = make_page(file, Choices(arguments.field, arguments.variable, arguments.truth))
        if arguments.panels:
            page.keep(arguments.panels.split(","))
        if arguments.title is not None:
            page.title = arguments.title.replace("$", r"\$")
        picture = io.BytesIO()
        metadata = {SIGNATURE_KEYS[suffix]: SIGNATURE}
        page.draw().savefig(picture, format=suffix[1:], metadata=metadata)
    return picture.getvalue()


def write_whole(path: Path, content: bytes) -> None:
    staged = path.with_name(f"{path.name}.partial-{os.getpid()}")
    try:
        staged.write_bytes(content)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    try:
        check_output(arguments.output, arguments.force)
        write_whole(arguments.output, render(arguments))
    except (InputError, OSError, KeyError) as error:
        print(f"{PROGRAM}: {arguments.results}: {error}", file=sys.stderr)
        return 2
    return 0
