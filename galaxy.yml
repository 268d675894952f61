---
namespace: quorate
name: k8s
version: 0.1.0
readme: README.md
authors:
  - The quorate.k8s maintainers
description: Find out which machine your self-managed Kubernetes control plane can lose, and what is wrong with it.
license:
  - Apache-2.0
# Galaxy requires this key. The project has no public home yet.
repository: ""
tags: [infrastructure, kubernetes, etcd, haproxy, kubeadm, linux]
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - changelogs/.plugin-cache.yaml
  - changelogs/fragments
  - lab
  - molecule
  - pyproject.toml
  - quorate-backups
  - quorate-report
  - requirements-dev.txt
  - tests
  - tools
