import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._errors import RefusedError
from plugins.module_utils._proxies.haproxy import reader
from tests.support.drafts import changes, edit
from tests.support.files import analyze, write

HEAD = "defaults\n\tmode tcp\n\ttimeout client 20s\n{defaults}\nfrontend in\n\tbind :6443\n\tdefault_backend api\n\n"
OTHER = "backend web # not ours\n\tserver w 10.0.0.9:80 check\n"
SERVERS = "\tserver a 10.0.0.1:6443 check  # first\n\tserver b 10.0.0.2:6443 check\n"
READYZ = {"check_path": "/readyz"}
WITHOUT_A = {"servers": [{"name": "a", "state": "absent"}]}


def config(backend="", defaults="", servers=SERVERS):
    return f"{HEAD.format(defaults=defaults)}backend api\n{backend}{servers}\n{OTHER}"


def edited(text, timers=False, **settings):
    return edit("haproxy", text, {"name": "api", **settings}, has_keepalive_timers=timers)


def listener(text):
    return next(found for found in reader.load({"f": text}, whole=True).listeners if found.pool == "api")


LINES = [
    "option ssl-hello-chk",
    "option tcp-check",
    "option httpchk",
    "option httpchk /healthz",
    "option httpchk GET /healthz HTTP/1.1\\r\\nHost:\\ api",
    "option httpchk GET /readyz",
    "http-check expect status 401",
    "default-server inter 10s fall 5",
    "default-server send-proxy-v2",
    "timeout server 3s",
    "timeout tunnel 10",
    "no option redispatch",
    "retries 0",
    "# a comment",
]
SOME = st.lists(st.sampled_from(LINES), max_size=4, unique=True).map(lambda lines: "".join(f"\t{x}\n" for x in lines))


