---
apiVersion: kubeadm.k8s.io/v1beta3
kind: JoinConfiguration
discovery:
  bootstrapToken:
    apiServerEndpoint: $ENDPOINT
    token: $token
    unsafeSkipCAVerification: true
nodeRegistration:
  imagePullPolicy: Never
  # This kubelet refuses `none`, and kubeadm drops an empty list.
  kubeletExtraArgs: {enforce-node-allocatable: ""}
skipPhases: [preflight]
