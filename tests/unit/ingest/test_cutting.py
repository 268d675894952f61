"""A paste is cut into its parts, and each gives what it would give as a clean file."""

import json
import tempfile
import textwrap
from functools import cache
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils._ingest import cutting, rejoining
from tests.support import pki, wrappings
from tests.support.files import HAPROXY, KEEPALIVED, NGINX, NOW, analyze, bundle, rules, write
from tests.support.samples import MANIFEST, SAMPLES, summary
from tests.support.world import World

SAN = "Unable to connect to the server: x509: certificate is valid for 10.96.0.1, 192.0.2.11, 127.0.0.1, not 192.0.2.10"


def pasted(text, name="paste"):
    with tempfile.TemporaryDirectory() as folder:
        return analyze(write(Path(folder), {name: text}))


@cache
def clean(sample):
    return pasted(SAMPLES[sample][0])


def gaps(report):
    return [entry["reason"] for entry in report["not_checked"] if entry["incomplete"]]


def parts(text):
    paste = cutting.cut(text)
    assert paste.passed_over == []
    return [(kind, cleaned.text.strip()) for kind, cleaned in paste.parts]


def maybe(table):
    return st.none() | st.sampled_from(sorted(table))


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(SAMPLES)),
    maybe(wrappings.NUMBERS),
    maybe(wrappings.FRAMES),
    maybe(wrappings.MARGINS),
    maybe(wrappings.CHARACTERS),
)
def test_every_wrapping_gives_the_clean_files_findings(sample, numbers, frame, margin, characters):
    above, below = wrappings.FRAMES.get(frame, ("", ""))
    text = above + wrappings.NUMBERS.get(numbers, str)(SAMPLES[sample][0]) + below
    report = pasted(wrappings.CHARACTERS.get(characters, str)(wrappings.MARGINS.get(margin, str)(text)))
    assert summary(report, above.count("\n")) == summary(clean(sample))
    assert report["verdict"] == clean(sample)["verdict"]
    assert gaps(report) == gaps(clean(sample))


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(sorted(SAMPLES)), min_size=2, max_size=3, unique=True),
    st.sampled_from(["\n", "\n---\n\n", "\nand this one:\n\n", "\n==> next <==\n", "$ cat next\n", "# cat next\n\n"]),
)
def test_files_in_a_row_are_each_a_part(samples, between):
    found = cutting.cut(between.join(SAMPLES[sample][0] for sample in samples))
    assert [kind for kind, _ in found.parts] == [parts(SAMPLES[sample][0])[0][0] for sample in samples]
    assert found.passed_over == []


@pytest.mark.parametrize("text", [HAPROXY, NGINX, KEEPALIVED, MANIFEST, "[Unit]\n" + SAMPLES["unit"][0]], ids=range(5))
def test_two_files_of_one_kind_with_nothing_between(text):
    assert [kind for kind, _ in parts(text + text)] == [parts(text)[0][0]] * 2


def test_plain_yaml_settings_directly_beside_an_object():
    kinds = [kind for kind, _ in parts(f"tls-san:\n- api\n{MANIFEST}listen-client-urls: https://192.0.2.11:2379\n")]
    assert kinds == ["rancher", "pod", "etcd-config"]


@pytest.mark.parametrize("text", [HAPROXY, NGINX, KEEPALIVED], ids=["haproxy", "nginx", "keepalived"])
def test_a_file_that_needs_no_indentation_may_lose_it(text):
    assert [found.split() for _, found in parts(wrappings.each(lambda _, line: line.strip())(text))] == [text.split()]


def test_a_file_in_two_pieces_is_one():
    front, heading, back = SAMPLES["haproxy"][0].partition("backend apiservers\n    ")
    report = pasted(f"```\n{front}```\nand the backend:\n```\n{heading}{back}```\n")
    assert rules(report) == rules(clean("haproxy"))
    assert report["not_checked"] == clean("haproxy")["not_checked"]


@pytest.mark.parametrize("width", [53, 60, 80])
@pytest.mark.parametrize("sample", ["manifest", "members"])
def test_lines_that_a_terminal_has_cut(sample, width):
    text = SAMPLES[sample][0]
    ((_, joined),) = parts(wrappings.fold(text, width))
    assert joined.split() == text.split()


