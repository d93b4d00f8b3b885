import base64

import pytest

import moorage_components as moorage
from moorage.core.part import PartId
from moorage.core.problems import InvalidFiles
from moorage.kinds import BUILT_IN_KINDS
from moorage.link.part_types import part_types
from moorage_components.by_type import COMPONENTS
from moorage_stacks.urns import PASSWORD_TYPE, Urn
from support.descriptors import LEDGER
from support.fleets import accepted, dump, with_resource
from support.mocks import CANARY, deploy, urn_of

STATEFUL_SET, SECRET = "kubernetes:apps/v1:StatefulSet", "kubernetes:core/v1:Secret"


def from_the_registry():
    moorage.System("shop", moorage.SystemArgs(accepted(with_resource({"type": "mysql"})).plan["shop"].on("dev")))


def test_alone_or_from_a_registry_the_server_is_the_same():
    listed = deploy(from_the_registry)[0][STATEFUL_SET, "shop/dev/store/shop-store"]
    args = moorage.DescribedArgs(namespace="shop-dev", labels=listed["metadata"]["labels"])
    alone = deploy(lambda: moorage.Described("shop-store", args, type="mysql"))[0]
    made = alone[STATEFUL_SET, "shop-store/shop-store"]
    assert made["metadata"] == listed["metadata"]
    assert made["spec"]["template"]["spec"] == listed["spec"]["template"]["spec"]


def test_its_urns_are_frozen_and_lead_back_to_its_part():
    _, options = deploy(from_the_registry)
    key, part = (PASSWORD_TYPE, "shop/dev/store/root/0"), PartId("shop", "dev", "mysql", "store")
    types = f"moorage:index:System$moorage:index:Environment$moorage:index:Described.mysql${PASSWORD_TYPE}"
    assert urn_of(key, options) == f"{types}::shop/dev/store/root/0"
    urn = Urn.parse(f"urn:pulumi:dev::fleet::{urn_of(key, options)}")
    assert (urn, urn.part) == (Urn.of_password(part, "root/0"), part)


def test_a_descriptor_of_ones_own_works_alone(tmp_path):
    file = tmp_path / "ledger.yaml"
    file.write_text(dump(LEDGER))

    def program():
        books = moorage.Described("books", moorage.DescribedArgs(namespace="mine", version="2"), type=file)
        assert books.secret_name == "books-app"
        assert [variable.name for variable in books.binding("api").variables] == ["LEDGER_URL"]

    inputs, options = deploy(program)
    data = inputs[SECRET, "books/books-app"]["data"]["value"]
    assert base64.b64decode(data["password"]).decode() == CANARY
    assert {name for (_, name), own in options.items() if own.protect} == {
        f"books/{name}" for name in ("books", "books-app", "books-server", "password/0", "admin/0")
    }

    file.write_text(dump(LEDGER | {"user": 0}))
    with pytest.raises(InvalidFiles, match=r"ledger\.yaml:\d+"):
        program()


@pytest.mark.parametrize(
    ("type_", "keys", "message"),
    [
        ("mysq", {}, "did you mean 'mysql'"),
        ("mysql", {"version": "5.7"}, "use one of: 8.4"),
        ("mysql", {"rotation": 1}, "would lock its users out"),
    ],
)
def test_what_the_descriptor_does_not_allow_is_refused(type_, keys, message):
    with pytest.raises(ValueError, match=message):
        moorage.Described("db", moorage.DescribedArgs(namespace="mine", **keys), type=type_)


def test_no_descriptor_can_take_the_name_of_a_part_that_is_written_in_code():
    assert COMPONENTS.keys() <= part_types(BUILT_IN_KINDS).keys()
