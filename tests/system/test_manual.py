"""The manual points only at what exists."""

import re
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def test_each_promise_of_the_security_page_names_a_test_that_exists():
    page = (TOP / "docs/security.md").read_text()
    promises = re.findall(r"\| `(test_\w+\.py)` \| `(\w+)` \|", page)
    assert promises
    assert [name for file, name in promises
            if f"def test_{name}(" not in (TOP / "tests/system" / file).read_text()] == []


def test_each_link_between_the_pages_leads_to_a_file():
    links = [page.parent / target for page in [TOP / "README.md", *TOP.glob("docs/*.md")]
             for target in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []
