"""The world with real keys and files. Its hosts take a rotation's steps with the product's own editors."""

import base64
import copy
import json
from datetime import timedelta
from functools import partial

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from plugins.module_utils._edits import kubeadm
from plugins.module_utils._edits import kubeconfig as kubeconfig_edits
from plugins.module_utils._formats import encryption, kubeconfig, pem, rotation, yaml_reader
from plugins.module_utils._host import issuing, storage
from plugins.module_utils._host.context import Context
from plugins.module_utils._operations.rotation.files import RotateFiles
from plugins.module_utils._protocol import edits, requests, targets
from plugins.module_utils._protocol import rotation as protocol
from plugins.plugin_utils._model import certs
from plugins.plugin_utils._model.snapshots import timestamp
from tests.support import drafts, pki
from tests.support.world import API, CP, PKI

AUTHORITIES = {"ca": f"{PKI}/ca", "etcd-ca": f"{PKI}/etcd/ca", "front-proxy-ca": f"{PKI}/front-proxy-ca"}
KUBELET_PEM = "/var/lib/kubelet/pki/kubelet-client-current.pem"
MANAGER = "kube-controller-manager"
#: By a host's file of CAs, the certificates of every host that it has to accept.
VERIFIES = {
    f"{PKI}/ca.crt": (KUBELET_PEM, f"{PKI}/apiserver-kubelet-client.crt", "/etc/kubernetes/admin.conf"),
    f"{PKI}/etcd/ca.crt": (f"{PKI}/etcd/server.crt", f"{PKI}/etcd/peer.crt", f"{PKI}/apiserver-etcd-client.crt"),
    f"{PKI}/front-proxy-ca.crt": (f"{PKI}/front-proxy-client.crt",),
    "/etc/kubernetes/kubelet.conf": (f"{PKI}/apiserver.crt",),
    "/etc/kubernetes/scheduler.conf": (f"{PKI}/apiserver.crt",),
}


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def key_text(key):
    return pki.Pair(None, key).key_pem


def load_key(text):
    return serialization.load_pem_private_key(issuing.KEY.search(text)[0].encode(), None)


def _kubeconfig(server, ca, pair):
    data = [base64.b64encode(text.encode()).decode() for text in (ca, *((pair.pem, pair.key_pem) if pair else ()))]
    user = {"client-certificate": KUBELET_PEM, "client-key": KUBELET_PEM}
    user = dict(zip(("client-certificate-data", "client-key-data"), data[1:])) or user
    cluster = {"certificate-authority-data": data[0], "server": server}
    return json.dumps({"clusters": [{"cluster": cluster}], "users": [{"user": user}]}, indent=1)


def _declared(edit, text):
    draft = drafts.draft({"/stored": text})
    kubeadm.edit(draft, "/stored", edit)
    return draft["/stored"]


