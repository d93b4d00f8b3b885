import subprocess
import sys
from pathlib import Path

import yaml

from moorage.config.cluster import ClusterSpec
from moorage.config.operators import OPERATORS
from moorage.config.releases import releases


def definitions(release):
    source = [
        *(["--repo", release.repository] if release.repository else []),
        *(["--version", release.version] if release.version else []),
    ]
    command = [
        "helm",
        "template",
        release.name,
        release.chart,
        *source,
        "--include-crds",
        "--kube-version=1.34.0",
        "--values=-",
    ]
    rendered = subprocess.run(
        command, input=yaml.safe_dump(release.values), stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    # By text, since PyYAML cannot read every CRD: one lists a bare `=` among its values.
    return [
        document for document in rendered.split("\n---\n") if "\nkind: CustomResourceDefinition\n" in f"\n{document}"
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    everything = {name: "install" for name, operator in OPERATORS.items() if operator.chart}
    for release in releases(
        ClusterSpec.model_validate({"tier": "dev", "context": "none", "environments": [], "operators": everything})
    ):
        (folder / f"{release.name}.yaml").write_text("\n---\n".join(definitions(release)))
