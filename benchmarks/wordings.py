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


def report(title: str, wanted: dict[str, str | None]) -> None:
    read = {words: meaning(words) for words in wanted if lexicon.listed(words) is None}
    wrong = [f"{words} ({read[words]})" for words in read if read[words] != wanted[words]]
    print(f"{title}: {len(read) - len(wrong)} of {len(read)} right. Wrong: {', '.join(wrong) or 'none'}")


for batch, wordings in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8")).items():
    for kind, label in (("same", "{}"), ("kinds", "{}/kind")):
        meanings = {meaning(label.format(name)): phrases for name, phrases in wordings[kind].items()}
        report(f"{batch}, {kind}", {words: wanted for wanted, phrases in meanings.items() for words in phrases})
    if "unrelated" in wordings:
        report(f"{batch}, unrelated", dict.fromkeys(wordings["unrelated"]))
