---
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
nodeRegistration:
  imagePullPolicy: Never
  # This kubelet refuses `none`, and kubeadm drops an empty list.
  kubeletExtraArgs: {enforce-node-allocatable: ""}
skipPhases: [preflight, addon/coredns]
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v$KUBERNETES
imageRepository: $REGISTRY
controlPlaneEndpoint: $ENDPOINT
apiServer:
  certSANs: [$ENDPOINT_NAME]
  extraArgs:
    # Without it, open watches hold up every restart for half a minute.
    shutdown-watch-termination-grace-period: 2s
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
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard:
  nodefs.available: 0%
  nodefs.inodesFree: 0%
  imagefs.available: 0%
fileCheckFrequency: 2s
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
clusterCIDR: $POD_NETWORK
# Zero leaves a setting alone. These belong to the machine that the lab runs on.
conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
oomScoreAdj: 0
featureGates:
  NFTablesProxyMode: true
