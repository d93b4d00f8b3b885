"""What a reviewer is told."""

import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st

from moorage.guard.history import Comparison
from moorage.report.markdown import COMMENT_LIMIT, as_markdown, inert
from moorage.report.offline import review_comparison
from moorage.report.text import as_text
from support.fleets import OPERATORS, SOON, accepted, cluster, judged, service, system, with_resource
from support.watched import CLUSTERS as WATCHED_CLUSTERS
from support.watched import RULE

DATABASE = {"type": "database"}
THREE = ("dev", "staging", "prod")


def reviewed(old, new, old_keys=None, **keys):
    base = judged(*old, **(old_keys or {}))
    return review_comparison(Comparison(base, judged(*new, after=base, **keys)))


def sections(review):
    return {section.key: section.lines for section in review.sections}


def test_a_change_is_told_in_the_teams_words():
    def orders(storage, rotation, replicas):
        return system(
            "orders",
            {"api": service(uses=["db"], replicas=replicas)},
            resources={"db": {**DATABASE, "storage": storage, "rotation": rotation}},
        )

    assert as_text(reviewed([orders("5Gi", 0, 1)], [orders("20Gi", 1, 3)]), details=False) == (
        "Disruptive: the database db of orders/dev refuses its users' new connections until they have restarted. "
        "2 to create, 3 to update.\n"
        "\n"
        "orders/dev on dev\n"
        "  component api: replicas 1 → 3; restarts\n"
        "  database db: storage 5Gi → 20Gi; new passwords\n"
        "\n"
        "Requested: cpu +100m, memory +256Mi, storage +15Gi\n"
    )


def test_what_is_dangerous_comes_first_then_what_is_new_to_the_outside():
    policy = {"deletions": [{"system": "old", "expires": SOON}]}
    provider = system("orders", {"api": service(provides=["rest"])}, THREE, apis={"rest": {"type": "openapi"}})
    old = [with_resource(DATABASE, "old"), with_resource(DATABASE, "held"), provider]
    shop = system(components={"api": service(expose=True, secrets=[{"name": "pay", "remote": {"keys": ["B", "A"]}}])})
    new = [
        with_resource({**DATABASE, "version": 16}, "held"),
        provider | {"apis": {"rest": {"type": "openapi", "consumers": ["shop"]}}},
        shop,
    ]
    review = reviewed(old, new, {"policy": policy}, policy=policy, files={"pins/orders/prod.yaml": "api: {tag: 2.0.0}"})
    assert review.headline.startswith("Refused: 1 system held. Elsewhere, ")
    found = sections(review)
    assert list(found)[:7] == [
        "dataDeletions",
        "refusals",
        "effects",
        "newHosts",
        "newAccess",
        "secretKeys",
        "skippedEnvironments",
    ]
    assert found["dataDeletions"] == [
        "this change deletes the database store of old/dev and its data, as policy.yaml allows"
    ]
    assert found["newHosts"] == ["api-shop-dev.dev.example.com/ reaches shop/api in dev"]
    assert found["newAccess"] == [f"all of shop may call orders/api in {stage}" for stage in THREE]
    assert found["secretKeys"] == ["shop-dev-pay in the store vault on dev: A, B"]
    assert found["skippedEnvironments"] == ["orders/api in prod gets 2.0.0, which is not what staging runs"]
    assert not [heading for heading in review.groups if heading.startswith("held/")]


def test_a_promoted_version_has_skipped_nothing():
    entry = system(environments=THREE)
    pins = {f"pins/shop/{stage}.yaml": "api: {tag: 2.0.0}" for stage in THREE[:2]}
    assert (
        sections(reviewed([entry], [entry], {"files": pins}, files=pins | {"pins/shop/prod.yaml": "api: {tag: 2.0.0}"}))
        == {}
    )


def test_policy_and_cluster_config_have_effects_too():
    entry = with_resource(DATABASE)
    profile = {"profiles": {"big": {"requests": {"cpu": 1}}}, "defaultProfile": "big"}
    assert reviewed([entry], [entry], {"policy": {}}, policy=profile).requests == {
        "cpu": "+950m",
        "memory": "-128Mi",
    }
    before, after = (
        {"dev": cluster(operators={"cloudnative-pg": "install"}, charts={"cloudnative-pg": {"version": version}})}
        for version in ("1.0.0", "1.1.0")
    )
    assert "operators: cloudnative-pg 1.0.0 → 1.1.0" in as_text(
        reviewed([entry], [entry], {"clusters": before}, clusters=after), details=False
    )


