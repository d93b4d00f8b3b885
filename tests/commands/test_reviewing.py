import time

import pytest

from support.fleets import service, system, with_resource


def replicas(count):
    return system(components={"api": service(replicas=count)}, environments=["dev", "prod"])


@pytest.fixture
def changed(repository):
    repository.declare(replicas(1))
    repository.commit()
    repository.declare(replicas(2))
    return repository


def test_diff_covers_every_cluster_with_no_program_but_git(changed):
    ran = changed.moorage("diff", "--base", "main", env={"XDG_CACHE_HOME": "/nonexistent"})
    assert ran.out.startswith(
        "Routine: 2 to create, 2 to update.\n\nshop/dev on dev\n  component api: replicas 1 → 2\n    ~ Deployment api\n"
    )
    data = changed.moorage("diff", "--format=json").json
    assert [(one["cluster"], one["fields"]) for one in data["changes"] if one["kind"] == "Deployment"] == [
        (name, [{"path": "spec.replicas", "old": 1, "new": 2}]) for name in ("dev", "prod")
    ]
    assert changed.moorage("diff", "--format=markdown").out.startswith("### ✅ Moorage: Routine")


def test_diff_exits_1_for_a_refused_change_or_a_broken_registry(repository):
    repository.declare(with_resource({"type": "database"}))
    repository.commit()
    assert repository.moorage("diff").out == "No changes.\n"
    repository.declare(system())
    assert repository.moorage("diff", "--format=json", code=1).json["held"] == ["shop"]
    repository.write({"registry.yaml": ""})
    assert repository.moorage("diff", code=1).out.startswith("Refused: nothing can be deployed.")


def test_diff_works_in_a_subfolder_and_against_a_commit_with_no_fleet(tmp_path, repository):
    outer = type(repository)(tmp_path)
    outer.commit()
    repository.declare(system())
    assert "component api: new" in repository.moorage("diff").out
    outer.commit()
    assert repository.moorage("diff").out == "No changes.\n"


@pytest.mark.parametrize("fault", [{"systems/0.yaml": "system: shop\nbogus: 1"}, {"policy.yaml": "bogus: 1"}])
def test_diff_judges_against_the_last_valid_version_when_the_base_is_broken(repository, fault):
    shop, other = with_resource({"type": "database"}), system("other")
    repository.declare(shop, other)
    repository.commit()
    repository.write(fault)
    repository.commit()
    repository.commit()
    repository.declare(shop, other)
    assert repository.moorage("diff").out == "No changes.\n"
    repository.declare(other)
    assert "deletes the database store" in repository.moorage("diff", code=1).out


def test_annotations_point_at_the_line_and_cannot_start_another_command(repository):
    repository.declare(system(components={"api": service(**{"a,b\n::error::100%": 1})}))
    (line,) = repository.moorage("check", "--format", "github", code=1).out.splitlines()
    assert line.startswith(
        "::error file=systems/0.yaml,line=11,col=7,title=shop%3A "
        "components.api.a%2Cb%0A%3A%3Aerror%3A%3A100%25::unknown key"
    )


@pytest.fixture
def comment(changed, github, tmp_path):
    return lambda *args, env=None, **keys: changed.moorage(
        "comment", "--base", "HEAD", *args, env=github.environment(tmp_path) | (env or {}), **keys
    )


def test_one_comment_is_found_across_pages_by_marker_and_author_and_rewritten(changed, github, comment):
    forged = github.add("someone", "<!-- moorage:diff -->\nall fine")
    for _ in range(120):
        github.add("someone", "chatter")
    github.add(github.BOT, "<!-- moorage:stack:dev -->\nlive")
    assert "created" in comment().err
    assert github.COMMIT in github.own[1] and "replicas 1 → 2" in github.own[1]
    assert "unchanged" in comment().err

    changed.declare(replicas(1))
    comment()
    assert len(github.own) == 2 and "No changes." in github.own[1] and "replicas" not in github.own[1]
    assert (forged["body"], github.own[0]) == (
        "<!-- moorage:diff -->\nall fine",
        "<!-- moorage:stack:dev -->\nlive",
    )


def test_no_change_starts_no_comment_and_a_refusal_or_failure_is_posted(changed, github, comment):
    changed.declare(replicas(1))
    comment()
    assert github.own == []
    changed.declare(replicas("many"))
    comment(code=1)
    assert "Refused: 1 system held" in github.own[0]
    comment("--base", "nowhere", code=1)
    assert "is not a commit" in github.own[0]


def test_it_waits_out_rate_limits(github, comment):
    github.interruptions = [
        (429, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": 1}),
        (
            403,
            {"message": "API rate limit exceeded"},
            {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time())},
        ),
    ]
    comment()
    assert len(github.own) == 1


@pytest.mark.parametrize("obstacle", ["read-only", "long limit", "server error"])
def test_the_job_summary_has_the_preview_when_no_comment_can_be_written(github, comment, tmp_path, obstacle):
    github.read_only = obstacle == "read-only"
    limited = (403, {"message": "API rate limit exceeded"}, {"X-RateLimit-Reset": int(time.time()) + 3000})
    github.interruptions = [limited if obstacle == "long limit" else (502, {"message": "Bad Gateway"}, {})]
    assert ("as is usual for a fork" if github.read_only else "rate-limiting or unavailable") in comment().err
    assert github.own == [] and "replicas 1 → 2" in (tmp_path / "summary.md").read_text()


def test_a_bad_token_or_number_is_an_error(comment):
    assert "GitHub answered 401" in comment(env={"GITHUB_TOKEN": "stale"}, code=1).err
    assert "GitHub answered 404" in comment("--pr", "8", code=1).err
    comment("--stack", "dev", code=2)
