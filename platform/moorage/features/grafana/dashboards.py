"""The dashboard that is generated from an environment's parts, and those that its team wrote."""

import json
from collections.abc import Iterator

from moorage.core.models import Json
from moorage.core.objects import Object
from moorage.core.signals import Panel
from moorage.features.grafana.args import GrafanaArgs

OVERVIEW = "overview"
_GRID, _WIDTH, _HEIGHT = 24, 8, 7
# They belong to the Grafana that a file was exported from.
_FOREIGN = ("id", "version", "folderId", "folderUid", "__inputs", "__requires", "__elements")


def dashboards(args: GrafanaArgs, folder: Object) -> Iterator[Object]:
    generated = {OVERVIEW: _overview(args, args.default_source)} if args.default_source and args.rows else {}
    for name, model in (generated | args.dashboards).items():
        uid = args.uid("dashboard", name)
        own = {key: value for key, value in model.items() if key not in _FOREIGN}
        # The operator deletes any other dashboard of the same title in the folder, such as a hand-made original.
        own |= {"uid": uid, "title": f"{model['title']} ({args.namespace})", "templating": _variables(args, model)}
        # With neither `datasources` nor `envs`, the operator substitutes nothing.
        spec = {"uid": uid, "folderUID": args.uid(), "json": json.dumps(own, separators=(",", ":"))}
        yield args.in_namespace("GrafanaDashboard", name, spec, "DashboardSynchronized", folder)


def _variables(args: GrafanaArgs, model: Json) -> Json:
    """One file serves every environment, through `$namespace`."""
    others = [one for one in model.get("templating", {}).get("list", []) if one.get("name") != "namespace"]
    return {"list": [{"name": "namespace", "type": "constant", "query": args.namespace, "hide": 2}, *others]}


def _overview(args: GrafanaArgs, source: str) -> Json:
    panels: list[Json] = []
    top, across = 0, _GRID // _WIDTH
    for title, row in args.rows.items():
        panels.append({"type": "row", "title": title, "gridPos": {"x": 0, "y": top, "w": _GRID, "h": 1}})
        for index, panel in enumerate(row):
            place = {"x": index % across * _WIDTH, "y": top + 1 + index // across * _HEIGHT, "w": _WIDTH, "h": _HEIGHT}
            panels.append(_graph(panel, args.source_ref(source)) | {"gridPos": place})
        top = panels[-1]["gridPos"]["y"] + panels[-1]["gridPos"]["h"]
    return {
        "title": OVERVIEW.title(),
        "tags": ["moorage"],
        "editable": False,
        "schemaVersion": 39,
        "time": {"from": "now-6h", "to": "now"},
        "panels": [{"id": number, **panel} for number, panel in enumerate(panels, 1)],
    }


def _graph(panel: Panel, source: Json) -> Json:
    return {
        "type": "timeseries",
        "title": panel.title,
        "datasource": source,
        "fieldConfig": {"defaults": {"unit": panel.unit}, "overrides": []},
        "targets": [{"refId": "A", "expr": panel.query, "legendFormat": "__auto"}],
    }