def test_another_teams_old_mistake_does_not_refuse_this_change():
    broken = system("other") | {"ownr": "x"}
    review = reviewed([system(), broken], [system(components={"api": service(replicas=2)}), broken])
    assert review.verdict == "safe" and "held since before this change" in sections(review)["warnings"][0]
    assert "it was invalid at the base" in sections(reviewed([broken], [system("other")]))["warnings"][0]


@pytest.mark.parametrize(
    ("environments", "changed", "needed"),
    [
        ({"dev": {}, "prod": {}}, "dev", False),
        ({"dev": {}, "prod": {}}, "prod", True),
        ({"prod": {}}, "prod", True),
        ({"dev": {}, "staging": {}, "prod": {}}, "staging", True),
        ({"dev": {}, "staging": {"promote": "after-dev-smoke"}, "prod": {}}, "staging", False),
    ],
)
def test_approval_is_needed_where_a_person_promotes(environments, changed, needed):
    entry = system(environments=environments)
    assert reviewed([entry], [entry], files={f"pins/shop/{changed}.yaml": "api: {tag: '2'}"}).needs_approval is needed


def test_a_change_cannot_switch_off_its_own_approval():
    old = system(environments=THREE)
    reordered = old | {"environments": {"dev": {}, "prod": {"promote": "after-dev-smoke"}, "staging": {}}}
    overridden = system(
        components={"api": service(instances={"dev": {}, "staging": {"promote": "after-dev-smoke"}, "prod": {}})},
        environments=THREE,
    )
    for new in (reordered, overridden):
        review = reviewed([old], [new])
        assert review.needs_approval and "promotion rules changed" in as_text(review, details=False)


def test_lifting_protection_and_changing_a_context_are_called_out():
    entry = with_resource(DATABASE)
    review = reviewed([entry], [entry], {"policy": {}}, policy={"deletions": [{"system": "shop", "expires": SOON}]})
    assert "data loses its protection" in review.headline
    assert sections(review) == {"unprotected": ["the database store of shop/dev"]}
    moved = reviewed([entry], [entry], {"clusters": {"dev": cluster()}}, clusters={"dev": cluster(context="other")})
    assert "the context was 'test'" in sections(moved)["warnings"][0]


