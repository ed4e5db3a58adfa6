"""The Python examples in the docs run, page by page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/reference.md",
        "docs/results.md",
        "docs/learning.md",
        "docs/targets.md",
        "docs/reach.md",
    ],
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    assert float(capsys.readouterr().out.split()[0]) < 1e-3
