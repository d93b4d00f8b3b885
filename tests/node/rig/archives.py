"""Container images as archives, made with no registry and no image builder."""

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

from node.rig.packages import cached

_NOT_NEEDED = re.compile(r"/(include|conda-meta|man|share/(doc|info|locale|terminfo))$|\.a$")


def _add_text(archive, path, text, mode=0o644):
    entry = tarfile.TarInfo(path)
    entry.size, entry.mode = len(text.encode()), mode
    archive.addfile(entry, io.BytesIO(text.encode()))


def _for_any_user(entry):
    if _NOT_NEEDED.search(entry.name):
        return None
    entry.mode |= 0o555 if entry.isdir() or entry.mode & 0o100 else 0o444
    return entry


def layer(name, *, copies=None, texts=None, links=None, scratch=()):
    """Each maps paths in the image: to files or folders here, to their text, or to what they point at."""
    copies = {path: str(Path(source).resolve()) for path, source in (copies or {}).items()}

    def make(folder):
        with tarfile.open(folder / "layer.tar", "w") as archive:
            for path, source in copies.items():
                archive.add(source, path, filter=_for_any_user)
            for path, text in (texts or {}).items():
                _add_text(archive, path, text, mode=0o755)
            for path, target in (links or {}).items():
                entry = tarfile.TarInfo(path)
                entry.type, entry.linkname = tarfile.SYMTYPE, target
                archive.addfile(entry)
            for path in scratch:
                entry = tarfile.TarInfo(path)
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
                archive.addfile(entry)
        with (folder / "layer.tar").open("rb") as written:
            (folder / "digest").write_text(hashlib.file_digest(written, "sha256").hexdigest())

    return cached(f"layer-{name}", [copies, texts, links, scratch], make)


def image(name, layers, *variants, **config):
    """A variant is a full name, or one with the variables that only it has. `config` is as in an image's config."""
    digests = [(folder / "digest").read_text() for folder in layers]

    def make(folder):
        with tarfile.open(folder / "image.tar", "w") as archive:
            for source, digest in zip(layers, digests, strict=True):
                archive.add(source / "layer.tar", f"{digest}.tar")
            listed = []
            for index, variant in enumerate(variants):
                tag, *variables = [variant] if isinstance(variant, str) else variant
                described = {
                    "architecture": "amd64",
                    "os": "linux",
                    "config": config | {"Env": [*config.get("Env", ()), *variables]},
                    "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]},
                }
                _add_text(archive, f"{index}.json", json.dumps(described))
                files = [f"{digest}.tar" for digest in digests]
                listed.append({"Config": f"{index}.json", "RepoTags": [tag], "Layers": files})
            _add_text(archive, "manifest.json", json.dumps(listed))

    return cached(f"image-{name}", [digests, variants, config], make) / "image.tar"
