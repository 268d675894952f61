---
# kube-vip cannot be installed here. This script has its name, and like it reads its kubeconfig once. It holds no VIP.
apiVersion: v1
kind: Pod
metadata:
  name: $program
  namespace: kube-system
spec:
  hostNetwork: true
  containers:
    - name: $program
      image: $REGISTRY/busybox:1
      imagePullPolicy: Never
      command: [/stand-in/$program, manager]
      volumeMounts:
        - {name: program, mountPath: /stand-in}
        - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}
  volumes:
    - {name: program, hostPath: {path: /opt/stand-in}}
    - {name: kubeconfig, hostPath: {path: /etc/kubernetes/admin.conf}}