@given(SOME, SOME, st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_whatever_it_starts_from_only_the_backend_changes_and_ends_up_right(backend, defaults, timers, ending):
    before = config(backend, defaults).replace("\n", ending)
    settings = {
        "idle_timeout": 3600,
        "connect_timeout": 1,
        "check_interval": 2,
        "check_fall": 2,
        "proxy_protocol": False,
    }
    after = edited(before, timers, **READYZ, **settings, retry_elsewhere=True, close_dead_sessions=True)
    assert after.partition("backend api" + ending)[0] == before.partition("backend api" + ending)[0]
    assert after.endswith(OTHER.replace("\n", ending))
    assert after.count("#") == before.count("#")
    assert after.count("\n") == after.count(ending)
    pool = listener(after)
    assert pool.idle_timeout.value == 3600
    assert pool.connect_timeout.value == 1
    assert pool.retries_elsewhere.value is True
    for server in pool.backends:
        check = server.check
        assert check.kind.value == "https"
        assert check.method == "GET"
        assert check.path == "/readyz"
        assert check.detection == 4
        assert check.accepts == [200]
        assert server.closes_sessions is True
        assert not server.proxy_protocol


@pytest.mark.parametrize(
    ("backend", "settings", "expected"),
    [
        (
            "\toption  ssl-hello-chk # old\n",
            READYZ,
            [
                "- \toption  ssl-hello-chk # old",
                "+ \toption  httpchk GET /readyz # old",
                "+ \tdefault-server check-ssl verify none",
            ],
        ),
        (
            "\toption httpchk\n\thttp-check send meth HEAD uri /livez\n\tdefault-server check-ssl verify none\n",
            READYZ,
            ["- \thttp-check send meth HEAD uri /livez", "+ \thttp-check send meth GET uri /readyz"],
        ),
        (
            "\toption httpchk GET /readyz\n\tdefault-server check-ssl verify none\n",
            {**READYZ, "check_accepts_unauthorized": True},
            ["+ \thttp-check expect rstatus ^(200|401)$"],
        ),
        ("", {"check_observes": True}, ["+ \tdefault-server observe layer4 error-limit 1"]),
        ("\ttimeout connect 1000\n", {"connect_timeout": 1}, []),
        ("", {"servers": [{"name": "c", "address": "[fd00::3]:6443"}]}, ["+ \tserver c [fd00::3]:6443 check"]),
        ("", {"servers": [{"address": "10.0.0.2:6443", "state": "absent"}]}, ["- \tserver b 10.0.0.2:6443 check"]),
        (
            "",
            {"servers": [{"name": "a", "state": "disabled"}]},
            ["- \tserver a 10.0.0.1:6443 check  # first", "+ \tserver a 10.0.0.1:6443 check disabled  # first"],
        ),
        (
            "\tdefault-server maxconn 250\n",
            {"min_connections": 4096},
            ["- \tdefault-server maxconn 250", "+ \tdefault-server maxconn 4096"],
        ),
    ],
)
def test_it_changes_only_the_lines_that_it_must(backend, settings, expected):
    assert sorted(changes(config(backend), edited(config(backend), **settings))) == sorted(expected)


@pytest.mark.parametrize(
    ("backend", "settings", "added"),
    [
        ("", READYZ, ""),
        (
            "",
            {**READYZ, "check_accepts_unauthorized": True},
            "\toption httpchk GET /readyz\n\thttp-check expect rstatus ^(200|401)$\n",
        ),
        ("\thttp-check expect status 200\n", READYZ, "\toption httpchk GET /readyz\n"),
    ],
)
def test_a_backend_with_a_rule_of_its_own_gets_its_own_request(backend, settings, added):
    defaults = "\toption httpchk GET /readyz\n\tdefault-server check-ssl verify none\n"
    assert edited(config(backend, defaults), **settings) == config(added + backend, defaults)


def test_a_server_that_verifies_goes_on_doing_so_and_the_others_do_not_have_to():
    verifying = "\tserver c 10.0.0.3:6443 check check-ssl ca-file /ca.crt\n"
    after = edited(config(servers=SERVERS + verifying), **READYZ)
    assert verifying in after
    assert after.count("check verify none") == 2


def test_a_server_goes_with_the_one_that_tracks_it():
    before = config(servers=f"{SERVERS}\tserver c 10.0.0.1:6444 track a\n")
    after = edited(before, servers=[{"name": name, "state": "absent"} for name in "ac"])
    assert [backend.name for backend in listener(after).backends] == ["b"]


def test_a_new_server_does_not_repeat_a_guid():
    before = config(servers="\tserver a 10.0.0.1:6443 guid api-a hash-key addr check\n")
    after = edited(before, servers=[{"name": "c", "address": "10.0.0.3:6443"}])
    assert changes(before, after) == ["+ \tserver c 10.0.0.3:6443 hash-key addr check"]


@pytest.mark.parametrize(
    ("text", "settings", "reason"),
    [
        (config(), {"name": "apj"}, "there is no backend or listen apj"),
        (config('\toption httpchk GET "/readyz\n'), READYZ, "cannot parse /file:10"),
        (config(), {"check_path": "/x\n\tserver evil 10.6.6.6:1"}, "may hold only"),
        (config(), {"servers": [{"address": "10.0.0.3"}]}, "HOST:PORT"),
        (config("\tdefault-server healthcheck ready\n"), READYZ, "takes its check from a healthcheck section"),
        (config(servers=f"{SERVERS}\tserver c 10.0.0.1:6444 track a\n"), WITHOUT_A, "named by `track` at /file:12"),
        (config() + "\tserver x 10.0.0.1:80 track api/a\n", WITHOUT_A, "named by `track`"),
        (config("\tuse-server a if { src 10.0.0.7 }\n"), WITHOUT_A, "named by `use-server`"),
        (config(), {"idle_timeout": 0}, "a time must be"),
        ("global\n\tmaxconn 100\n" + config(), {"min_connections": 4096}, "applies to other services too"),
    ],
)
def test_refusals(text, settings, reason):
    with pytest.raises(RefusedError, match=reason):
        edited(text, **settings)


@pytest.mark.parametrize(
    ("backend", "name", "reason"),
    [
        ("    server a 192.0.2.11:6443\n", "cp[4]", "only letters, digits"),
        ("    server-template cp 2-4 api.example:6443\n", "cp4", "makes a server cp4"),
    ],
)
def test_a_name_that_haproxy_would_refuse(backend, name, reason):
    with pytest.raises(RefusedError, match=reason):
        edited(config(backend), servers=[{"name": name, "address": "192.0.2.14:6443"}])


@pytest.mark.parametrize(("option", "is_copied"), [("check-sni cp3", False), ("check-sni api.example", True)])
def test_a_new_server_does_not_get_anothers_own_name(option, is_copied):
    before = config(servers=f"    server cp3 192.0.2.13:6443 check {option}\n")
    (added,) = changes(before, edited(before, servers=[{"name": "cp4", "address": "192.0.2.14:6443"}]))
    assert (option in added) is is_copied


@pytest.mark.parametrize(
    ("expected", "is_rejected"),
    [
        ("status 404", True),
        ("string healthy", True),
        ("status 200", False),
        ("string ok", False),
        ("status $OK", False),
    ],
)
def test_a_file_alone_shows_a_check_that_no_answer_passes(tmp_path, expected, is_rejected):
    servers = "".join(f" server cp{n} 192.0.2.1{n}:6443 check check-ssl verify none\n" for n in (1, 2, 3))
    text = f"listen api\n bind *:6443\n option httpchk GET /readyz\n http-check expect {expected}\n{servers}"
    report = analyze(write(tmp_path, {"haproxy.cfg": text}))
    assert ("lb-check-rejected" in {finding["rule"] for finding in report["findings"]}) is is_rejected
