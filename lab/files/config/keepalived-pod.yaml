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
        - {name: shell, mountPath: /bin, readOnly: true}
        - {name: build, mountPath: /etc/keepalived, readOnly: true}
        - {name: users, mountPath: /etc/passwd, readOnly: true}
        - {name: config, mountPath: /config, readOnly: true}
        - {name: scratch, mountPath: /run}
        - {name: scratch, mountPath: /tmp}
  volumes:
    - {name: usr, hostPath: {path: /usr}}
    - {name: shell, hostPath: {path: /usr/bin}}
    - {name: build, hostPath: {path: /etc/keepalived}}
    - {name: users, hostPath: {path: /etc/passwd}}
    - {name: config, hostPath: {path: /etc/local-vip}}
    - {name: scratch, emptyDir: {}}