class Page(HTMLParser):
    """Markdown as GitHub's own parser renders it, with raw HTML let through."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose, self._in_code = [], "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        self.prose += "" if self._in_code else data


PIECES = [
    "`",
    "```",
    "\n",
    "</details>",
    "<img src=x>",
    "<!--",
    "@team",
    "#12",
    "[a](http://x.io)",
    "www.x.io",
    "a@b.io",
    "**",
    "_",
    "~~",
    "\\",
    "|",
    "# ",
    "1. ",
    "> ",
    "&lt;",
    " ",
    "x",
    "$a$",
    "[ ] ",
    "---",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_registry_text_stays_text(text):
    page = Page(f"- {inert(text)}\n\n**after**")
    assert (
        set(page.tags) - {"code"} == {"ul", "li", "p", "strong"}
        and page.tags.count("li") == page.tags.count("strong") == 1
    )
    assert not re.search(r"@\w|#\d", page.prose)

    hostile = [system(components={"api": service(env={"A": text})}), system("other") | {text: 1}]
    plain = [system(components={"api": service(env={"A": "plain"})}), system("other") | {"zzz": 1}]
    layouts = (
        [tag for tag in Page(as_markdown(reviewed([system()], new))).tags if tag != "code"] for new in (hostile, plain)
    )
    assert next(layouts) == next(layouts)


def test_a_huge_change_is_cut_from_its_least_important_end():
    policy = {"deletions": [{"system": "zz", "expires": SOON}]}
    many = [system(f"s{index}", {"api": service(expose=True, env={"NOTE": "→" * 50})}) for index in range(700)]
    review = reviewed([with_resource(DATABASE, "zz")], many, {"policy": policy}, policy=policy)
    text = as_markdown(review, limit=COMMENT_LIMIT, footer="Commit abc")
    assert COMMENT_LIMIT * 0.9 < len(text.encode()) <= COMMENT_LIMIT
    assert (
        text.index("database store of zz/dev")
        < text.index("New public hosts")
        < text.index("**zz/dev on dev**")
        < text.index("**s0/dev on dev**")
    )
    assert (
        "Shortened to fit" in text
        and text.endswith("Commit abc</sub>\n")
        and text.count("<details>") == text.count("</details>")
    )
    assert "Shortened" not in as_markdown(review)


def test_a_short_lived_environment_needs_no_authorisation_only_from_birth():
    def shop(**preview):
        return with_resource(DATABASE, environments={"preview": {"cluster": "dev", **preview}})

    other = system("other")
    born = accepted(other, shop(expires=SOON))
    assert reviewed([other, shop(expires=SOON)], [other]).verdict == "deletes data"
    made_later = accepted(other, shop(expires=SOON), after=accepted(other, shop()))
    kept_after_all = accepted(other, shop(), after=born)
    for deployed in (made_later, kept_after_all, accepted(other, shop(expires=SOON), after=kept_after_all)):
        assert judged(other, after=deployed).held == {"shop"}
    assert judged(system(environments={"prod": {"expires": SOON}})).held == {"shop"}


@pytest.mark.parametrize(("own", "environments"), [("manual", "after-dev-smoke"), ("after-dev-smoke", "manual")])
def test_a_shared_image_has_its_holders_promotion_rule(own, environments):
    def shop(args):
        api = service(instances={"dev": {}, "staging": {"promote": own}})
        jobs = {"type": "worker", "imageFrom": "api", "instances": {"staging": {"args": args}}}
        stages = {"dev": {"url": "https://shop.example.com"}, "staging": {"promote": environments}, "prod": {}}
        return system(components={"api": api, "jobs": jobs}, environments=stages)

    review = reviewed([shop(["old"])], [shop(["new"])])
    assert "component jobs" in as_text(review, details=False)
    assert review.needs_approval is (own == "manual")


def test_a_restart_that_stops_the_only_pod_says_so():
    kept = system(components={"api": service(volumes={"files": {"path": "/data", "size": "2Gi"}})})
    text = as_text(reviewed([system()], [kept]), details=False)
    assert "restarts, with downtime" in text and "storage +2Gi" in text


def test_the_details_show_lines_that_only_swapped_and_what_a_migration_runs():
    def shop(public, admin):
        data = {"a.yaml": f"public:\n  auth: {public}\nadmin:\n  auth: {admin}\n"}
        api = service(configs={"app": {"path": "/etc/app", "data": data}}, migrate={"command": ["migrate", admin]})
        return system(components={"api": api})

    text = as_text(reviewed([shop("off", "on")], [shop("on", "off")]), details=True)
    assert all(f'{sign}     data["a.yaml"]: "  auth: ' in text for sign in "+-")
    assert '+     command: ["migrate", "off"]' in text


def test_a_store_entry_that_two_environments_read_is_asked_for_once():
    keys = {
        "clusters": {
            "dev": cluster(environments=["dev", "qa"], operators=OPERATORS | {"prometheus-operator": "provided"})
        }
    }
    policy = {"receivers": {"team-shop": {"type": "slack", "path": "alerts/slack"}}}
    entry = system(environments=("dev", "qa"))
    review = reviewed([entry], [entry], keys, policy=policy, **keys)
    assert sections(review)["secretKeys"] == ["alerts/slack in the store vault on dev: value"]


def watching(old, new):
    """Each is an environment's `observability`, and its component's keys."""
    before, after = (
        [system(components={"api": service(**keys)}, environments={"dev": {"observability": own} if own else {}})]
        for own, keys in (old, new)
    )
    return reviewed(before, after, {"clusters": WATCHED_CLUSTERS}, clusters=WATCHED_CLUSTERS)


def test_alerts_and_objectives_are_said_to_come_change_and_go():
    def watched(objective):
        return {"ui": "none", "rules": [RULE | {"query": f"up < {objective}"}]}, {"slos": {"availability": objective}}

    plain = ({"ui": "none"}, {})
    for old, new, verb in (
        (plain, watched(99), "added"),
        (watched(99), watched(98), "changed"),
        (watched(99), plain, "removed"),
    ):
        text = as_text(watching(old, new), details=False)
        assert f"alerts {verb}" in text and f"objectives {verb}" in text


def test_a_collector_is_told_with_its_ui_and_its_requests():
    bare, lgtm = ({"ui": "none"}, {}), ({"ui": "lgtm"}, {})
    assert "ui lgtm" in as_text(watching((None, {}), lgtm), details=False)
    assert "ui none → lgtm" in as_text(watching(bare, lgtm), details=False)
    assert watching(bare, lgtm).requests["memory"].startswith("+")
    assert watching(lgtm, bare).requests["memory"].startswith("-")
