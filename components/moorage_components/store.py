from moorage.features.stores.part import STORE, StoreArgs
from moorage.kinds.remote import Remote
from moorage_components.children import Child
from moorage_components.part import PartComponent


class Store(PartComponent[StoreArgs]):
    """A secret store for one namespace, with an identity of its own. The cluster needs External Secrets."""

    part_type = STORE
    token = "Store"

    store = Child("ClusterSecretStore", "SecretStore")

    def remote(self, path: str) -> Remote:
        """For the `remote` of a secret or of an external resource."""
        if path not in self.args.entries:
            raise ValueError(f"'{path}' is not among this store's entries; add it there")
        return self.args.remote(path)
