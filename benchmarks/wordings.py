"""How often words that are listed nowhere are read rightly.

python benchmarks/wordings.py
"""

from pathlib import Path

import yaml

from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.labels import resolve_labels
from cityseg_cli.vocabulary.lexicon import Lexicon
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY
from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy

lexicon = Lexicon(taxonomy := read_taxonomy(DEFAULT_TAXONOMY))


def meaning(words: str) -> str | None:
    try:
        return resolve_labels([words], taxonomy, new_things=True)[0].meaning(taxonomy)
    except CitysegError:
        return None


wordings = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
wordings["unrelated"] = {None: wordings["unrelated"]}
for kind, classes in wordings.items():
    wanted = {
        words: name and meaning(f"{name}/some kind" if kind == "kinds" else name)
        for name, phrases in classes.items()
        for words in phrases
        if lexicon.listed(words) is None
    }
    wrong = [f"{words} ({read})" for words in wanted if (read := meaning(words)) != wanted[words]]
    print(f"{kind}: {len(wanted) - len(wrong)} of {len(wanted)} right. Wrong: {', '.join(wrong) or 'none'}")
