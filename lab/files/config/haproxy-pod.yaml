---
# There is no HAProxy image, so the pod borrows the host's binary and libraries.
apiVersion: v1
kind: Pod
metadata:
  name: haproxy
  namespace: kube-system
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
    - name: haproxy
      image: $REGISTRY/pause:$PAUSE_TAG
      imagePullPolicy: Never
      command: [/usr/sbin/haproxy, -W, -db, -f, /config/haproxy.cfg]
      volumeMounts:
        - {name: usr, mountPath: /usr, readOnly: true}
        - {name: config, mountPath: /config, readOnly: true}
  volumes:
    - {name: usr, hostPath: {path: /usr}}
    - {name: config, hostPath: {path: /etc/local-proxy}}
