"""Certificates, logins and Ingress."""

import pytest

from moorage.report.attention import lost_logins
from moorage.report.compare import compare
from support.fleets import (
    OPERATORS,
    accepted,
    body,
    cluster,
    judged,
    objects,
    refusal,
    refusals,
    service,
    system,
    warnings,
)

KNOWS_TLS = {
    "operators": OPERATORS | {"cert-manager": "provided", "envoy-gateway": "provided"},
    "certificateIssuer": "acme",
}
ENVOY = {"dev": cluster(gateway={"name": "public", "namespace": "gateway", "install": True}, **KNOWS_TLS)}
INGRESS = {
    "dev": cluster(gateway=None, ingress={"className": "traefik", "proxies": [{"namespace": "edge"}]}, **KNOWS_TLS)
}
OIDC = {"type": "oidc", "issuer": "https://id.example.com", "clientId": "shop"}
WWW = {"hostname": "www.shop.example"}


def shop(*routes, web=(), name="shop", **keys):
    return system(name, {"api": service(expose=list(routes)), "web": service(expose=list(web))}, **keys)


def of_kind(verdict, kind):
    return [built for (own, namespace, _), built in objects(verdict).items() if (own, namespace) == (kind, "shop-dev")]


def paths(route):
    return [match["path"]["value"] for match in route.body["spec"]["rules"][0]["matches"]]


def test_a_protected_route_comes_after_its_policy_and_before_any_open_one():
    verdict = accepted(shop({"public": True}, {"path": "/admin", "auth": "basic"}), clusters=ENVOY)
    open_, protected = of_kind(verdict, "HTTPRoute")
    (policy,) = of_kind(verdict, "SecurityPolicy")
    assert (paths(open_), paths(protected)) == (["/"], ["/admin"])
    assert [target["name"] for target in policy.body["spec"]["targetRefs"]] == [protected.name]
    assert (open_.after, protected.after) == ((protected.key,), (policy.key,))
    assert policy.after == (f"Secret/{policy.body['spec']['basicAuth']['users']['name']}",)


def test_oidc_calls_back_within_its_path_and_reads_its_secret_from_the_store():
    verdict = accepted(shop({"path": "/admin", "auth": OIDC}), clusters=ENVOY)
    (policy,), (fetched,) = of_kind(verdict, "SecurityPolicy"), of_kind(verdict, "ExternalSecret")
    oidc = policy.body["spec"]["oidc"]
    assert oidc["redirectURL"] == "https://api-shop-dev.dev.example.com/admin/oauth2/callback"
    assert oidc["logoutPath"].startswith("/admin/") and oidc["clientSecret"] == {"name": fetched.name}
    reference = {"key": "shop-dev-api-auth", "property": "client-secret"}
    assert fetched.body["spec"]["data"] == [{"secretKey": "client-secret", "remoteRef": reference}]


def test_a_host_outside_the_wildcard_gets_one_certificate_however_many_serve_it():
    verdict = accepted(shop(WWW | {"path": "/api"}, {}, web=[WWW]), clusters=ENVOY)
    (certificate,), (listeners,) = of_kind(verdict, "Certificate"), of_kind(verdict, "ListenerSet")
    (listener,) = listeners.body["spec"]["listeners"]
    assert certificate.body["spec"]["dnsNames"] == [listener["hostname"]] == ["www.shop.example"]
    assert listener["tls"]["certificateRefs"] == [{"name": certificate.body["spec"]["secretName"]}]
    parents = sorted(route.body["spec"]["parentRefs"][0]["name"] for route in of_kind(verdict, "HTTPRoute"))
    assert parents == ["public", listeners.name, listeners.name]
    assert "allowedListeners" in body(verdict, "Gateway", "public", "gateway")["spec"]
    assert body(verdict, "NetworkPolicy", certificate.name)["spec"]["ingress"][0]["ports"][0]["port"] == 8089


def test_ingress_serves_a_cluster_with_no_gateway():
    verdict = accepted(shop(WWW, WWW | {"path": "/v2"}), clusters=INGRESS)
    (ingress,), (certificate,) = of_kind(verdict, "Ingress"), of_kind(verdict, "Certificate")
    spec = ingress.body["spec"]
    assert [one["path"] for one in spec["rules"][0]["http"]["paths"]] == ["/", "/v2"]
    assert spec["tls"] == [{"hosts": ["www.shop.example"], "secretName": certificate.body["spec"]["secretName"]}]
    assert of_kind(verdict, "HTTPRoute") == of_kind(verdict, "ListenerSet") == []
    (rule,) = body(verdict, "NetworkPolicy", "api")["spec"]["ingress"]
    assert rule["from"] == [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "edge"}}}]


def test_an_ingress_claims_its_host():
    assert "belongs to" in refusals(judged(shop(WWW), shop(WWW, name="rival"), clusters=INGRESS))[0]


