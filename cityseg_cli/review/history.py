"""The examples of a review: kept in their file at every change, with undo and redo."""

from collections.abc import Callable
from pathlib import Path

from cityseg_cli.datasets.examples import Example, read_examples, write_examples
from cityseg_cli.datasets.features import is_rewritable
from cityseg_cli.errors import CitysegError

Examples = tuple[Example, ...]
Check = Callable[[Examples], object]  # raises if the examples cannot be taught


class History:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".csv":
            raise CitysegError(
                f"{path}: review saves its examples as CSV. Name a .csv file. To start from other examples, give "
                "them to `cityseg teach`, and its result to --model."
            )
        self.path, self.past, self.future = path, list[Examples](), list[Examples]()
        self.examples = self._read()

    def refresh(self, check: Check) -> None:
        """Take in what another program has saved meanwhile, as a step that can be undone."""
        if self.path.exists() and (found := self._read()) != self.examples:
            check(found)
            self.past.append(self.examples)
            self.examples, self.future = found, []

    def change(self, examples: Examples, check: Check) -> None:
        if examples != self.examples:
            self.past.append(self._replace(examples, check))
            self.future.clear()

    def undo(self, check: Check) -> None:
        self._step(self.past, self.future, check)

    def redo(self, check: Check) -> None:
        self._step(self.future, self.past, check)

    def _step(self, source: list[Examples], target: list[Examples], check: Check) -> None:
        if source:
            target.append(self._replace(source[-1], check))
            source.pop()

    def _replace(self, examples: Examples, check: Check) -> Examples:
        """Returns the earlier ones. Nothing changes if the new ones are refused or cannot be saved."""
        check(examples)
        write_examples(self.path, examples)
        earlier, self.examples = self.examples, examples
        return earlier

    def _read(self) -> Examples:
        if not (self.path.exists() and self.path.stat().st_size):
            return ()
        examples = tuple(read_examples(self.path))
        if not is_rewritable(self.path):
            raise CitysegError(
                f"{self.path}: it holds more than rows of x, y, z, label and WKT, which saving a click would lose. "
                "Copy those columns to a file of their own, and name that with --examples."
            )
        return examples
