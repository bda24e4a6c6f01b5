"""cityseg taxonomy"""

from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text
from rich.tree import Tree

from cityseg_cli.commands.console import out

taxonomy = typer.Typer(no_args_is_help=True, help="The classes that a model knows.")


@taxonomy.command()
def show(
    file: Annotated[Path | None, typer.Argument(help="A taxonomy file.", show_default="the bundled model's")] = None,
) -> None:
    """Print the tree of classes, with their synonyms."""
    from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY, Taxonomy

    root, branches = Tree("", hide_root=True), list[Tree]()
    for node in Taxonomy.read(file or DEFAULT_TAXONOMY).nodes:
        line = Text.assemble((node.name, "bold"), (f"  {', '.join(node.synonyms)}", "dim"))
        branches.append((root if node.parent is None else branches[node.parent]).add(line))
    out.print(root)
