"""cityseg taxonomy"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.segment import Segments
from rich.text import Text
from rich.tree import Tree

from cityseg_cli.commands.console import complain, err, out, say
from cityseg_cli.errors import CitysegError

if TYPE_CHECKING:
    from cityseg_cli.vocabulary.editing.operations import TaxonomyEditor

taxonomy = typer.Typer(no_args_is_help=True, help="Show, edit and check the tree of classes.")

_OWN = Path("taxonomy.yaml")
File = Annotated[
    Path | None, typer.Argument(help="A taxonomy file.", show_default=f"./{_OWN}, or else the bundled taxonomy")
]
FileOption = Annotated[Path | None, typer.Option("--taxonomy", help="Another way to give FILE.")]
Name = Annotated[str, typer.Argument(help="A class, by its name or a synonym.")]
Parent = Annotated[str | None, typer.Option(help="The class to put it under.")]
Base = Annotated[bool, typer.Option("--base", help="Put it at the top of the tree, with no parent.")]
Datasets = Annotated[
    list[str] | None,
    typer.Option("--dataset", help="A label scheme, by name or file. May be repeated.", show_default="all bundled"),
]


def _given(file: Path | None, option: Path | None) -> Path | None:
    if file and option and file != option:
        raise CitysegError(f"Two taxonomy files were given, {file} and {option}. Put a name with spaces in quotes.")
    return file or option


def _to_read(file: Path | None, option: Path | None) -> Path:
    from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY

    return _given(file, option) or (_OWN if _OWN.exists() else DEFAULT_TAXONOMY)


def _editor(file: Path | None, option: Path | None) -> "TaxonomyEditor":
    from cityseg_cli.vocabulary.editing.operations import TaxonomyEditor

    # `add tennis court` would otherwise add "tennis" to a new file called "court".
    if file and not file.suffix and not file.exists():
        raise CitysegError(f"{file}: no such taxonomy. Put a name with spaces in quotes, or end a new file in .yaml.")
    return TaxonomyEditor(_given(file, option) or _OWN)


def _parent(editor: "TaxonomyEditor", parent: str | None, base: bool) -> str | None:
    if base == (parent is not None):
        raise CitysegError("Say where the class belongs: give either --parent CLASS, or --base for the top level.")
    return None if parent is None else editor.find(parent)


def _where(parent: str | None) -> str:
    return "at the top" if parent is None else f"under '{parent}'"


def _warn(text: str) -> None:
    err.print(f"Warning: {text}", style="yellow", soft_wrap=True)


def _save(editor: "TaxonomyEditor", done: str, datasets: list[str] | None, new_name: str | None = None) -> None:
    from cityseg_cli.vocabulary.editing.references import read_schemes, side_effects

    notes = side_effects(editor.original, editor.taxonomy, editor.renamed, read_schemes(datasets or ()))
    editor.save()
    if editor.is_new:
        say(f"Started {editor.path} as a copy of the bundled taxonomy. Use it with --taxonomy {editor.path}.")
    say(f"{editor.path}: {done}.")
    if new_name and len(named := editor.taxonomy.named(new_name)) > 1:
        _warn(f"As a label, '{new_name}' covers all of: {', '.join(editor.taxonomy.nodes[i].name for i in named)}.")
    for note in notes:
        _warn(note)


@taxonomy.command()
def show(file: File = None, option: FileOption = None, datasets: Datasets = None) -> None:
    """Print the tree of classes, with their synonyms and the datasets that supply them.

    Example: cityseg taxonomy show
    """
    from cityseg_cli.vocabulary.editing.references import read_schemes, schemes_by_class
    from cityseg_cli.vocabulary.groups import groups
    from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy

    path = _to_read(file, option)
    tree = read_taxonomy(path)
    supplied = schemes_by_class(tree, read_schemes(datasets or ()))
    root, branches = Tree("", hide_root=True), list[Tree]()
    for node in tree.nodes:
        synonyms, schemes = ", ".join(node.synonyms), " ".join(supplied[node.name])
        line = Text.assemble(
            (node.name, "bold"), (synonyms and f"  {synonyms}", "dim"), (schemes and f"  [{schemes}]", "cyan")
        )
        branches.append((root if node.parent is None else branches[node.parent]).add(line))
    # In a pipe each class keeps to one line, for grep.
    options = out.options if out.is_terminal else out.options.update_width(10_000)
    out.print(Segments(out.render(root, options)), crop=False)
    say(f"Groups of classes: {', '.join(name for name, group in groups().items() if group.leaves(tree).any())}.")
    say(f"{path}: {len(tree.nodes)} classes. In brackets: the datasets that have a code for just that class.")


@taxonomy.command()
def add(
    name: Annotated[str, typer.Argument(help="The new class: NAME, or PARENT/NAME.")],
    file: File = None,
    parent: Parent = None,
    base: Base = False,
    synonyms: Annotated[list[str] | None, typer.Option(help='Other words for it: "one,another".')] = None,
    option: FileOption = None,
    datasets: Datasets = None,
) -> None:
    """Add a class.

    Example: cityseg taxonomy add "tennis court" --parent "sports field"
    """
    editor = _editor(file, option)
    if "/" in name and parent is None and not base:
        parent, name = name.split("/")[-2:]
    name, parent = name.strip(), _parent(editor, parent, base)
    words = [word.strip() for word in ",".join(synonyms or ()).split(",")]
    editor.add(name, parent, list(dict.fromkeys(filter(None, words))))
    _save(editor, f"added '{name}' {_where(parent)}", datasets, name)


@taxonomy.command()
def move(
    name: Name,
    file: File = None,
    parent: Parent = None,
    base: Base = False,
    option: FileOption = None,
    datasets: Datasets = None,
) -> None:
    """Move a class, with all that is under it, to another parent.

    Example: cityseg taxonomy move grass --parent vegetation
    """
    editor = _editor(file, option)
    name, parent = editor.find(name), _parent(editor, parent, base)
    editor.move(name, parent)
    _save(editor, f"'{name}' is now {_where(parent)}", datasets)


@taxonomy.command()
def rename(
    name: Name,
    new: Annotated[str, typer.Argument(help="Its new name.")],
    file: File = None,
    option: FileOption = None,
    datasets: Datasets = None,
) -> None:
    """Rename a class. The old name stays as a synonym, so label schemes and prepared data still find it.

    Example: cityseg taxonomy rename truck lorry
    """
    editor = _editor(file, option)
    name, new = editor.find(name), new.strip()
    editor.rename(name, new)
    _save(editor, f"renamed '{name}' to '{new}', which still answers to '{name}'", datasets, new)


@taxonomy.command()
def remove(
    name: Name,
    file: File = None,
    children: Annotated[
        Literal["keep", "remove"] | None, typer.Option(help="Keep its children one level up, or remove them too.")
    ] = None,
    option: FileOption = None,
    datasets: Datasets = None,
) -> None:
    """Remove a class, and name the label schemes that still point at it.

    Example: cityseg taxonomy remove barrier --children keep
    """
    editor = _editor(file, option)
    name = editor.find(name)
    editor.remove(name, children)
    below = len(editor.original.nodes) - len(editor.taxonomy.nodes) - 1
    _save(editor, f"removed '{name}'" + (f" and {below} under it" if below else ""), datasets)


@taxonomy.command()
def check(
    file: File = None,
    option: FileOption = None,
    datasets: Annotated[
        list[str] | None, typer.Option("--dataset", help="A label scheme that must fit it. May be repeated.")
    ] = None,
) -> None:
    """Report every fault of a taxonomy and of label schemes, with its file and line.

    Example: cityseg taxonomy check taxonomy.yaml --dataset my-codes.yaml
    """
    from cityseg_cli.vocabulary.editing.references import broken_schemes, find_faults

    path = _to_read(file, option)
    tree, faults = find_faults(path, datasets or ())
    for fault in faults:
        complain(CitysegError(fault))
    if faults:
        raise typer.Exit(1)
    say(f"{path}: {len(tree.nodes)} classes, no faults.")
    if not datasets and (schemes := broken_schemes(tree)):
        _warn(f"These bundled schemes point at missing classes: {', '.join(schemes)}. --dataset NAME lists the lines.")
