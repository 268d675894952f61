---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: $pod, namespace: default}
spec:
  selector:
    matchLabels: {app: $pod}
  template:
    metadata:
      labels: {app: $pod}
    spec:
      nodeSelector: {kubernetes.io/hostname: $WORKER}
      terminationGracePeriodSeconds: 1
      containers:
        - name: client
          image: $REGISTRY/busybox:1
          args: [sleep, "$seconds"]
