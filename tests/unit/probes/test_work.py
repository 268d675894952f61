"""The survey of the cluster's work, against an API server that answers as it is told to."""

import json
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

import pytest

from plugins.module_utils._formats import admission
from plugins.module_utils._probes import dry_run, wire, work, writes
from plugins.module_utils._probes.session import Session

DEPLOYMENT = {
    "metadata": {"name": "coredns", "namespace": "kube-system", "uid": "1"},
    "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": {}}},
}


@dataclass
class Api:
    answer: object
    timeout: float = 1
    requests: list = field(default_factory=list)

    def get(self, path, headers=None):
        return self.send("GET", path, None, headers or {})

    def post(self, path, body):
        return self.send("POST", path, body, {})

    def send(self, method, path, body, headers):
        self.requests.append((method, path, headers))
        status, answer = self.answer(method, urlsplit(path), headers)
        return wire.Reply(status, json.dumps(answer).encode())


def stamp(seconds_ago):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime(time.time() - seconds_ago))


def cluster_of(pods):
    def answer(method, url, headers):
        limit = int(parse_qs(url.query).get("limit", [pods])[0])
        if method != "GET":
            return 201, {"status": {"allowed": True}}
        if url.path.endswith("/pods"):
            return 200, {"items": [{"metadata": {"name": f"p{n}"}, "spec": {"nodeName": "n"}} for n in range(limit)]}
        if url.path.endswith("/endpointslices"):
            endpoints = [{"addresses": [f"10.0.0.{n}"], "nodeName": "n"} for n in range(pods)]
            return 200, {"items": [{"metadata": {"name": "kube-dns-1"}, "endpoints": endpoints}]}
        if "/leases/" in url.path:
            return 200, {"spec": {"renewTime": stamp(0), "holderIdentity": "cp1_x"}}
        return 200, {"items": [DEPLOYMENT] if url.path.endswith("/deployments") else []}

    return Api(answer)


def survey(api, monkeypatch):
    monkeypatch.setattr(work, "connect", lambda *_: api)
    parts = work.probe(Session(5), {"server": "api:6443", "node": "n", "not_ready": []})["parts"]
    assert [name for name, part in parts.items() if "error" in part] == []
    return api.requests


def test_requests_do_not_grow_with_the_number_of_pods(monkeypatch):
    assert len(survey(cluster_of(2), monkeypatch)) == len(survey(cluster_of(200), monkeypatch))


def test_every_write_is_a_dry_run_or_a_review(monkeypatch):
    paths = [path for method, path, _ in survey(cluster_of(2), monkeypatch) if method != "GET"]
    assert len(paths) > 20
    assert [path for path in paths if not path.endswith(("?dryRun=All", "/subjectaccessreviews"))] == []


def test_a_policy_that_allows_only_the_real_writer_is_no_denial():
    def answer(method, url, headers):
        is_scheduler = headers.get("Impersonate-User") == "system:kube-scheduler"
        return (200, {}) if is_scheduler else (422, {"message": "denied request: only the scheduler"})

    tried = dry_run.attempt(Api(answer), dry_run.leader_lease("kube-scheduler"))
    assert admission.outcome(tried) == admission.ACCEPTED


def test_a_controller_that_may_not_patch_is_asked_to_update():
    def answer(method, url, headers):
        if method == "PATCH" and "Impersonate-User" in headers:
            return 403, {"message": 'endpointslices "a" is forbidden: User "b" cannot patch resource "endpointslices"'}
        return (200, {"metadata": {}}) if method == "GET" else (422, {"message": "denied request: frozen"})

    tried = dry_run.attempt(Api(answer), writes._of_slice("default", "kubernetes"))
    assert admission.outcome(tried) == admission.DENIED


@pytest.mark.parametrize(
    ("ages", "renewed"), [([1], True), ([3600, 3598], True), ([-3600, -3602], True), ([90], False)]
)
def test_a_lease_is_watched_where_its_age_does_not_tell(ages, renewed):
    times = [stamp(age) for age in ages]

    def answer(*_):
        return 200, {"spec": {"renewTime": times.pop(0) if len(times) > 1 else times[0], "holderIdentity": "cp1_x"}}

    assert work.lease(Session(1), Api(answer), "kube-scheduler")["renewed"] is renewed


@pytest.mark.parametrize(
    ("status", "detail", "outcome"),
    [
        (409, "pod a is already assigned to node b", admission.ACCEPTED),
        (403, 'pods is forbidden: User "a" cannot create resource "pods"', admission.FORBIDDEN),
        (403, 'pods "a" is forbidden: violates PodSecurity "restricted:latest"', admission.DENIED),
        (500, 'admission webhook "a.b" denied the request: no', admission.DENIED),
        (500, 'Internal error occurred: failed calling webhook "a.b": EOF', admission.FAILED),
        (400, 'admission webhook "a.b" does not support dry run', admission.UNANSWERED),
        (429, "Too many requests", admission.UNANSWERED),
        (None, "no answer within 12 s", admission.UNANSWERED),
    ],
)
def test_what_an_answer_means(status, detail, outcome):
    assert admission.outcome({"status": status, "detail": detail}) == outcome