@pytest.mark.parametrize(
    ("clusters", "keys"),
    [
        (INGRESS, {}),
        ({"dev": cluster(**KNOWS_TLS)}, {}),
        ({"dev": ENVOY["dev"] | {"gateway": ENVOY["dev"]["gateway"] | {"className": "cilium"}}}, {}),
        (ENVOY, {"gateway": {"name": "own", "namespace": "elsewhere"}}),
    ],
)
def test_auth_is_refused_where_nothing_would_enforce_it(clusters, keys):
    accepted(shop({}, **keys), clusters=clusters)
    assert "this route would be open" in refusal(shop({"auth": "basic"}, **keys), clusters=clusters)


def test_an_existing_gateway_enforces_auth_once_the_platform_says_that_envoy_runs_it():
    gateway = {"name": "public", "namespace": "gateway", "envoy": True}
    accepted(shop({"auth": "basic"}), clusters={"dev": cluster(gateway=gateway, **KNOWS_TLS)})


REFUSED = {
    "components.api.expose[1]: api-shop-dev.dev.example.com/hook would be open": shop(
        {"auth": "basic"}, {"path": "/hook"}
    ),
    "components.web.expose[0]: www.shop.example/ would be open": shop(WWW | {"path": "/a", "auth": OIDC}, web=[WWW]),
    "there is no value": shop({"auth": None}),
    "opposite things": shop({"auth": "basic", "public": True}),
    "also listed with no auth": shop({"auth": "basic"}, {"public": True}),
    "needs issuer and clientId": shop({"auth": "oidc"}),
    "users has no effect": shop({"auth": OIDC | {"users": ["a"]}}),
    "not a user's name": shop({"auth": {"type": "basic", "users": ["a:b"]}}),
    "is not this system's": shop({"auth": OIDC | {"remote": {"path": "bank-dev-auth"}}}),
    "has one certificate": shop(WWW, web=[WWW | {"path": "/w", "tls": False}]),
}


@pytest.mark.parametrize(("message", "entry"), REFUSED.items(), ids=REFUSED)
def test_a_route_that_is_not_what_it_seems_is_refused(message, entry):
    assert message in refusal(entry, clusters=ENVOY)


def test_one_component_has_one_login_on_a_host():
    routes = [{"auth": "basic"}, {"path": "/a", "auth": OIDC}]
    assert "make them the same" in refusals(judged(shop(*routes), clusters=ENVOY))[0]
    accepted(shop(routes[0], routes[1] | {"host": "admin"}), clusters=ENVOY)


def test_a_shared_host_takes_neither_login_nor_certificate():
    policy = {"systems": {"shop": {"sharedHosts": ["www.shop.example"]}}}
    assert of_kind(accepted(shop(WWW), clusters=ENVOY, policy=policy), "Certificate") == []
    assert "is shared" in refusal(shop(WWW | {"auth": "basic"}), clusters=ENVOY, policy=policy)


def test_tls_needs_an_issuer():
    assert "set certificateIssuer" in refusal(shop(WWW | {"tls": True}))


def test_a_preview_says_when_a_path_falls_to_an_open_route():
    def guarding(path):
        return accepted(shop(WWW | {"path": path, "auth": "basic"}, web=[WWW | {"public": True}]), clusters=ENVOY)

    def lost(old, new):
        return list(lost_logins(compare(old, new), new))

    assert lost(guarding("/admin"), guarding("/admn")) == ["www.shop.example/admin of shop is served open"]
    assert lost(guarding("/admin/a"), guarding("/admin")) == []


def timeouts(verdict):
    rules = [rule for route in of_kind(verdict, "HTTPRoute") for rule in route.body["spec"]["rules"]]
    return {match["path"]["value"]: rule["timeouts"] for rule in rules for match in rule["matches"]}


def test_a_response_is_cut_only_where_its_route_has_a_timeout():
    routes = [{"public": True}, {"path": "/a", "timeout": "1m30s", "public": True}]
    routes += [{"path": "/b", "timeout": "none", "auth": "basic"}, {"path": "/c", "timeout": "24h", "auth": "basic"}]
    verdict = accepted(shop(*routes), clusters=ENVOY)
    expected = {"/": "0s", "/a": "90s", "/b": "0s", "/c": "86400s"}
    assert timeouts(verdict) == {path: {"request": limit} for path, limit in expected.items()}
    assert warnings(verdict) == []


@pytest.mark.parametrize("written", ["0s", "25h", "30", "500ms", "never"])
def test_a_timeout_that_is_no_duration_in_range_is_refused(written):
    assert "write one from 1s to 24h" in refusal(shop({"timeout": written}))


def test_a_path_has_one_timeout():
    assert "listed with another timeout" in refusal(shop({}, {"timeout": "5s"}))


def test_a_host_has_no_more_timeouts_than_a_route_can_hold():
    routes = [{"path": f"/{number}", "timeout": f"{number}s"} for number in range(1, 18)]
    assert len(timeouts(accepted(shop(*routes[:16])))) == 16
    assert "16 different timeouts" in refusal(shop(*routes))


def test_an_ingress_says_that_it_cannot_honour_a_timeout():
    assert "an Ingress cannot set a timeout" in str(warnings(accepted(shop({"timeout": "none"}), clusters=INGRESS)))
    assert warnings(accepted(shop({}), clusters=INGRESS)) == []
