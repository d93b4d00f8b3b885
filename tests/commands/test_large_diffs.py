"""A diff of only the systems near a change says what a diff of the whole fleet says."""

import pytest

from moorage.guard.history import compare_with
from moorage.guard.nearby import compare_nearby
from moorage.link.load import load_sources
from moorage.report.offline import review_comparison
from moorage.report.text import as_text
from moorage.source.files import DiskFiles
from support.fleets import service, system

REST = {"rest": {"type": "openapi", "consumers": ["shop"]}}
FLEET = {
    "first": system("first"),
    "orders": system("orders", {"api": service(provides=["rest"])}, apis=REST),
    "shop": system("shop", {"api": service(consumes=["orders/rest"])}),
    "news": system("news", {"api": service(expose={"hostname": "daily.example.com"})}),
    "wiki": system("wiki", {"docs": service(expose=True)}, {"dev": {"host": "{component}.example.com"}}),
    "mail": system("mail", {"api": service(expose=True)}),
    "blog": system("blog"),
}


def blog(**keys):
    return {"blog": system("blog", {"api": service(**keys)})}


@pytest.mark.parametrize(
    ("edit", "keys", "judged"),
    [
        (blog(replicas=2), {}, {"blog"}),
        (blog(expose={"hostname": "blog.example.com"}), {}, {"blog", "wiki"}),
        ({}, {"files": {"pins/blog/dev.yaml": {"api": {"tag": "2"}}}}, {"blog"}),
        ({"fresh": system("fresh")}, {}, {"fresh"}),
        ({"orders": system("orders", {"api": service(provides=["rest"], port=81)}, apis=REST)}, {}, {"orders", "shop"}),
        (blog(expose={"hostname": "daily.example.com"}), {}, None),
        (blog(expose={"hostname": "docs.example.com"}), {}, None),
        (blog(expose={"hostname": "api-mail-dev.dev.example.com"}), {}, None),
        ({"orders": system("orders")}, {}, None),
        ({"blog": system("journal")}, {}, None),
        ({"twin": system("mail")}, {}, None),
        ({}, {"policy": {"maxRemovals": 1}}, None),
    ],
)
def test_it_judges_only_what_a_change_can_reach_or_else_gives_up(repository, edit, keys, judged):
    repository.declare(*FLEET.values())
    repository.commit()
    repository.declare(*(FLEET | edit).values(), **keys)
    near = compare_nearby(repository.root, "HEAD", least=0)
    assert (near and near.head.plan.keys() - {"first"}) == judged
    if near:
        whole = compare_with(repository.root, "HEAD", load_sources(DiskFiles(repository.root)))
        texts = [as_text(review_comparison(one), details=True) for one in (near, whole)]
        assert texts[0] == texts[1] and "No changes" not in texts[0]
