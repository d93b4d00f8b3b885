"""Follows docs/adding-a-type.md, which adds a kind to one fleet."""

import re
import sys

import pulumi
import pytest

from moorage.core.problems import errors
from moorage.guard.history import compare_with
from moorage.link.load import load_sources
from moorage.report.offline import review_comparison
from moorage.report.schema import json_schema
from moorage.source.files import DiskFiles, MemoryFiles
from moorage.source.git import data_at
from moorage_stacks import program
from support.fleets import accepted, body, container, fleet_files, judged, refusal, system, variables, with_resource
from support.guides import file_in
from support.mocks import deploy
from support.tools import CHECKOUT

GUIDE = (CHECKOUT / "docs/adding-a-type.md").read_text()
PATH, CODE = file_in(GUIDE)
MAIN = re.search(r"`__main__.py`:\n\n```python\n(.*?)```", GUIDE, re.DOTALL)[1]
FILES = {PATH: CODE, "__main__.py": MAIN}
SHOP = with_resource({"type": "memcached", "memory": "200Mi"})
NEXT_LINE = CODE.count("\n") + 1


def listing(*paths):
    return {"__main__.py": MAIN.replace(f'["{PATH}"]', repr(list(paths)))}


def test_a_kind_is_one_file_and_one_line():
    verdict = accepted(SHOP, files=FILES)
    assert container(body(verdict, "StatefulSet", "shop-store"))["args"] == ["memcached", "-m", "160"]
    assert variables(verdict)["MEMCACHED_ADDR"] == "shop-store.shop-dev.svc:11211"
    assert "Items get 80% of it" in str(json_schema("registry", verdict.sources.kinds))


def test_one_fleets_kind_is_unknown_to_the_next():
    accepted(SHOP, files=FILES)
    assert "unknown type 'memcached'" in refusal(SHOP, files={PATH: CODE})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({PATH: CODE + "oops(\n"}, f"{PATH}:{NEXT_LINE}:1: this kind cannot be loaded (SyntaxError: "),
        ({PATH: CODE + "import absent\n"}, f"{PATH}:{NEXT_LINE}:1: this kind cannot be loaded (ModuleNotFoundError: "),
        ({PATH: CODE + "raise SystemExit\n"}, f"{PATH}:{NEXT_LINE}:1: this kind cannot be loaded (SystemExit"),
        ({PATH: CODE.replace("    args = MemcachedArgs\n", "")}, "has no attribute 'args'"),
        ({PATH: CODE.replace("def build", "def biuld")}, "abstract class MemcachedKind"),
        ({PATH: CODE.replace('name = "memcached"', 'name = "hot"')}, f"{PATH}:1:1: this file makes no Kind called"),
        ({PATH: CODE + "import sizes\n", "sizes.py": ""}, f"{PATH}:{NEXT_LINE}:1: a kind cannot import sizes"),
        ({PATH: CODE + "open('image.txt')\n"}, f"{PATH}:{NEXT_LINE}:1: a kind cannot read files"),
        ({PATH: CODE + "MemcachedKind.data_crds = None\n"}, f"{PATH}:1:1: data_crds is not a tuple"),
        (listing("kind/memcached.py"), "__main__.py:3:1: 'kind/memcached.py' is not a Python file"),
        (listing(PATH, "../other.py"), "__main__.py:3:1: the path leads outside the repository"),
        (listing(PATH, PATH), "__main__.py:3:1: there is already a type called 'memcached'"),
        (listing(PATH, "My_Kind.py") | {"My_Kind.py": CODE}, "'My_Kind' cannot name a type"),
        ({"types/memcached.yaml": "{}"}, "types/memcached.yaml:1:1: there is a type called 'memcached'"),
        *(
            (listing(PATH, f"{name}.py") | {f"{name}.py": CODE.replace("memcached", name)}, f"a type called '{name}'")
            for name in ("cache", "mysql", "component")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_kind_stops_the_run_and_no_entry_is_blamed(files, expected):
    verdict = judged(SHOP, files=FILES | files)
    (problem,) = errors(verdict.problems)
    assert expected in str(problem)
    assert verdict.fatal == [problem]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("run(kinds=KINDS)", "list of quoted paths"),
        ("run(kinds=[KIND])", "list of quoted paths"),
        ("run(", "not valid"),
    ],
)
def test_a_list_that_cannot_be_read_stops_the_run(call, expected):
    (problem,) = judged(system(), files={"__main__.py": f"import os\n{call}\n"}).fatal
    assert (problem.file, problem.line) == ("__main__.py", 2)
    assert expected in problem.message


