"""Reading the YAML files that users edit: configs, taxonomies and label schemes."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from cityseg_cli.errors import CitysegError


class Settings(BaseModel):
    """A part of a document. A key that it does not declare is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


Document = TypeVar("Document", bound=Settings)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def locate(name: str | Path, folder: Path, kind: str) -> Path:
    """A file of the user's, or one of those in `folder` by its bare name."""
    bundled = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if Path(name).is_file():
        return Path(name)
    if str(name).lower() in bundled:
        return bundled[str(name).lower()]
    raise CitysegError(f"{name}: no such {kind}. Give a YAML file, or one of: {', '.join(bundled)}.")


def read_document(path: Path, kind: type[Document]) -> Document:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise CitysegError(f"{path}{line}: {error.problem}. Correct the YAML.") from error
    except yaml.YAMLError as error:
        raise CitysegError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    return validate({} if content is None else content, kind, path)


def validate(content: Any, kind: type[Document], source: Path | str) -> Document:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = error.errors()
        unknown = [fault for fault in faults if fault["type"] == "extra_forbidden"]
        fault = (unknown or faults)[0]
        key = ".".join(map(str, fault["loc"]))
        if unknown:
            raise CitysegError(f"{source}: unknown key '{key}'. Correct its spelling or remove it.") from error
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "model_type":
            cause = "expected lines of 'key: value'"
        raise CitysegError(f"{source}: {key + ': ' if key else ''}{cause}. Correct the file.") from error
