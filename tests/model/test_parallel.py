"""Judging in several processes finds what judging in one does."""

import sys

import pytest

from moorage.guard.parallel import problems_in_parallel
from moorage.guard.verdict import judge
from moorage.link.load import load_sources
from moorage.source.files import MemoryFiles
from support.fleets import fleet_files, service, system, with_resource

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="batches are judged on Linux only")

REST = {"rest": {"type": "openapi", "consumers": ["shop"]}}
ORDERS = system("orders", {"api": service(provides=["rest"], expose={"hostname": "a.example.com"})}, apis=REST)
BANK = with_resource({"type": "database"}, "bank", environments=["prod"])


def shop(**keys):
    """It is the second entry, and so in another batch than orders."""
    return load_sources(MemoryFiles(fleet_files(ORDERS, system("shop", {"api": service(**keys)}), BANK)))


def test_a_sound_fleet_has_the_same_warnings():
    sources = shop(consumes=["orders/rest"], expose=True)
    assert problems_in_parallel(sources, 2) == judge(sources).problems != []


@pytest.mark.parametrize(
    "keys",
    [
        {"expose": {"hostname": "a.example.com"}},
        {"expose": {"hostname": "web-orders-dev.dev.example.com"}},
        {"consumes": ["orders/soap"]},
    ],
)
def test_an_error_between_two_batches_is_left_to_the_whole_fleet(keys):
    assert problems_in_parallel(shop(**keys), 2) is None
    assert judge(shop(**keys)).held == {"shop"}