class Hosts:
    """`after_step` is called whenever a step has been taken."""

    def __init__(self, world, folder, monkeypatch):
        self.world, self.folder, self.now, self._at = world, folder, world.now, ""
        self.files = {host: {} for host in world.hosts}
        self.taken, self.dependents = [], protocol.Dependents()
        self.after_step = self.require_service
        monkeypatch.setattr(storage, "read", self._read)
        self.cas = {name: pki.issue(name, now=self.now) for name in AUTHORITIES}
        token_key = pki.Pair(None, new_key())
        for host in CP:
            self.write(host, f"{PKI}/sa.key", token_key.key_pem)
            self.write(host, f"{PKI}/sa.pub", token_key.public_pem)
            for name, stem in AUTHORITIES.items():
                self.write(host, f"{stem}.crt", self.cas[name].pem)
                self.files[host][f"{stem}.key"] = self.cas[name].key_pem
                world.hosts[host]["files"][f"{stem}.key"] = {"kind": "other", "modified": 0}
        self.write("w1", f"{PKI}/ca.crt", self.cas["ca"].pem)
        for host in (*CP, "w1"):
            self._issue_leaves(host)
        #: The key that the Secrets in etcd are under, and the one that has signed the pods' tokens.
        self.secrets_key, self.tokens_key = "", pem.describe(token_key.public_pem)["public_keys"][0]

    def _read(self, path):
        return self.files[self._at].get(path)

    def like(self, text, ca):
        old = certs.decode(text)
        usages = [usage.removesuffix("Auth") for usage in old.usages]
        return pki.issue(old.common_name, self.cas[ca], now=self.now, sans=old.names, usages=usages, days=(-1, 300))

    def _issue_leaves(self, host):
        for path, record in copy.deepcopy(self.world.hosts[host]["files"]).items():
            if record["kind"] == "kubeconfig":
                own = record["certificate"].get("certificates")
                pair = own and self.like(own[0], "ca")
                self.write(host, path, _kubeconfig(record["server"], self.cas["ca"].pem, pair))
            elif record.get("certificates") and not path.endswith("ca.crt"):
                ca = "etcd-ca" if "etcd" in path else "front-proxy-ca" if "front" in path else "ca"
                pair = self.like(record["certificates"][0], ca)
                self.write(host, path, pair.pem + (pair.key_pem if path == KUBELET_PEM else ""))
                if path != KUBELET_PEM:
                    self.write(host, path.replace(".crt", ".key"), pair.key_pem)

    def write(self, host, path, text):
        """The evidence follows, with what each port serves."""
        self.files[host][path] = text
        record = self.world.hosts[host]["files"].get(path, {})
        if record.get("kind") == "other":
            return
        kind = "kubeconfig" if path.endswith(".conf") else "encryption" if path.endswith(".yaml") else "pem"
        self.world.put(host, path, kind, text)
        if record.get("certificates") and not certs.decode(record["certificates"][0]).is_ca:
            old, new = (json.dumps(one["certificates"][0]) for one in (record, pem.describe(text)))
            for name, evidence in self.world.hosts.items():
                self.world.hosts[name] = json.loads(json.dumps(evidence).replace(old, new))

    def certificates(self, host, path, piece="certificate"):
        text = self.files[host].get(path, "")
        if text and path.endswith(".conf"):
            text = kubeconfig.embedded(kubeconfig_edits.settings(text, path), piece)
        return certs.decode_all(pem.describe(text)["certificates"])

    def encryption_keys(self, host):
        text = self.files[host].get(f"{PKI}/encryption.yaml")
        groups = encryption.describe(yaml_reader.load(text), str) if text else []
        return [key["name"] for key in groups[0]["keys"]] if groups else [""]

    def require_service(self):
        """Every host accepts what any host uses."""
        for host, files in self.files.items():
            for trust, paths in VERIFIES.items():
                is_down = "error" in self.world.hosts[host] and trust.endswith(".crt")  # its kubelet has no clients
                roots = () if is_down else self.certificates(host, trust, "ca")
                for other, path in ((other, path) for other in self.files for path in paths):
                    chain = self.certificates(other, path)
                    assert not (roots and chain) or certs.chains_to(chain, roots), f"{host}:{trust}, {other}:{path}"
            if host in CP:
                self._require_keys(host, files)

    def _require_keys(self, host, files):
        signing = next(word for word in self.world.process(host, MANAGER)["argv"] if "signing-cert-file" in word)
        (signer,) = self.certificates(host, signing.partition("=")[2])
        assert pem.describe(files[f"{PKI}/ca.key"])["private_keys"] == [signer.key]
        for stem in AUTHORITIES.values():
            assert pem.describe(files[f"{stem}.key"])["private_keys"] == [self.certificates(host, f"{stem}.crt")[0].key]
        signers = {pem.describe(self.files[other][f"{PKI}/sa.key"])["private_keys"][0] for other in CP}
        assert {*signers, self.tokens_key} <= set(pem.describe(files[f"{PKI}/sa.pub"])["public_keys"])
        assert {self.secrets_key, *(self.encryption_keys(other)[0] for other in CP)} <= set(self.encryption_keys(host))

    def serves_old_clients(self):
        roots = certs.decode_all([self.cas["ca"].pem])
        return all(certs.chains_to(self.certificates(host, f"{PKI}/apiserver.crt"), roots) for host in CP)

    # The hosts' answers

    def answers(self):
        handlers = {
            "Apply": self._apply,
            "RequestCertificates": self._request,
            "SignCertificates": self._sign,
            "MakeTransportKey": lambda host, request: requests.Pems(["recipient"]),
            "EncryptRotation": lambda host, request: requests.Pems(["encrypted"]),
            "FindDependents": lambda host, request: self.dependents if request.in_cluster else protocol.Dependents(),
        }
        return {(name, host): partial(handler, host) for name, handler in handlers.items() for host in self.files}

    def _request(self, host, request):
        keys = {issuing._new_key_path(one): key_text(new_key()) for one in request.certificates}
        self.files[host].update(keys)
        return requests.Pems([pki.Pair(None, load_key(text)).public_pem for text in keys.values()])

    def _sign(self, host, request):
        signed = []
        for one in request.certificates:
            ca = certs.decode(one.terms.authority["certificate"]).raw
            key = load_key(self.files[host][one.terms.authority["key_path"]])
            assert key.public_key() == ca.public_key()
            builder = x509.CertificateBuilder(
                ca.subject,
                x509.Name.from_rfc4514_string(",".join(f"{name}={value}" for name, value in reversed(one.subject))),
                serialization.load_pem_public_key(one.request.encode()),
                x509.random_serial_number(),
                self.now.replace(tzinfo=None) - timedelta(1),
                self.now.replace(tzinfo=None) + timedelta(365),
            )
            if one.names:
                builder = builder.add_extension(x509.SubjectAlternativeName(map(pki._san, one.names)), critical=False)
            signed.append(pki.Pair(builder.sign(key, hashes.SHA256()), None).pem)
        return requests.Pems(signed)

    def _apply(self, host, request):
        change, self._at = request.change, host
        target = change.target
        if isinstance(target, protocol.BeginRotation):
            self._begin(host, target, change.edits)
        elif isinstance(target, protocol.CopyRotation):
            folder = f"{rotation.FOLDER}/{target.name}/"
            self.files[host] |= {path: text for path, text in self.files[target.source].items() if folder in path}
            self._record(host, self.world.hosts[target.source]["rotations"][target.name])
        elif isinstance(target, protocol.RecordStage):
            for state in target.states:
                self._record(host, state)
        elif isinstance(target, protocol.RotateFiles):
            for path, text in RotateFiles(Context(None), target, change.edits).draft().items():
                self.write(host, path, text)
        elif isinstance(target, (targets.Reconfigure, targets.KubeadmConfig)):
            self._reconfigure(host, target, change.edits)
        elif isinstance(target, protocol.RewriteEncrypted):
            self.secrets_key = self.encryption_keys(host)[0]
        elif isinstance(target, protocol.RefreshTokens):
            self.tokens_key = pem.describe(self.files["cp1"][f"{PKI}/sa.key"])["private_keys"][0]
        entry = {"run": "1", "name": change.name, "step": change.summary, "subject": targets.store(target)}
        if target.is_always_journaled:
            self.world.hosts[host]["repairs"] = [{**entry, "state": "done"}]
        self.taken.append((host, target))
        self.after_step()

    def _record(self, host, state):
        reached = {stage: moment or timestamp(self.now) for stage, moment in state["reached"].items()}
        self.world.hosts[host].setdefault("rotations", {})[state["name"]] = {**state, "reached": reached}

    def _begin(self, host, target, given):
        state, old, new = dict(target.state), self.files[host].get(target.old_key, ""), key_text(new_key())
        if given:
            wanted, before = given[0], pki.Pair(certs.decode(state["old"]).raw, load_key(old))
            name = wanted.subject[0][1] if wanted.subject else certs.decode(wanted.supplied or state["old"]).common_name
            new = (self.folder / "ca.key").read_text() if wanted.supplied else new if wanted.subject else old
            state["new"] = wanted.supplied or pki.issue(name, now=self.now, key=load_key(new), days=(-1, 7000)).pem
            state["cross_signed"] = pki.issue(name, before, now=self.now, key=load_key(new), ca=True).pem
        elif state["name"] == rotation.ENCRYPTION_KEY:
            new = base64.b64encode(b"k" * 32).decode()
        else:
            state["old"], state["new"] = (pki.Pair(None, load_key(text)).public_pem for text in (old, new))
        self.files[host] |= {rotation.key_path(state["name"], "old"): old, rotation.key_path(state["name"], "new"): new}
        self._record(host, state)

    def _reconfigure(self, host, target, given):
        for edit in given:
            if isinstance(edit, edits.SetFlag):
                self.world.flag(host, target.component, edit.flag, edit.value)
            elif isinstance(edit, edits.PutFile):
                self.write(host, edit.path, json.loads((self.folder / "files.json").read_text())[edit.path])
            elif isinstance(edit, edits.ClusterConfiguration):
                self.world.object("kubeadm-config", partial(_declared, edit))
        if getattr(target, "component", API) == MANAGER and not any(isinstance(one, edits.PutFile) for one in given):
            self.world.hosts[host]["files"].pop(f"{PKI}/ca-signing.crt", None)  # no flag names it any more
