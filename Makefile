# Everything sets itself up. The targets that use the lab need root.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
LAB := .venv/bin/python -m lab
SCENARIOS := -s default -s outages -s critical -s survivability -s repair -s drills -s lifecycle -s platforms
export PATH := $(VENV)/bin:$(PATH)

.PHONY: setup example demo test lane-1 lane-2 checks lint sanity programs unit molecule soak campaign bench docs lab-build lab-up lab-down

setup: .venv/ready

# The link makes the checkout the collection quorate.k8s, for Ansible, pytest and mypy alike.
.venv/ready: requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed; name it with PYTHON=" * (sys.version_info < (3, 11)) or 0)'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { apt-get update -qq; apt-get install -y -qq python3-venv; }
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements.txt -r requirements-dev.txt
	mkdir -p .venv/collections/ansible_collections/quorate
	ln -sfn ../../../.. .venv/collections/ansible_collections/quorate/k8s
	echo '$(VENV)/collections' > "$$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/quorate.pth"
	touch $@

# It needs neither root nor Linux, and installs only what a user of the collection would.
example: .venv-example/ready
	@ANSIBLE_COLLECTIONS_PATH=.venv-example ANSIBLE_STDOUT_CALLBACK=quorate.k8s.summary \
		ANSIBLE_INVENTORY_UNPARSED_WARNING=false ANSIBLE_LOCALHOST_WARNING=false PYTHONWARNINGS=ignore \
		.venv-example/bin/ansible-playbook quorate.k8s.analyze -e quorate_fail_on=never \
		-e quorate_from=examples/broken-cluster.json

.venv-example/ready: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.10 or later is needed; name it with PYTHON=" * (sys.version_info < (3, 10)) or 0)'
	$(PYTHON) -m venv .venv-example
	.venv-example/bin/pip install --quiet -r requirements.txt
	mkdir -p .venv-example/ansible_collections/quorate
	ln -sfn ../../.. .venv-example/ansible_collections/quorate/k8s
	touch $@

demo: setup
	@$(LAB) demo

# What needs no running lab is done in two lanes of about equal length.
test: programs
	$(MAKE) -j2 --output-sync lane-1 lane-2
	$(MAKE) molecule

lane-1: lint sanity lab-build
	.venv/bin/pytest -q -p no:cacheprovider tests/playbooks tests/unit/reports

lane-2: setup
	.venv/bin/pytest -q tests --ignore=tests/playbooks --ignore=tests/unit/reports

checks: setup
	$(MAKE) -j1 lint unit

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy -p ansible_collections.quorate.k8s.plugins -p lab -p tools
	.venv/bin/lint-imports --no-cache
	.venv/bin/ansible-lint --offline
	.venv/bin/python -m tools.actionlint .github/workflows/*.yml
	.venv/bin/antsibull-changelog lint
	.venv/bin/antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .

sanity: setup .venv/importer/ready
	.venv/bin/python -m tools.sanity

.venv/importer/ready: | setup
	$(PYTHON) -m venv .venv/importer
	.venv/importer/bin/pip install --quiet --no-compile galaxy-importer==0.4.44 $$(grep ^ansible-core requirements-dev.txt)
	touch $@

programs: setup
	@tools/install-programs

unit: programs
	.venv/bin/pytest -q tests

molecule: setup
	.venv/bin/molecule reset
	.venv/bin/molecule test $(SCENARIOS)

# What has passed, be it a part or one of its lab tests, is not run again for the same code.
# `make soak-PART` runs one part.
SOAKS := properties $(addprefix fuzz-,proxies yaml der etcd files) ansible-oldest ansible-newest old-lab \
	$(addprefix shape-,pods names ipv6) \
	$(filter-out -s,$(SCENARIOS))
SOAKED := .venv/soaked/$(firstword $(shell { git rev-parse HEAD && git diff HEAD; } 2>/dev/null | cksum))
FUZZ_SECONDS ?= 600
ON_LAB = .venv/bin/python -m pytest -v -s --instafail -p tests.support.resuming --passed=$(SOAKED)/$@.tests \
	--ansible-inventory=/var/lib/quorate-lab/inventory.yml
# A lab that was left up has the restarts and the logs of earlier faults, which an audit reports.
NEW_LAB = $(LAB) down && $(LAB) up
THEN_DOWN = status=$$?; $(LAB) down; exit $$status

soak: setup
	@mkdir -p $(SOAKED)
	@set -e; for part in $(SOAKS); do [ -e $(SOAKED)/$$part ] || $(MAKE) soak-$$part; touch $(SOAKED)/$$part; done

soak-properties: setup
	.venv/bin/pytest -q tests/unit/formats tests/unit/edits --hypothesis-profile soak

# atheris has wheels for few versions of Python, so the other targets do without it.
soak-fuzz-%: setup
	.venv/bin/pip install --quiet atheris==3.0.0
	.venv/bin/python -m tests.fuzz $* $(FUZZ_SECONDS)

soak-ansible-%: setup
	$(NEW_LAB)
	export QUORATE_ANSIBLE && QUORATE_ANSIBLE=$$(.venv/bin/python -m tools.other_ansible $*) && \
	$(ON_LAB) -m 'not soak' tests/playbooks molecule/default/tests molecule/repair/tests; $(THEN_DOWN)

# Kubernetes, etcd, HAProxy, nginx, keepalived and systemd, each a generation older.
soak-old-lab: export QUORATE_LAB = old
soak-old-lab: setup
	$(NEW_LAB)
	$(ON_LAB) -m 'not soak' molecule/default/tests molecule/repair/tests molecule/drills/tests; $(THEN_DOWN)

soak-shape-%: export QUORATE_LAB = $*
soak-shape-%: setup
	$(NEW_LAB)
	$(ON_LAB) molecule/lifecycle/tests/test_shape.py; $(THEN_DOWN)

soak-%: setup
	$(NEW_LAB)
	$(ON_LAB) -m soak molecule/$*/tests; $(THEN_DOWN)

# It goes on where it stopped. TRIAL=N runs that one trial again.
SEED ?= 1
TRIALS ?= 60
campaign: setup
	@.venv/bin/python -m lab.campaign --seed $(SEED) --trials $(TRIALS) $(if $(TRIAL),--trial $(TRIAL))

bench: setup
	@.venv/bin/python -m tools.bench $(if $(ONLY),--only $(ONLY))

docs: setup
	.venv/bin/python -m tools.docs

lab-build: setup
	@$(LAB) build

lab-up: setup
	@$(LAB) up

lab-down: setup
	@$(LAB) down
