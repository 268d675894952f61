"""A line or more for each signature, in the words of several releases."""

from tests.support.logs import HANDSHAKE, LIST, SNI, capnslog, klog, syslog, zap

FROM = "http: TLS handshake error from 192.0.2.21:40100: "
GRPC = 'grpc: addrConn.createTransport failed to connect to {Addr: "%s", ServerName: "x", }. Err: desc = "%s"'
DOWN = "[WARNING]  (222) : Server %s is DOWN, reason: %s, check duration: 1ms. 2 active and 0 backup servers left."
NGINX = '2026/03/22 10:45:15 [error] 15#15: *1 %s while connecting to upstream, client: 192.0.2.7, upstream: "%s", b'
GONE = ": no such file or directory"
AUTHENTICATE = '"Unable to authenticate the request" err="[invalid bearer token, %s]"'
NODES = 'Get "https://api.example:6443/api/v1/nodes/cp1": '
REFUSED = "connect: connection refused"


def vrrp(message):
    return syslog(message, tag="Keepalived_vrrp")


LINES = {
    "handshake-eof": [
        klog(HANDSHAKE),
        klog(FROM + "read tcp 192.0.2.11:6443->192.0.2.21:40100: read: connection reset by peer"),
        klog("http: TLS handshake error from [2001:db8::21]:40100: EOF"),
        "http: TLS handshake error from 10.x.x.21:40100: EOF",
    ],
    "handshake-old-protocol": [
        klog(FROM + "tls: client offered an unsupported, maximum protocol version of 300"),
        klog(FROM + "tls: client offered only unsupported versions: []"),
    ],
    "handshake-not-tls": [
        klog(FROM + "tls: first record does not look like a TLS handshake"),
        klog(FROM + "client sent an HTTP request to an HTTPS server"),
        klog(FROM + "tls: oversized record received with length 20527"),
    ],
    "tls-alert-as-http": [
        r'Error:  client: etcd cluster is unavailable; error #0: malformed HTTP response "\x15\x03\x01\x00\x02\x02"',
        "malformed HTTP response \u201c\\x15\\x03\\x01\\x00\\x02\\x02\u201d",
    ],
    "etcd-plain-client": [
        zap(
            "rejected connection",
            remote_addr="192.0.2.9:1",
            error="tls: first record does not look like a TLS handshake",
        ),
        capnslog(
            'rejected connection from "192.0.2.9:1" (error "tls: first record does not look like a TLS handshake")'
        ),
    ],
    "etcd-no-preface": [klog(GRPC % ("127.0.0.1:2379", "error reading server preface: EOF"))],
    "etcd-no-tls": [klog("authentication handshake failed: tls: first record does not look like a TLS handshake")],
    "sni-file-missing": [klog(SNI, level="F"), f"Error: {SNI}"],
    "flag-file-missing": [
        f"Error: unable to load client CA file: open /pki/ca.crt{GONE}",
        klog(f'"command failed" err="open /etc/kubernetes/pki/apiserver-kubelet-client.crt{GONE}"', level="E"),
        f'error opening encryption provider configuration file "/e.yaml": open /e.yaml{GONE}',
        klog(f"Unable to create storage backend: config (&{{ /registry}}), err (open /pki/etcd.key{GONE})", level="F"),
    ],
    "name-not-covered": [
        "Unable to connect to the server: x509: certificate is valid for kubernetes, registry.corp, not api.corp",
        "Unable to connect to the server: x509: certificate is valid for 10.96.0.1, 192.0.2.11, not 192.0.2.10",
        "x509: cannot validate certificate for 192.0.2.10 because it doesn't contain any IP SANs",
        "x509: certificate is not valid for any names, but wanted to match api.example",
    ],
    "kubelet-name-not-covered": [
        'Get "https://192.0.2.10:10250/containerLogs/a/b": x509: certificate is valid for 192.0.2.11, not 192.0.2.10'
    ],
    "peer-name-mismatch": [
        zap("rejected connection on peer endpoint", error='tls: "192.0.2.12" does not match any of DNSNames ["cp1"]'),
        "error execution phase certs: certificate etcd/peer is invalid: x509: certificate is valid for cp1, not cp4",
        capnslog("rafthttp: health check for peer 1f could not connect: x509: certificate is valid for cp1, not cp2"),
    ],
    "unknown-authority": [
        'Get "https://192.0.2.10:6443/apis/autoscaling/v2/a": x509: certificate signed by unknown authority',
        klog(GRPC % ("127.0.0.1:2379", "x509: certificate signed by unknown authority")),
        capnslog("rafthttp: Get https://192.0.2.12:2380/version: x509: certificate signed by unknown authority"),
    ],
    "client-on-peer-port": [klog(GRPC % ("192.0.2.12:2380", "x509: certificate signed by unknown authority"))],
    "certificate-expired": [
        klog("Failed to list *v1.MutatingWebhookConfiguration: x509: certificate has expired or is not yet valid"),
        klog("x509: certificate has expired or is not yet valid: current time 2021-07-12T18:20:34Z is after 2021"),
    ],
    "token-signature": [
        klog(AUTHENTICATE % "square/go-jose: error in cryptographic primitive", level="E"),
        klog(AUTHENTICATE % "invalid signature, no keys found", level="E"),
    ],
    "cannot-decrypt": [
        klog(f'unable to transform key "/registry/secrets/a/b": {reason}')
        for reason in (
            "invalid padding on input",
            "identity transformer tried to read encrypted data",
            "no matching prefix found",
            "cipher: message authentication failed",
        )
    ],
    "etcd-cluster-mismatch": [
        capnslog("request sent was ignored (cluster ID mismatch: peer[9c]=f2, local=2d)", level="E"),
        zap("request cluster ID mismatch"),
    ],
    "etcd-log-lost": ["panic: tocommit(458) is out of range [lastIndex(3)]. Was the raft log corrupted?"],
    "etcd-no-space": [
        klog("etcdserver: mvcc: database space exceeded"),
        capnslog("alarm NOSPACE raised by peer 8e"),
        zap("alarm raised", alarm="NOSPACE"),
        zap("serving /health false due to an alarm", alarm="memberID:7 alarm:NOSPACE "),
        zap("failed to apply request", error="etcdserver: no space"),
    ],
    "etcd-slow-sync": [zap("slow fdatasync", took="1.2s"), capnslog("sync duration of 1.2s, expected less than 1s")],
    "etcd-too-many-learners": ["error execution phase etcd: etcdserver: too many learner members in cluster"],
    "etcd-learner-behind": [
        "error execution phase etcd: etcdserver: can only promote a learner member which is in",
        klog('"Failed to watch" err="failed to list *v1.Lease: etcdserver: rpc not supported for learner"', level="E"),
    ],
    "etcd-unhealthy": [
        "error execution phase check-etcd: etcd cluster is not healthy: context deadline exceeded",
        "Error: etcdserver: unhealthy cluster",
        "https://localhost:2379 is unhealthy: failed to commit proposal: context deadline exceeded",
        "error execution phase check-etcd: error syncing endpoints with etcd: context deadline exceeded",
    ],
    "etcd-timeout": [capnslog("publish error: etcdserver: request timed out", level="E")],
    "etcd-no-leader": [klog("etcdserver: no leader"), zap("8e9e no leader at term 6; dropping index reading msg")],
    "etcd-peer-blocked": [
        zap("prober detected unhealthy status", error="dial tcp 192.0.2.12:2380: connect: no route to host"),
        zap(
            "failed to get version",
            error='Get "https://192.0.2.12:2380/version": dial tcp 192.0.2.12:2380: i/o timeout',
        ),
    ],
    "etcd-refused": [klog(GRPC % ("127.0.0.1:2379", "dial tcp 127.0.0.1:2379: connect: connection refused"))],
    "peer-refuses-certificate": [
        zap("rejected connection", remote_addr="192.0.2.12:1", error="remote error: tls: bad certificate")
    ],
    "unexpected-eof": [
        "F0726 22:21:48.325924    1750 helpers.go:114] error: unexpected EOF",
        "error uploading configuration: Get https://192.0.2.10:16443/api/v1/namespaces/a/configmaps/b: unexpected EOF",
        klog("Unexpected EOF during watch stream event decoding: unexpected EOF"),
        "unexpected EOF",
    ],
    "endpoint-failing": [
        klog(LIST, level="E"),
        klog("Failed to list *v1.Pod: Get https://localhost:8443/api/v1/pods: net/http: TLS handshake timeout"),
    ],
    "endpoint-refused": [
        klog('Get "https://api.example/apis/a": dial tcp 192.0.2.10:443: getsockopt: connection refused'),
        "The connection to the server 192.0.2.10:6443 was refused - did you specify the right host or port?",
        syslog("[#15] failed to fetch discovery: dial tcp [::1]:6443: connect: connection refused", tag="bootkube.sh"),
    ],
    "check-rejected": [DOWN % ("k8s-https/cp1", f"Layer7 wrong status, code: {code}") for code in (401, 403)],
    "check-plaintext": [DOWN % ("api/cp1", "Layer7 wrong status, code: 400")],
    "check-not-ready": [DOWN % ("be/cp1", "Layer7 wrong status, code: 500")],
    "backend-down": [
        DOWN % ("api/cp1", "Layer4 timeout"),
        NGINX % ("connect() failed (111: Connection refused)", "192.0.2.11:6443"),
    ],
    "no-backend": [
        "192.0.2.31:4003 [02/Jan/2026:10:00:38.120] front api/<NOSRV> -1/-1/0 0 SC 1/1/0/0/0 0/0",
        "[ALERT]    (1) : backend 'api' has no server available!",
        NGINX % ("no live upstreams", "kube"),
    ],
    "proxy-config-refused": [
        "[ALERT]    (9) : config : Fatal errors found in configuration.",
        'nginx: [emerg] unknown directive "stream" in /etc/nginx/nginx.conf:8',
    ],
    "proxy-full": ["2026/03/22 10:45:15 [alert] 15#15: 768 worker_connections are not enough"],
    "vrrp-disagrees": [syslog("(VI_1) received an invalid passwd!", tag="Keepalived_vrrp")],
    "vrrp-check-failed": [syslog("VRRP_Script(chk) failed (exited with status 1)", tag="Keepalived_vrrp")],
    "node-not-found": [klog('node "cp1" not found'), klog(r'"Error getting node" err="node \"cp1\" not found"')],
    "lease-lost": [klog("leaderelection lost", level="F"), klog("failed to renew lease kube-system/kube-scheduler")],
    "probe-failed": [
        "Liveness probe failed: HTTP probe failed with statuscode: 500",
        klog('Liveness probe for "kube-apiserver-cp1_kube-system(3a):kube-apiserver" failed (failure): 500'),
        klog('"Probe failed" containerName="etcd" output="dial tcp 127.0.0.1:2379: connect: connection refused"'),
    ],
    "crash-loop": [
        "kubelet.service: Scheduled restart job, restart counter is at 405.",
        klog(r'err="failed to \"StartContainer\" for \"etcd\" with CrashLoopBackOff: back-off"'),
    ],
    "flag-rejected": [
        "Error: unknown flag: --audit-log-maxages",
        "flag provided but not defined: -snapshot-counts",
        'level=fatal msg="old-thing flag is deprecated. Use --new-thing instead."',
        klog("Unsuccessful parsing of cluster CIDR 10.0.0.0: invalid CIDR address", level="W"),
        'Error: invalid argument "2x" for "--event-ttl" flag: time: unknown unit',
        klog('"command failed" err="unrecognized feature gate: Gone"', level="E"),
        klog(r'"command failed" err="enable-admission-plugins plugin \"Gone\" is unknown"', level="E"),
    ],
    "etcd-data-damaged": [
        zap("discovery failed", level="fatal", error="walpb: crc mismatch"),
        zap("failed to recover v3 backend from snapshot", level="panic", error="failed to find database snapshot file"),
        zap("failed to open database", level="panic", error="invalid database"),
        "panic: freepages: failed to get all reachable pages (page 3: multiple references)",
    ],
    "etcd-probed": [zap("rejected connection on client endpoint", remote_addr="127.0.0.1:4", error="EOF")],
    "etcd-elections": [capnslog("8e is starting a new election at term 1")],
    "etcd-leader-elected": ["raft2020/11/16 14:20:16 INFO: raft.node: 8e elected leader 9f at term 2"],
    "backend-up": ["Server api/cp1 is UP, reason: Layer7 check passed", "[NOTICE]   (1) : Loading success."],
    "vrrp-takeover": [syslog("(VI_1) Entering MASTER STATE", tag="Keepalived_vrrp")],
    "other-backend": [
        DOWN % ("k8s-ingress/w1", "Layer7 wrong status, code: 500"),
        DOWN % ("web/w1", "Layer4 timeout"),
    ],
    "handshake-elsewhere": [syslog(klog(HANDSHAKE), tag="kubelet")],
    "through-proxy": [
        klog(f"{NODES}proxyconnect tcp: dial tcp 192.0.2.9:3128: i/o timeout", level="E"),
        klog(f"{NODES}Forbidden", level="E"),
        klog(f"{NODES}socks connect tcp 127.0.0.1:1080->192.0.2.10:6443: EOF", level="E"),
        zap("retrying", error="Error while dialing: failed to do connect handshake, response: HTTP/1.1 403"),
        '[WARNING HTTPProxy]: Connection to "https://192.0.2.11" uses proxy "http://192.0.2.9:3128".',
    ],
    "localhost-elsewhere": [klog(f"Get https://localhost:6443/api/v1/pods: dial tcp 192.0.2.77:6443: {REFUSED}")],
    "runtime-storage-unfit": ['"overlayfs" snapshotter cannot be enabled for "/data": failed to mount overlay'],
    "container-cannot-start": [
        klog("container etcd start failed in pod etcd-m2: unable to start container process: exec: no etcd", level="E"),
        klog('failed to "StartContainer" for "kube-scheduler": unable to start container process: mount', level="E"),
    ],
    "image-missing": [
        klog('"CreatePodSandbox failed" err="failed to get sandbox image \\"r.example/pause:3.8\\": i/o timeout"'),
        "[ERROR ImagePull]: failed to pull image r.example/kube-apiserver:v1.31.2: output: not found",
        klog('Back-off pulling image "r.example/etcd:3.5.15-0"', level="E"),
    ],
    "webhook-fails": [
        klog('failed calling webhook "a.example": dial tcp 10.244.1.5:6443: connect: connection refused')
    ],
    "name-not-resolved": [
        klog(f"{NODES}dial tcp: lookup api.example on 192.0.2.53:53: server misbehaving", level="E"),
        "Unable to connect to the server: dial tcp: lookup api.example: no such host",
    ],
    "http-to-https-client": [klog(f"{NODES}http: server gave HTTP response to HTTPS client")],
    "kubelet-certificate": [
        klog("part of the existing bootstrap client certificate is expired: 2020-04-11 02:01:22 +0000 UTC"),
        klog(f"unable to load bootstrap kubeconfig: stat /etc/kubernetes/bootstrap-kubelet.conf{GONE}", level="F"),
        klog("unable to read client-cert /var/lib/kubelet/pki/kubelet-client-current.pem for default-auth"),
    ],
    "kubelet-has-no-certificate": [
        klog(FROM + "no serving certificate available for the kubelet"),
        'Error from server: Get "https://192.0.2.31:10250/containerLogs/a/b/c": remote error: tls: internal error',
    ],
    "certificate-not-yet-valid": [
        "x509: certificate has expired or is not yet valid: current time 2021-07-12T18:20:34Z is before 2026"
    ],
    "certificate-misused": [zap("rejected connection", error="x509: certificate specifies an incompatible key usage")],
    "key-mismatch": ["Error: tls: private key does not match public key"],
    "client-certificate-refused": [
        klog(GRPC % ("127.0.0.1:2379", "authentication handshake failed: remote error: tls: bad certificate"))
    ],
    "token-from-the-future": [klog(AUTHENTICATE % "service account token is not valid yet", level="E")],
    "kubelet-not-set-up": [klog(f"failed to load Kubelet config file /k/config.yaml: open /k/config.yaml{GONE}")],
    "proxy-cannot-bind": [
        "[ALERT] 101/093000 (31) : Starting proxy kube: cannot bind socket [192.0.2.10:8443]",
        "[ALERT]    (31) : Binding [/h.cfg:9] for frontend a: cannot bind socket (Permission denied) for [:::6443]",
        "nginx: [emerg] bind() to 0.0.0.0:6443 failed (98: Address already in use)",
    ],
    "address-gone": [
        zap(
            "discovery failed", level="fatal", error="listen tcp 192.0.2.7:2380: bind: cannot assign requested address"
        ),
        klog('failed to validate nodeIP: node IP: "192.0.2.7" not found in the host\'s network interfaces'),
    ],
    "port-in-use": [
        "Error: failed to create listener: listen tcp 0.0.0.0:6443: bind: address already in use",
        "[ERROR Port-10250]: Port 10250 is in use",
    ],
    "disk-full": [capnslog("raft save state and entries error: write /d/0.wal: no space left on device", level="C")],
    "manifest-refused": [klog('err="/etc/kubernetes/manifests/etcd.yaml: couldn\'t parse as pod(yaml: line 9)"')],
    "etcd-diverged": [zap("corrupt check failed", level="fatal", error="8e found data inconsistency with peers")],
    "etcd-folder-unusable": [capnslog("cannot access data directory: open /d/.touch: permission denied", level="C")],
    "etcd-member-removed": [zap("server error", error="the member has been permanently removed from the cluster")],
    "etcd-members-differ": [capnslog("error validating peerURLs {ClusterID:8e}: member count is unequal", level="C")],
    "etcd-own-url-differs": [capnslog('couldn\'t find local name "e1" in the initial cluster configuration')],
    "etcd-wrong-version": [capnslog("cluster cannot be downgraded (current version: 3.3.1 is lower than 3.4)")],
    "clocks-differ": [zap("prober found high clock drift", level="warn", clock_drift="31.4s")],
    "etcd-terminated": [zap("received signal; shutting down", signal="terminated")],
    "etcd-slow-requests": [
        zap("apply request took too long", level="warn", took="2.4153s"),
        capnslog('read-only range request "key:a" took too long (1.25s) to execute', level="W"),
        capnslog("failed to send out heartbeat on time (exceeded the 100ms timeout for 2s)", level="W"),
    ],
    "etcd-peer-unreachable": [zap("prober detected unhealthy status", error="dial tcp 192.0.2.12:2380: " + REFUSED)],
    "etcd-blocked": [klog(GRPC % ("192.0.2.41:2379", "dial tcp 192.0.2.41:2379: i/o timeout"))],
    "etcd-out-of-reach": [
        klog("Error creating leases: error creating storage factory: context deadline exceeded", level="F"),
        "Error: context deadline exceeded",
    ],
    "cgroup-drivers-differ": [klog('cgroup driver: "systemd" is different from docker cgroup driver: "cgroupfs"')],
    "cgroups-unfit": ['level=fatal msg="failed to find memory cgroup (v2)"'],
    "swap-on": [klog("failed to run Kubelet: running with swap on is not supported, please disable swap!")],
    "runtime-without-cri": [klog("code = Unimplemented desc = unknown service runtime.v1.RuntimeService")],
    "runtime-config-refused": ["containerd: failed to load TOML: /etc/containerd/config.toml: (4, 1): parsing error"],
    "runtime-down": [klog(f"dial unix /run/containerd/containerd.sock: {REFUSED}", level="E")],
    "sandbox-recreated": [
        "Normal  SandboxChanged  2m (x9 over 31m)  Pod sandbox changed, it will be killed and re-created."
    ],
    "node-renamed": [klog('nodes "new" is forbidden: node "old" is not allowed to modify node "new"', level="E")],
    "host-not-clean": ["[ERROR DirAvailable--var-lib-etcd]: /var/lib/etcd is not empty"],
    "preflight-refused": ["[ERROR NumCPU]: the number of available CPUs 1 is less than the required 2"],
    "no-stable-endpoint": ["unable to add to a cluster that doesn't have a stable controlPlaneEndpoint address"],
    "shared-keys-missing": [
        "failure loading key for service account: open /etc/kubernetes/pki/sa.key: no such file or directory",
        'error downloading certs: Secret "kubeadm-certs" was not found',
    ],
    "join-token-refused": ['could not find a JWS signature in the cluster-info ConfigMap for token ID "a1b2c3"'],
    "other-cluster-ca": ['cluster CA found in cluster-info is invalid: none of the public keys "sha256:1" are pinned'],
    "name-taken": ['a Node with name "cp2" and status "Ready" already exists in the cluster.'],
    "node-password-refused": ['level=error msg="Node password rejected, duplicate hostname"'],
    "version-refused": ["this version of kubeadm only supports deploying clusters with the version >= 1.30.0"],
    "upgrade-stalled": ["static Pod hash for component etcd on Node cp1 did not change after 5m0s: timed out"],
    "server-token-differs": ['level=fatal msg="bootstrap data already found and encrypted with different token"'],
    "server-files-newer": ['level=fatal msg="/a/cred/passwd newer than datastore and could cause a cluster outage."'],
    "server-flags-differ": ['level=fatal msg="critical configuration value mismatch between servers"'],
    "cluster-reset-left": [
        'level=fatal msg="previously reset, please remove the cluster-reset flag and start normally"'
    ],
    "server-not-a-member": [
        "Failed to test data store connection: this server is a not a member of the etcd cluster. "
        "Found [s1-ab=https://192.0.2.7:2380], expect: s1-ab=https://192.0.2.11:2380"
    ],
    "member-list-unanswered": ['level=warning msg="Failed to get etcd MemberList for 192.0.2.12:3: context canceled"'],
    "kubelet-not-healthy": ["[kubelet-check] It seems like the kubelet isn't running or healthy."],
    "control-plane-did-not-start": [
        "error execution phase wait-control-plane: couldn't initialize a Kubernetes cluster"
    ],
    "docker-cgroupfs": ['[WARNING IsDockerSystemdCheck]: detected "cgroupfs" as the Docker cgroup driver.'],
    "proxy-denied": [DOWN % ("api/cp1", 'Layer4 connection problem, info: "General socket error (Permission denied)"')],
    "vrrp-two-masters": [vrrp("(A) Received advert from 192.0.2.22 with lower priority 90, forcing new election")],
    "vrrp-script-unusable": [vrrp("Disabling track script chk since not found/accessible")],
    "vip-interface-missing": [vrrp("(Line 9) WARNING - interface eth0 for vrrp_instance A doesn't exist")],
    "vrrp-priority-lowered": [vrrp("(A) Changing effective priority from 101 to 99")],
    "vrrp-priority-raised": [vrrp("(A) Changing effective priority from 99 to 101")],
    "vip-lease-forbidden": [klog('leases "plndr-cp-lock" is forbidden: User "kubernetes-admin" cannot get', level="E")],
    "lease-timeout": [klog(f"error retrieving resource lock kube-system/a: {NODES}context deadline exceeded")],
    "connection-lost": [klog(f"{NODES}http2: client connection lost")],
    "no-kubeconfig": ["The connection to the server localhost:8080 was refused - did you specify the right host?"],
    "endpoint-no-route": [klog(f"{NODES}dial tcp 192.0.2.10:6443: connect: no route to host")],
    "endpoint-timeout": [
        "Unable to connect to the server: dial tcp 192.0.2.10:443: i/o timeout",
        klog(f"{NODES}net/http: request canceled while waiting for connection (Client.Timeout exceeded)"),
    ],
    "request-timeout": [klog(f"{NODES}net/http: request canceled (Client.Timeout exceeded while awaiting headers)")],
    "service-unreachable": [klog('Get "https://10.96.0.1:443/version": dial tcp 10.96.0.1:443: i/o timeout')],
    "anonymous": [klog('nodes "w1" is forbidden: User "system:anonymous" cannot get resource "nodes"', level="E")],
    "unauthorized": [
        "error: You must be logged in to the server (Unauthorized)",
        klog("failed to list *v1.Node: Unauthorized", level="W"),
    ],
    "admin-forbidden": ['Error from server (Forbidden): User "kubernetes-admin" cannot list resource "nodes"'],
    "aggregated-api-fails": [
        klog("couldn't get resource list for metrics.k8s.io/v1beta1: unable to handle", level="E")
    ],
    "network-not-ready": [klog("NetworkReady=false reason:NetworkPluginNotReady message:not initialized", level="E")],
    "out-of-memory": ["Out of memory: Killed process 811 (kube-apiserver) total-vm:9000kB"],
    "too-many-files": [
        "error creating fsnotify watcher: too many open files",
        "inotify_add_watch /sys/fs/cgroup: no space left on device",
    ],
    "selinux-denies": [
        'type=AVC msg=audit(1.2:3): avc:  denied  { write } for  pid=7 comm="etcd" name="member" permissive=0'
    ],
    "unit-cannot-run": [
        "etcd.service: Failed at step EXEC spawning /usr/local/bin/etcd: Permission denied",
        "exec /usr/local/bin/kube-apiserver: exec format error",
    ],
    "no-default-route": ['Error: no default routes found in "/proc/net/route"'],
    "config-file-refused": [
        'no kind "KubeSchedulerConfiguration" is registered for version "kubescheduler.config.k8s.io/v1beta1"',
        "Error: error while parsing encryption provider configuration file: illegal base64 data",
        "Error: loading audit policy file: failed decoding: yaml: line 4",
    ],
    "pod-ranges-used-up": [
        "CIDR allocation failed; there are no remaining CIDRs left to allocate in the accepted range",
        "failed to mark cidr[10.9.0.0/24] at idx [0] as occupied: cidr 10.9.0.0/24 is out the range of cluster cidr",
    ],
    "service-range-changed": [
        "the cluster IP 10.96.0.1 for service kubernetes/default is not within the service CIDR 10.3.0.0/24"
    ],
    "kernel-settings": [
        "Failed to start ContainerManager invalid kernel flag: vm/overcommit_memory, expected value: 1",
        "missing required user: unknown user etcd",
    ],
    "token-refused": [
        'level=fatal msg="starting kubernetes: preparing server: failed to validate token: not authorized"'
    ],
    "etcd-join-refused": [
        "etcdserver: re-configuration failed due to not enough started members",
        "unexpected response status when trying to join etcd cluster: 500",
    ],
    "upgrade-refused": ["[ERROR ControlPlaneNodesReady]: there are NotReady control-planes in the cluster: [cp2]"],
    "kernel-module-missing": [
        'level=fatal msg="flannel exited: operation not supported"',
        "modprobe: FATAL: Module br_netfilter not found in directory /lib/modules/6.1.0",
    ],
    "probe-refused": ["Startup probe failed: HTTP probe failed with statuscode: 401"],
    "datastore-slow": [
        'level=error msg="Compact failed: failed to record compact revision: sql: transaction has ended"'
    ],
    "vrrp-fault": [vrrp("(A) Entering FAULT STATE"), vrrp("VRRP_Instance(A) Entering FAULT STATE")],
    "vrrp-standby": [vrrp("(A) Entering BACKUP STATE (init)")],
    "vrrp-config-misread": [
        vrrp("(Line 4) Unknown keyword 'priorty'"),
        vrrp("(A) No VIP specified; at least one is required"),
    ],
    "vip-interface-down": [
        vrrp("Netlink reports bond0 down"),
        vrrp("(A): entering FAULT state (interface bond0 down)"),
        vrrp("(A) entering FAULT state (no IPv4 address for interface)"),
    ],
    "server-waits": ['level=info msg="Waiting for API server to become available"'],
    "server-up": ['level=info msg="rke2 is up and running"'],
    "vrrp-flapping": ["\n".join([vrrp("(A) Entering MASTER STATE")] * 5)],
    "no-node-ready": ["Controller detected that all Nodes are not-Ready. Entering master disruption mode"],
}
