---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      # There is one worker, so the second replica has to run on a control-plane node.
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: web}
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: $REGISTRY/busybox:1
          args: [httpd, -f, -p, "8080", -h, /etc]
          readinessProbe:
            httpGet: {path: /hostname, port: 8080}
            periodSeconds: 3
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  clusterIP: "$WORKLOAD"
  selector: {app: web}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: default}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: web}