@pytest.mark.parametrize(
    "text",
    [
        f"`{NGINX.rstrip()}`\n",
        f"```{NGINX.rstrip()}```\n",
        f"echo '{NGINX.rstrip()}' > /etc/nginx/nginx.conf\n",
        f"{NGINX.rstrip()}[root@lb1 ~]# \n",
        NGINX.replace("1h;", "1h;   <-- this one"),
    ],
    ids=["backticks", "fences on its lines", "echo", "a prompt on its last line", "an arrow"],
)
def test_marks_on_the_files_own_lines(text):
    assert [(kind, text.split()) for kind, text in parts(text)] == [("nginx", NGINX.split())]


def as_list(*objects):
    return {"apiVersion": "v1", "items": list(objects), "kind": "List", "metadata": {"resourceVersion": ""}}


@pytest.mark.parametrize(
    "dump",
    [
        lambda *objects: yaml.safe_dump(as_list(*objects)),
        lambda *objects: json.dumps(as_list(*objects), indent=4),
        lambda *objects: json.dumps(as_list(*objects)),
        lambda *objects: yaml.safe_dump_all(objects),
    ],
    ids=["yaml", "json", "one line", "documents"],
)
def test_a_list_is_read_as_its_items(dump):
    other = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "dns"}, "spec": {"containers": [{"name": "dns"}]}}
    text = dump({"apiVersion": "v1", "kind": "ServiceAccount"}, other, yaml.safe_load(MANIFEST))
    report = pasted(text)
    (finding,) = (finding for finding in report["findings"] if finding["rule"] == "api-etcd-servers")
    assert "--etcd-servers" in text.split("\n")[finding["line"] - 1]
    assert gaps(report) == []


@pytest.mark.parametrize("sample", ["haproxy", "kubeadm"])
def test_a_file_in_a_config_map(sample):
    text = SAMPLES[sample][0]
    block = pasted("apiVersion: v1\ndata:\n  file: |\n" + textwrap.indent(text, "    ") + "kind: ConfigMap\n")
    assert summary(block, 3) == summary(clean(sample))
    assert rules(pasted(json.dumps({"kind": "ConfigMap", "data": {"file": text}}))) == rules(clean(sample))


@pytest.mark.parametrize(
    "part",
    [
        "example.com {\n    reverse_proxy 192.0.2.11:6443\n}\n",
        "balancer:\n  pools:\n  - 192.0.2.11:6443\n",
        "[proxy]\nupstream = 192.0.2.11\n",
        "    server cp4 192.0.2.14:6443 check\n",
    ],
    ids=["braces", "yaml", "ini", "a stray setting"],
)
def test_configuration_that_was_passed_over_is_named(part):
    above = f"{HAPROXY}\nThen there is this:\n\n"
    report = pasted(above + part)
    assert report["verdict"] == "incomplete"
    assert gaps(report)[0].startswith(f"paste:{above.count(chr(10)) + 1}")


def test_a_file_that_prose_cuts_in_two_raises_no_alarm():
    report = pasted(HAPROXY.replace("    server cp2", "And so on, for each of the nodes\n    server cp2"))
    assert rules(report) == set()
    assert report["verdict"] == "incomplete"


@pytest.mark.parametrize(
    ("sample", "change"), [("unit", lambda _, line: f"{line}\n"), ("haproxy", lambda _, line: f"/etc/a.cfg:{line}")]
)
def test_double_spacing_and_a_path_before_each_line(sample, change):
    assert rules(pasted(wrappings.each(change)(SAMPLES[sample][0]))) == {SAMPLES[sample][1]}


def test_lines_that_grep_left_out_are_not_taken_for_absent():
    numbered = wrappings.NUMBERS["grep -n"](HAPROXY).splitlines(keepends=True)
    assert rules(pasted("".join(line for line in numbered if "cp2" not in line and "cp3" not in line))) == set()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n".join(line.strip() for line in MANIFEST.split("\n")), "YAML that has lost its indentation"),
        (MANIFEST.replace("    - --", "      * --"), "YAML that has lost its indentation"),
        (" ".join(MANIFEST.split()), "lost its line breaks"),
        (" ".join(HAPROXY.split()), "lost its line breaks"),
        (MANIFEST.replace("--etcd-servers", "\u2013etcd-servers").encode("cp1252"), "not UTF-8"),
        (SAMPLES["certificate"][0].replace("\n", "\n...\n", 2), "with a part left out"),
        ("it does not work, please help\n", "Give the log"),
        ("", "Give the log"),
        (bytes(range(256)), "Give the log"),
    ],
    ids=[
        "indentation",
        "bullets",
        "yaml on a line",
        "haproxy on a line",
        "cp1252",
        "short pem",
        "prose",
        "empty",
        "binary",
    ],
)
def test_what_cannot_be_judged_says_why(text, cause):
    report = pasted(text)
    assert report["verdict"] == "incomplete"
    assert cause in gaps(report)[0]


