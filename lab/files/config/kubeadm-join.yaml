---
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken:
    apiServerEndpoint: "$CONTROL_PLANE_ENDPOINT"
    token: $token
    unsafeSkipCAVerification: true
nodeRegistration:
  imagePullPolicy: Never
  ignorePreflightErrors: $IGNORED_CHECKS