def test_a_kind_that_raises_holds_only_the_systems_that_use_it():
    verdict = judged(SHOP, system("bank"), files=FILES | {PATH: CODE.replace("// 100", "// 0")})
    line = CODE[: CODE.index("// 100")].count("\n") + 1
    assert (verdict.held, list(verdict.plan)) == ({"shop"}, ["bank"])
    assert f"own kind fails at {PATH}:{line} " in errors(verdict.problems)[0].message


def test_so_does_one_that_builds_what_json_cannot_carry():
    code = CODE + "build = MEMCACHED.build\nMEMCACHED.build = lambda args: [*build(args), Object(ODD)]\n"
    code += "ODD = {'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {'name': 'odd'}, 'data': {'a set'}}\n"
    verdict = judged(SHOP, system("bank"), files=FILES | {PATH: code})
    assert (verdict.held, list(verdict.plan)) == ({"shop"}, ["bank"])
    assert "the kind memcached builds what Kubernetes cannot take" in errors(verdict.problems)[0].message


def test_a_folder_that_is_named_like_a_library_does_not_stop_its_import():
    accepted(SHOP, files=FILES | {PATH: CODE + "import secrets\n", "secrets/rotate.py": ""})


def test_what_a_kind_prints_stays_out_of_standard_output(capsys):
    accepted(SHOP, files=FILES | {PATH: CODE + "print('loading')\n"})
    assert tuple(capsys.readouterr()) == ("", "loading\n")


def test_debugging_shows_why_a_kind_cannot_be_loaded(capsys, monkeypatch):
    monkeypatch.setenv("MOORAGE_DEBUG", "1")
    judged(SHOP, files=FILES | {PATH: CODE + "1 / 0\n"})
    assert f'File "{PATH}", line {NEXT_LINE}' in capsys.readouterr().err


def test_the_program_stops_if_it_gets_kinds_that_check_cannot_see(monkeypatch):
    files, ran = MemoryFiles(fleet_files(SHOP, files=FILES)), []
    monkeypatch.setattr(program, "DiskFiles", lambda root: files)
    monkeypatch.setattr("moorage_stacks.types.cluster.ClusterStack.run", lambda stack: ran.append(stack.sources))
    deploy(lambda: exec(MAIN, {}))
    assert "memcached" in ran[0].kinds
    with pytest.raises(pulumi.RunError, match="cannot see the kinds"):
        deploy(lambda: program.run(kinds=[PATH, "kinds/more.py"]))


@pytest.fixture
def fleet(repository):
    repository.declare(SHOP, system("bank"), files=FILES)
    repository.commit()
    return repository


def reviewed(fleet):
    return review_comparison(compare_with(fleet.root, "HEAD", load_sources(DiskFiles(fleet.root))))


def test_diff_runs_each_revisions_own_kind(fleet):
    assert reviewed(fleet).changes == []
    fleet.edit(PATH, "* 80", "* 50")
    ((part,),) = reviewed(fleet).groups.values()
    assert str(part) == "memcached store: restarts, with downtime, and starts empty"
    assert [(field.old, field.new) for field in part.changes[0].fields()] == [("160", "100")]


def test_a_kind_can_describe_its_own_changes(fleet):
    own = 'MemcachedKind.describe = lambda self, changes: [Phrase("starts empty")]\n'
    fleet.write({PATH: CODE.replace("* 80", "* 50") + "from moorage.core.wording import Phrase\n" + own})
    ((part,),) = reviewed(fleet).groups.values()
    assert str(part) == "memcached store: starts empty"


def test_removing_a_kind_holds_its_users_and_deletes_nothing(fleet):
    fleet.write(listing())
    review = reviewed(fleet)
    assert (review.held, review.changes) == (["shop"], [])


def test_a_kind_can_go_together_with_its_last_user(fleet):
    fleet.declare(system("shop"), system("bank"), files=listing())
    assert "memcached store: removed" in map(str, reviewed(fleet).groups["shop/dev on dev"])


def test_a_live_preview_runs_none_of_the_pull_requests_code(fleet):
    fleet.write({PATH: "raise SystemExit", "kinds/more.py": "raise SystemExit", **listing(PATH, "kinds/more.py")})
    fleet.edit("systems/0.yaml", "200Mi", "400Mi")
    fleet.commit()
    fleet.write(FILES)

    files, ignored = data_at(fleet.root, "HEAD")

    sources = load_sources(files)
    assert errors(sources.problems) == []
    assert sources.entries["shop"].resources["store"].memory == "400Mi"
    assert ignored == ["__main__.py", PATH]


def test_check_takes_the_kinds_file_and_imports_no_pulumi(fleet):
    script = "import runpy, sys; sys.modules['pulumi'] = None; runpy.run_module('moorage_cli', run_name='__main__')"
    assert "no problems" in fleet.run(sys.executable, "-c", script, "check", PATH, "__main__.py").text
