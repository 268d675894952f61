---
namespace: quorate
name: k8s
version: 1.0.0
readme: README.md
authors:
  - The quorate.k8s maintainers
description: Find out which machine your self-managed Kubernetes control plane can lose, and what is wrong with it.
license:
  - Apache-2.0
# Galaxy requires a URL. The project has no public home yet, and the domain .invalid leads nowhere.
repository: https://quorate.invalid/k8s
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
