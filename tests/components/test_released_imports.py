"""What the last release told people to import must keep working."""

import re

import pytest

import moorage_components
from support.released import released_code


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    released_code(folder)
    return folder


def test_every_import_in_its_docs_and_examples_works(release):
    files = [release / "README.md", *release.glob("docs/*.md"), *release.glob("examples/*/*.py")]
    shown = {line for file in files for line in re.findall(r"^(?:from|import) moorage.*", file.read_text(), re.M)}
    assert {"from moorage_stacks.program import run", "from moorage.kinds.base import Kind"} <= shown
    for line in shown:
        exec(line, {})


def test_every_name_that_it_exported_is_still_exported(release):
    listed = (release / "components/moorage_components/__init__.py").read_text().partition("__all__")[2]
    exported = set(re.findall(r'"(\w+)"', listed))
    documented = set(re.findall(r"^\| `(\w+)` \|", (release / "docs/components.md").read_text(), re.M))
    assert "GrafanaFolder" in documented
    assert "GrafanaArgs" in exported
    assert {name for name in exported | documented if not hasattr(moorage_components, name)} == set()
