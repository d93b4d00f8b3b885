"""Stands in for the random plugin's RandomPassword in a sandbox, where the real one cannot be downloaded."""

import secrets
import string
import sys
from importlib.metadata import version

from pulumi.provider.experimental import provider as rpc
from pulumi.provider.experimental.property_value import PropertyValue
from pulumi.provider.experimental.server import main

_RECIPE = ("length", "special", "keepers")
_SPECIALS = "!@#$%&*()-_=+[]{}<>:?"


class RandomStandIn(rpc.Provider):
    async def configure(self, request: rpc.ConfigureRequest) -> rpc.ConfigureResponse:
        return rpc.ConfigureResponse(accept_secrets=True)

    async def check(self, request: rpc.CheckRequest) -> rpc.CheckResponse:
        return rpc.CheckResponse(inputs={"special": PropertyValue(True), **request.new_inputs})

    async def diff(self, request: rpc.DiffRequest) -> rpc.DiffResponse:
        """As with the real one, any change to the recipe makes a new password."""
        changed = [key for key in _RECIPE if request.old_state.get(key) != request.new_inputs.get(key)]
        return rpc.DiffResponse(changes=bool(changed), replaces=changed, diffs=changed)

    async def create(self, request: rpc.CreateRequest) -> rpc.CreateResponse:
        recipe = request.properties
        alphabet = string.ascii_letters + string.digits + (_SPECIALS if recipe["special"].value else "")
        password = "".join(secrets.choice(alphabet) for _ in range(int(float(str(recipe["length"].value)))))
        return rpc.CreateResponse("none", {**recipe, "result": PropertyValue(password, is_secret=True)})

    async def read(self, request: rpc.ReadRequest) -> rpc.ReadResponse:
        if request.properties:
            return rpc.ReadResponse(request.resource_id, request.properties, request.inputs)
        # An import: the id is the password, and it gets the default arguments.
        recipe = {"length": PropertyValue(float(len(request.resource_id))), "special": PropertyValue(True)}
        return rpc.ReadResponse(
            "none", {**recipe, "result": PropertyValue(request.resource_id, is_secret=True)}, recipe
        )

    async def delete(self, request: rpc.DeleteRequest) -> None:
        return None


if __name__ == "__main__":
    main(sys.argv[1:], version("pulumi-random"), RandomStandIn())
