---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: $trial
  labels: {trial: $trial}
spec:
  replicas: $replicas
  selector:
    matchLabels: {trial: $trial}
  template:
    metadata:
      labels: {trial: $trial, app: trial}
    spec:
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: kubernetes.io/hostname
                    operator: In
                    values: $nodes
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {trial: $trial}
      terminationGracePeriodSeconds: 0
      containers:
        # The one image without which a node runs no pod at all.
        - name: pause
          image: $REGISTRY/pause:$PAUSE_TAG