@pytest.mark.parametrize(
    "text",
    [
        "dns: true\n" + textwrap.indent(pki.issue("a", days=(-9, -1), now=NOW).pem, "# "),
        "ca: |\n  -----BEGIN CERTIFICATE-----\n  yours\n  -----END CERTIFICATE-----\n",
        "It starts with -----BEGIN CERTIFICATE----- and ends with -----END CERTIFICATE-----\n",
    ],
    ids=["a comment", "a placeholder", "prose"],
)
def test_a_pem_marker_alone_is_no_certificate(tmp_path, text):
    assert analyze(write(tmp_path, {"a": HAPROXY, "b": text}))["verdict"] == "pass"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: textwrap.fill(text, 72),
        lambda text: textwrap.fill(text, 45, subsequent_indent="  "),
        lambda text: wrappings.fold(text, 80),
        lambda text: wrappings.fold(text, 47),
        lambda text: wrappings.MARGINS["quoted"](textwrap.fill(text, 60)),
    ],
    ids=["mail", "hanging", "terminal", "narrow terminal", "quoted"],
)
@pytest.mark.parametrize("header", ["", "E0115 10:00:00.000000    812 reflector.go:150] "])
def test_a_wrapped_message_is_joined_again(wrap, header):
    assert cutting.cut(f"{wrap(header + SAN)}\n").messages[0].strip() == header + SAN


@pytest.mark.parametrize("wrap", [lambda text: wrappings.fold(text, 67), lambda text: f"{textwrap.fill(text, 60)}\n"])
@pytest.mark.parametrize("times", [1, 3])
def test_of_two_ways_to_join_a_message_the_known_one_counts(wrap, times):
    line = "I0115 10:00:00.000000       1 log.go:245] http: TLS handshake error from 192.0.2.21:40000: EOF"
    (diagnosis,) = pasted(wrap(line) * times)["diagnoses"]
    assert diagnosis["count"] == times


def test_a_line_that_may_be_the_rest_of_a_harmless_one_is_no_pass():
    assert (
        pasted("I0115 10:00:00.000000       1 server.go:50] Serving securely\nsecond node hangs\n")["verdict"] != "pass"
    )


def test_rows_that_are_equally_long_stay_on_their_lines():
    text = "".join(f"dial tcp 192.0.2.1{n}:2379: connect: connection refused, retrying\n" for n in (1, 2, 3))
    paste = cutting.cut(text)
    assert rejoining.settings(text.split("\n")) == text.split("\n")
    assert paste.messages == [text]


@pytest.mark.parametrize("below", [pki.issue("a").key_pem, "  client-key-data: c2VjcmV0\n"], ids=["key", "setting"])
def test_no_key_is_joined_to_a_message(below):
    assert cutting.cut(f"{SAN}\n{below}").messages[0].split("\n")[0] == SAN


def test_messages_and_stack_traces_stay_on_their_lines():
    text = f"{SAN}\nError from server: etcdserver: request timed out\npanic: no\n\ngoroutine 1 [running]:\n"
    text += (
        "go.etcd.io/etcd/server/v3/etcdserver.NewServer(0xc000100000, 0x3)\n\t/src/server.go:515 +0x1d\nmain.main()\n"
    )
    assert cutting.cut(text).messages[0] == text


@pytest.mark.parametrize(
    "path",
    ["lb1/etc/haproxy/haproxy.cfg", "lb2/etc/keepalived/keepalived.conf", "cp1/etc/kubernetes/manifests/etcd.yaml"],
)
@pytest.mark.parametrize("content", ["", "See the other ticket.\n"], ids=["empty", "prose"])
def test_a_file_in_a_known_place_that_is_not_recognised(tmp_path, path, content):
    report = analyze(write(tmp_path, {**bundle(World()), path: content}))
    assert report["verdict"] != "pass"
    assert gaps(report)[0].startswith(f"{path}: it should be ")


def test_a_text_in_another_encoding_does_no_harm():
    text = HAPROXY.replace("    mode tcp", '    description "r\u00e9seau"\n    mode tcp', 1)
    assert pasted(text.encode("latin-1"))["verdict"] == "pass"


def test_the_worst_part_of_a_file_gives_its_status():
    report = pasted(f"kind: Pod\nspec:\n  containers: [\n$ cat b\n{HAPROXY}")
    assert report["inputs"][0]["status"] == "broken"
