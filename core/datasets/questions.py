"""What an import asks where a guess could be wrong in silence."""

from typing import Literal, NamedTuple


class Sample(NamedTuple):
    """An image, and what an answer would make of it, such as its label."""

    path: str
    caption: str


class Candidate(NamedTuple):
    """One possible answer. `about` says what it would give, such as "3 classes: BCC, MEL, NV"."""

    value: str
    about: str
    samples: list[Sample]


class Question(NamedTuple):
    """A choice that only the user can make. Its `role` is the field of `Columns` that takes the answer."""

    role: Literal["id", "label", "group", "split"]
    text: str
    candidates: list[Candidate]

    @property
    def message(self) -> str:
        """The question with the option that answers it, for the command line and Python."""
        return f"{self.text} Choose one (--{self.role}-column)."
