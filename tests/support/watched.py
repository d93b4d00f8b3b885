"""A system that uses all of telemetry and monitoring."""

from support.fleets import OPERATORS, cluster, service, system

WATCHING = dict.fromkeys(("prometheus-operator", "sloth"), "provided")
DATA = dict.fromkeys(("barman-cloud", "seaweedfs", "velero", "rabbitmq-cluster", "rabbitmq-topology"), "provided")
SMTP = {"host": "smtp.example.com:587", "from": "alerts@example.com", "username": "alerts", "path": "alerts/smtp"}
WATCHED = {
    "operators": OPERATORS | WATCHING | DATA,
    "monitoring": {"blackbox": "blackbox.monitoring:9115", "smtp": SMTP},
}
CLUSTERS = {"dev": cluster(**WATCHED)}
POLICY = {
    "receivers": {
        "team-shop": [
            {"type": "slack", "path": "alerts/slack", "channel": "#shop"},
            {"type": "pagerduty", "path": "alerts/pager", "severities": ["critical"]},
            {"type": "opsgenie", "path": "alerts/genie"},
            {"type": "webhook", "url": "http://pager.ops:8080/alerts"},
            {"type": "email", "to": "shop@example.com"},
        ]
    }
}
AWKWARD = 'a "quoted" {brace} <b>bold</b> \\ {{ query "up" }} {{{ $value }}} }}'
RULE = {
    "name": 'Cart "stuck" {now}',
    "query": "sum by (kind) (rate(carts_stuck_total[5m])) > 1  # of any kind",
    "severity": "critical",
    "summary": "{{ $labels.kind }}: " + AWKWARD,
}
SLOS = {
    "availability": 99.9,
    "latency": {"objective": 99, "within": "1s"},
    "checkout": {
        "objective": 99.5,
        "errors": 'sum(rate(orders_total{result="lost"}[{{.window}}]))',
        "total": "sum(rate(orders_total[{{.window}}]))",
    },
}


def watched_shop(stage="dev"):
    components = {
        "api": service(
            uses=["db", "hot", "files", "mq"], provides=["placed"], expose=True, metrics="/metrics", slos=SLOS
        ),
        "mailer": service(type="worker", metrics={"port": 9090}),
    }
    resources = {
        "db": {"type": "database", "replicas": 2, "backup": {"to": "files"}},
        "hot": {"type": "cache"},
        "bus": {"type": "broker", "replicas": 3},
        "mq": {"type": "broker", "engine": "rabbitmq", "access": {"api": {"publish": ["orders"]}}},
        "files": {"type": "bucket"},
    }
    observability = {
        "ui": "lgtm",
        "exportTo": "https://otlp.example.com/otlp",
        "headersSecret": {"name": "otlp", "path": "{system}-{env}-otlp"},
        "rules": [RULE],
    }
    environments = {stage: {"observability": observability, "backup": {"to": "files"}}}
    return system("shop", components, environments, resources=resources, apis={"placed": {"type": "events"}})
