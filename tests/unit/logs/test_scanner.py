"""Counts, times and samples, whatever the format and whatever the damage."""

import json
import random
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._logs import blocks, layouts, scanner, sorter, times
from plugins.module_utils._logs.sieve import Sieve
from tests.support.files import NOW
from tests.support.logs import ELECTION, HANDSHAKE, SNI, WRAPPERS, at, capnslog, klog, repeated, scan, syslog, zap


def essence(summary):
    return sorted(
        (group["signature"], group["address"], group["count"], group["spells"]) for group in summary["groups"]
    )


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("joint", ["\n", "\r\n", "\r", " ", ""], ids=["LF", "CRLF", "CR", "spaces", "nothing"])
@pytest.mark.parametrize("form", [klog, zap, capnslog])
def test_count_and_times_in_every_format_with_or_without_line_breaks(wrapper, joint, form):
    lines = [WRAPPERS[wrapper](form(f"{HANDSHAKE}" if n % 2 else "all is well", n), n) for n in range(20)]
    spell = [at(1).timestamp(), at(19).timestamp(), 10]
    assert essence(scan(joint.join(lines))) == [("handshake-eof", "192.0.2.21", 10, [spell])]


def test_formats_mixed_in_one_paste():
    lines = [klog(HANDSHAKE), zap(ELECTION, 1), syslog(SNI, 2), capnslog(ELECTION, 3), WRAPPERS["cri"](HANDSHAKE, 4)]
    assert essence(scan(" ".join(lines))) == essence(scan("\n".join(lines)))
    assert [count for _, _, count, _ in essence(scan(" ".join(lines)))] == [2, 2, 1]


def test_a_log_inside_ansibles_output_and_messages_without_headers():
    quoted = "fatal: [cp1]: FAILED! => " + json.dumps({"stderr": "\n".join([*repeated(HANDSHAKE), klog(SNI, 600)])})
    assert [group[2] for group in essence(scan(quoted))] == [301, 1]
    assert [group[2] for group in essence(scan(" ".join([HANDSHAKE] * 5 + [SNI])))] == [5, 1]


@pytest.mark.parametrize(
    "line",
    [
        f"{at(0):%a %Y-%m-%d %H:%M:%S} UTC w1 kubelet[8]: {HANDSHAKE}",
        f"<30>1 {at(0):%Y-%m-%dT%H:%M:%SZ} w1 kubelet 8 - - {HANDSHAKE}",
        f"12\u6708 {at(0):%d %H:%M:%S} w1 kubelet[8]: {klog(HANDSHAKE)}",
        json.dumps(
            {
                "__REALTIME_TIMESTAMP": f"{at(0).timestamp():.0f}000000",
                "_HOSTNAME": "w1",
                "SYSLOG_IDENTIFIER": "kubelet",
            }
            | {"MESSAGE": klog(HANDSHAKE)}
        ),
    ],
    ids=["short-full", "RFC 5424", "another language", "JSON"],
)
def test_the_journals_other_forms(line):
    summary = scan(line)
    (group,) = summary["groups"]
    assert (group["host"], group["program"], group["spells"][0][0], summary["last"]) == (
        "w1",
        "kubelet",
        *[at(0).timestamp()] * 2,
    )


def test_a_paste_of_megabytes_without_line_breaks():
    summary = scan(" ".join(klog(HANDSHAKE, number / 100) for number in range(30000)))
    assert summary["groups"][0]["count"] == 30000
    assert summary["notes"] == []


@pytest.mark.parametrize(
    "line",
    [
        json.dumps({"ts": at(0).timestamp() * 1000, "caller": "a.go:1", "msg": HANDSHAKE}),
        json.dumps({"MESSAGE": HANDSHAKE, "__REALTIME_TIMESTAMP": f"{at(0).timestamp():.0f}000000"}),
        f"{at(0):%Y/%m/%d %H:%M:%S} {HANDSHAKE}",
        f'time="{at(0):%Y-%m-%dT%H:%M:%SZ}" level=info msg="{HANDSHAKE}"',
    ],
)
def test_other_timestamps(line):
    assert scan(line)["groups"][0]["spells"] == [[at(0).timestamp()] * 2 + [1]]


