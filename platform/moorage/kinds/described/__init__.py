"""Resource types that a descriptor file defines: one server, with its volume and credentials."""

from moorage.kinds.described.kind import DescribedKind
from moorage.kinds.described.load import kind_in_file, shipped_kinds
from moorage.kinds.described.spec import DescribedArgs

__all__ = ["DescribedArgs", "DescribedKind", "kind_in_file", "shipped_kinds"]
