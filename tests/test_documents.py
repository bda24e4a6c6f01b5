"""The limits of YAML files."""

import pytest

from cityseg_cli.documents import MAX_BYTES, MAX_DEPTH, Settings, compose, read_document
from cityseg_cli.errors import CitysegError

MULTIPLYING = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(20))


@pytest.mark.parametrize(
    ("text", "reason"),
    [("#" * (MAX_BYTES + 1), "1 MB at most"), ("[" * 100_000, "past 64 levels"), (MULTIPLYING, "100,000 values")],
    ids=["long", "deep", "aliases"],
)
def test_a_document_past_a_limit_is_refused(tmp_path, text, reason):
    (path := tmp_path / "d.yaml").write_text(text)
    with pytest.raises(CitysegError, match=f"d.yaml: .*{reason}"):
        read_document(path, Settings)
    with pytest.raises(CitysegError, match=reason):
        compose(text.encode(), path)


def test_the_deepest_nesting_is_read(tmp_path):
    assert compose(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH, tmp_path).id == "sequence"
