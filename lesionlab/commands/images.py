"""`features` and `segment`: commands on image files, without a workspace."""

from argparse import Namespace
from pathlib import Path

from lesionlab.api import images
from lesionlab.commands import Output
from lesionlab.commands.output import per_file


def _value_lines(answer: dict) -> str:
    named_values = zip(answer["names"], answer["values"])
    return "\n".join(f"{answer['file']}\t{name}\t{value:.10g}" for name, value in named_values)


def features(args: Namespace) -> Output:
    """`features`."""
    found = images.described(args.images, args.descriptor, args.color_space, args.lesion, progress=True)
    answers = [answer | {"names": found.names} for answer in found.answers]
    if args.json:
        return per_file(answers, lambda answer: "")  # writing thousands of lines for nobody would take a while
    return per_file(answers, _value_lines)


def _mask_line(answer: dict) -> str:
    if answer["doubt"]:
        return f"{answer['mask']} (doubtful: {answer['doubt'].lower()})"
    return answer["mask"]


def segment(args: Namespace) -> Output:
    """`segment`."""
    return per_file(images.segmented(args.images, Path(args.out), args.method, progress=True), _mask_line)