def test_a_line_without_a_year_is_not_from_the_future_and_a_bad_date_is_no_time():
    new_year = 1_830_297_600  # 2028-01-01
    calendar = times.Calendar(new_year + 60)
    assert [
        spell[0] - new_year for spell in times.merged(list(calendar.spells([b"0101 00:00:01", b"1231 23:00:00"])))
    ] == [
        -3600,
        1,
    ]
    assert times.Calendar(new_year, 3600).read(b"Jan  1 01:00:00") == new_year
    assert essence(scan(f"I1932 10:00:00.000000 1 a.go:1] {HANDSHAKE}"))[0][2:] == (1, [])


@pytest.mark.parametrize(("stray", "counts"), [(150, [3001]), (-900, [1, 3000]), (900, [3000, 1])])
def test_a_line_that_the_sample_of_a_large_heap_leaves_out_keeps_its_time(stray, counts):
    lines = [klog(HANDSHAKE, number / 10) for number in range(3000)]
    lines.insert(1001, klog(HANDSHAKE, stray))
    spells = scan("\n".join(lines))["groups"][0]["spells"]
    assert [spell[2] for spell in spells] == counts
    assert spells[0][0] == at(min(stray, 0)).timestamp()
    assert spells[-1][1] == at(max(stray, 299.9)).timestamp()


def test_counts_are_exact_across_blocks_batches_and_forgotten_shapes(monkeypatch):
    for module, name in ((blocks, "BLOCK"), (sorter, "_WAITING_BYTES"), (sorter, "_SHAPES_BYTES")):
        monkeypatch.setattr(module, name, 5000)
    chance = random.Random(1)
    sources = [f"192.0.2.{chance.choice([1, 21, 22, 200])}" for _ in range(3000)]
    lines = [klog(HANDSHAKE.replace("192.0.2.21", source), number / 10) for number, source in enumerate(sources)]
    lines += [klog("".join(chance.choices("xyz ", k=30)), level=chance.choice("IE")) for _ in range(3000)]
    chance.shuffle(lines)
    groups = scan("\n".join(lines))["groups"]
    assert {group["address"]: group["count"] for group in groups} == Counter(sources)
    assert max(group["spells"][-1][1] for group in groups) == pytest.approx(at(299.9).timestamp(), abs=0.01)


def test_lines_that_differ_only_in_a_number_that_matters():
    lines = [klog(f"dial tcp 192.0.2.11:{port}: connect: connection refused") for port in (8080, 2379, 6443, 6443)]
    assert [(name, count) for name, _, count, _ in essence(scan("\n".join(lines)))] == [
        ("endpoint-failing", 2),
        ("etcd-refused", 1),
    ]


def test_lines_that_differ_only_in_names_keep_their_own_hosts_and_signatures():
    lines = [syslog(SNI.replace("sni.", f"{name}."), host=name) for name in ("xyz", "xyz", "uvw")]
    lines += [klog(f"etcdserver: {words}") for words in ("duplicate request", "unhealthy cluster")]
    found = {(group["host"], group["detail"]): group["count"] for group in scan("\n".join(lines))["groups"]}
    assert found == {
        ("xyz", "/etc/kubernetes/pki/xyz.crt"): 2,
        ("uvw", "/etc/kubernetes/pki/uvw.crt"): 1,
        (None, None): 1,
    }


def test_lines_that_differ_in_a_telling_word_are_not_taken_for_alike():
    lines = [klog(f'{kind} "x" not found') for kind in ("role", "node", "pods")]
    assert [group[::2] for group in essence(scan("\n".join(lines)))] == [("node-not-found", 1)]


def test_many_sources_and_many_pauses_keep_the_summary_small_and_the_count_right():
    lines = [klog(HANDSHAKE.replace("0.2.21", f"0.{n // 200}.{n % 200}"), -n * 300) for n in range(2000)]
    summary = scan("\n".join(lines))
    assert sum(group["count"] for group in summary["groups"]) == 2000
    assert len(json.dumps(summary)) < 30000
    assert "sources" in summary["notes"][0]


