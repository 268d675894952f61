---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration:
  imagePullPolicy: Never
  ignorePreflightErrors: $IGNORED_CHECKS
localAPIEndpoint:
  advertiseAddress: "$address"
skipPhases: [addon/coredns]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$KUBERNETES
imageRepository: $REGISTRY
controlPlaneEndpoint: "$CONTROL_PLANE_ENDPOINT"
networking:
  serviceSubnet: "$SERVICE_NETWORK"
apiServer:
  certSANs: ["$other_name"]
  extraArgs:
    # Without it, open watches hold up every restart for half a minute.
    - name: shutdown-watch-termination-grace-period
      value: 2s
dns:
  imageTag: v$COREDNS
etcd:
  local:
    imageTag: $ETCD_TAG
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# The hosts have no cgroup controllers, and share one disk and its swap.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: [none]
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard:
  nodefs.available: 0%
  nodefs.inodesFree: 0%
  imagefs.available: 0%
# Faults crash containers on purpose. Do not make their undoing wait for minutes of back-off.
fileCheckFrequency: 2s
featureGates:
  KubeletCrashLoopBackOffMax: true
crashLoopBackOff:
  maxContainerRestartPeriod: 3s
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
clusterCIDR: "$POD_NETWORK"
# Zero leaves a setting alone. These belong to the machine that the lab runs on.
conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
oomScoreAdj: 0
