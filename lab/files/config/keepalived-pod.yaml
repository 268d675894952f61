---
# There is no keepalived image, so the pod borrows the host's binary and libraries.
apiVersion: v1
kind: Pod
metadata:
  name: keepalived
  namespace: kube-system
spec:
  hostNetwork: true
  containers:
    - name: keepalived
      image: $REGISTRY/pause:$PAUSE_TAG
      imagePullPolicy: Never
      command: [/usr/sbin/keepalived, --dont-fork, --log-console, -f, /config/keepalived.conf]
      securityContext:
        capabilities: {add: [NET_ADMIN, NET_BROADCAST, NET_RAW]}
      volumeMounts:
        - {name: usr, mountPath: /usr, readOnly: true}
        - {name: users, mountPath: /etc/passwd, readOnly: true}
        - {name: config, mountPath: /config, readOnly: true}
        - {name: scratch, mountPath: /run}
        - {name: scratch, mountPath: /tmp}
  volumes:
    - {name: usr, hostPath: {path: /usr}}
    - {name: users, hostPath: {path: /etc/passwd}}
    - {name: config, hostPath: {path: /etc/local-vip}}
    - {name: scratch, emptyDir: {}}