def test_the_window():
    found = scanner.Scanner(times.Calendar(NOW.timestamp()), layouts.Source.HOST, since=at(101).timestamp())
    (group,) = found.scan(["\n".join(repeated(HANDSHAKE)).encode()])["groups"]
    assert group["count"] == 250
    assert group["spells"][0][0] == at(102).timestamp()


@pytest.mark.parametrize(
    ("damage", "note"),
    [
        ([random.Random(2).randbytes(2**20), b"\n"], "binary data"),
        ([bytes(2**20)], "binary data"),
        ([b"caf\xe9 \xff\n"], "not UTF-8"),
        ([b"x" * 2**20] * 100 + [b"\n"], "a line was cut"),
    ],
    ids=["binary", "zeros", "latin-1", "100 MB"],
)
def test_damage_costs_only_itself(damage, note):
    line = klog(HANDSHAKE).encode() + b"\n"
    tracemalloc.start()
    summary = scan(line, *damage, line)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert summary["groups"][0]["count"] == 2
    assert note in str(summary["notes"])
    assert peak < 20 * 2**20


def test_utf_16():
    data = "\r\n".join(repeated(HANDSHAKE)).encode("utf-16")
    assert scan(data[:1001], data[1001:])["groups"][0]["count"] == 301


@pytest.mark.parametrize(
    "carrier",
    [
        "token={}",
        'password="{}"',
        r"token=\"{}\"",
        '{{"client_secret": "{}"}}',
        "password: {}",
        "password => {}",
        r"password\u003d{}",
        "passphrase={}",
        "auth_pass {}",
        "Env:[]EnvVar{{EnvVar{{Name:DB,Value:a,{},ValueFrom:nil,}},}}",
        '{{"name":"DB","value":"{}"}}',
        "root:{}@tcp(db:3306)/k3s",
        "https://root:{}/a@db:5432/x",
        "Authorization: Bearer {}",
        "headers=map[Authorization:[Negotiate {}]]",
        "https://admin:{}@db.example/",
        "https://db.example/a?sig={}",
        "kubeadm join --token {}",
        "--certificate-key {}",
        "-----BEGIN RSA PRIVATE KEY----- {}",
        'invalid token "{}"',
        "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiJrdWJlIn0.{}",
        "sha256~{}",
        "key 0123456789abcdef0123456789abcdef{}",
    ],
)
@pytest.mark.parametrize("wrapper", ["bare", "docker"])
def test_secrets_are_redacted(carrier, wrapper):
    secret = carrier.format("Canary7Secret99")
    lines = [f"{secret} {SNI}", f"{SNI} {secret}", f"it broke: {secret}", f"{'word ' * 2000}{secret} {HANDSHAKE}"]
    for line in lines:
        summary = scan(WRAPPERS[wrapper](klog(line, level="E")))
        assert summary["groups"] or summary["errors"]
        assert "Canary" not in json.dumps(summary)


def test_a_sample_keeps_what_is_no_secret():
    line = klog("Unable to authenticate: [invalid bearer token, square/go-jose: error in cryptographic primitive]")
    assert scan(line)["groups"][0]["sample"] == line
    long = scan(klog(f"{'word ' * 500}{SNI} {'more ' * 500}"))["groups"][0]["sample"]
    assert SNI in long
    assert len(long) <= 420


@given(
    st.lists(st.binary(min_size=1, max_size=30).filter(lambda n: b"\n" not in n and n.strip(b"\0")), min_size=1),
    st.data(),
)
def test_the_sieve_finds_what_a_search_does(needles, data):
    text = st.binary(max_size=20).map(lambda raw: raw.replace(b"\n", b""))
    lines = data.draw(
        st.lists(st.tuples(text, st.sampled_from([b"", *needles]), text).map(lambda parts: b"".join(parts) + b"\n"))
    )
    assert set(Sieve(needles, []).pick(lines)) == {line for line in lines if any(needle in line for needle in needles)}


@given(
    st.lists(st.one_of(st.binary(max_size=9), st.sampled_from([klog(HANDSHAKE).encode(), zap(SNI).encode(), b"\n"])))
)
def test_any_bytes_give_a_summary(pieces):
    assert json.loads(json.dumps(scan(*pieces)))["bytes"] >= 0
