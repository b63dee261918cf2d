# make run     JupyterLab with the extension; PROJECT=folder picks the project, ARGS adds options
# make demo    the same on a sample project and a scripted model, with no account
# make hub     a JupyterHub on this machine, with sample accounts, a policy and the scripted model
# make watch   JupyterLab, with the interface rebuilt and the server restarted as you edit
# make test    all tests, but those of `make test-others`: Gemini CLI, Copilot CLI, Goose and Aider
# make test-installs  the wheel on the oldest JupyterLab, and beside Jupyter AI
# make lint    ruff, mypy, the import layers, tsc, eslint and prettier
# make hooks   has git run the quick checks before each commit
# make docs    the manual, in docs/_build/; `reference` and `screenshots` write its generated parts
# make bench   the benchmarks, beside the peers, in one table; ARGS picks some
# make soak    half an hour of faults, then 1,000 rounds of four writers
# make lock    pins new dependencies in constraints.txt; ARGS=--upgrade moves every pin
# make newest  all checks, on the newest release of every Python dependency
# make dist    the sdist and the wheel, in dist/

PYTHON ?= python3
PROJECT ?= .
ARGS ?=
TEST_WITH ?=
BIN := $(CURDIR)/.venv/bin
LOCKED ?= --constraints constraints.txt --build-constraints constraints.txt
INSTALL := "$(BIN)/uv" pip install --quiet --python "$(BIN)/python" $(LOCKED)
INTERFACE := $(shell find labextension -name node_modules -prune -o -name lib -prune -o \
	-type f ! -name openapi.d.ts ! -name '*.tsbuildinfo' -print) jupyter_agents/api/openapi.yaml

AS_ROOT = $$([ "$$(id -u)" = 0 ] && echo --allow-root)
OFFLINE = unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' -
INSTALLS := .venv/installs
INSTALL_IN := "$(BIN)/uv" pip install --quiet --python $(INSTALLS)
STAMPS := .venv/installed .venv/developing .venv/documenting
LINK := .venv/share/jupyter/labextensions/jupyter-agents

# This is for the programs that ours start. Apple's make ignores it, so recipes name paths.
export PATH := $(BIN):$(PATH)

.PHONY: bench soak run demo hub test test-others lint lint-python lint-interface dist prerequisites browser
.PHONY: docs reference screenshots hooks watch watch-types watch-tsc watch-bundle watch-server
.PHONY: lock newest test-installs

run: .venv/installed
	@"$(BIN)/jupyter" lab --ServerApp.root_dir="$(PROJECT)" $(AS_ROOT) $(ARGS)

# The first job gets the terminal, and only with one does Jupyter stop cleanly at an interrupt.
watch: .venv/developing
	@$(MAKE) --no-print-directory -j 4 watch-server watch-types watch-tsc watch-bundle

watch-types:
	@cd labextension && "$(BIN)/watchfiles" --verbosity warning "npm run --silent types" ../jupyter_agents/api/openapi.yaml

watch-tsc:
	@cd labextension && npx tsc --watch --preserveWatchOutput

# This replaces the installed copy of the interface with a link to the built one.
watch-bundle:
	@cd labextension && "$(BIN)/jupyter-builder" watch .

watch-server:
	@"$(BIN)/watchfiles" --filter python --sigint-timeout 30 \
		"jupyter lab --ServerApp.root_dir='$(PROJECT)' $(AS_ROOT) -y --no-browser $(ARGS)" jupyter_agents

demo: .venv/installed
	@"$(BIN)/jupyter" agents demo -- $(ARGS)

hub: .venv/developing deploy/node_modules
	@"$(BIN)/jupyterhub" -f deploy/sample_course.py $(ARGS)

test: .venv/developing .venv/seaweedfs browser tests/programs/node_modules deploy/node_modules
	cd labextension && npm test
	$(TEST_WITH) "$(BIN)/pytest" -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

# These programs get a network of their own, with nothing in it but the scripted model.
test-others: .venv/developing tests/programs/node_modules \
		tests/other_agents/node_modules tests/other_agents/.venv/bin/aider
	$(OFFLINE) "$(BIN)/pytest" tests/other_agents $(ARGS)

tests/other_agents/.venv/bin/aider: | .venv/bin/uv
	"$(BIN)/uv" venv --quiet --clear --python ">=3.10,<3.13" tests/other_agents/.venv
	"$(BIN)/uv" pip install --quiet --python tests/other_agents/.venv aider-chat==0.86.2

# The environments: a JupyterLab 4.4 that is kept, the oldest release that we allow of every
# dependency, and Jupyter AI. The wheel takes the interface that is built already.
test-installs: .venv/developing browser
	rm -rf $(INSTALLS)/*
	SKIP_JUPYTER_BUILDER=1 "$(BIN)/uv" build --quiet --wheel --out-dir $(INSTALLS)
	for name in kept oldest jupyter-ai; do \
		"$(BIN)/uv" venv --quiet --python "$(BIN)/python" $(INSTALLS)/$$name || exit; done
	$(INSTALL_IN)/kept jupyterlab==4.4.0 notebook
	$(INSTALL_IN)/kept $(INSTALLS)/*.whl "jupyterlab==4.4.*"
	$(INSTALL_IN)/oldest --resolution lowest-direct --requirements pyproject.toml
	$(INSTALL_IN)/oldest $(INSTALLS)/*.whl
	$(INSTALL_IN)/jupyter-ai "jupyter-ai[jupyternaut]==3.2.*" jupyterlab
	$(INSTALL_IN)/jupyter-ai $(INSTALLS)/*.whl
	$(OFFLINE) "$(BIN)/pytest" tests/installs $(ARGS)

lint: lint-python lint-interface

lint-python: .venv/developing
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

lint-interface: .venv/developing
	cd labextension && npm run check

hooks: .venv/developing
	$(INSTALL) --group hooks
	"$(BIN)/pre-commit" install

docs: .venv/documenting
	"$(BIN)/sphinx-build" --quiet --fail-on-warning --fresh-env docs docs/_build

reference: .venv/installed
	"$(BIN)/python" -m docs.reference

screenshots: .venv/developing browser tests/programs/node_modules
	"$(BIN)/python" -m docs.screenshot

bench: .venv/developing .venv/restic browser
	$(INSTALL) --group bench
	"$(BIN)/python" -m benchmarks $(ARGS)

soak: .venv/developing
	"$(BIN)/python" -m tests.soak $(ARGS)
	"$(BIN)/python" -m tests.soak.writers

dist: .venv/bin/uv
	"$(BIN)/uv" build
	cp constraints.txt dist/

lock: .venv/bin/uv
	"$(BIN)/uv" pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --group docs --group bench --group hooks --group notebook \
		--output-file constraints.txt pyproject.toml $(ARGS)

# The next target that you make puts the pinned versions back.
newest:
	rm -f $(STAMPS)
	$(MAKE) --keep-going LOCKED=--upgrade lint docs test; passed=$$?; rm -f $(STAMPS); exit $$passed

prerequisites:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "Python 3.11 or newer is needed: install it, or name it with PYTHON=." >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "Python's venv module is needed: on Debian or Ubuntu, install python3-venv." >&2; exit 1; }
	@{ node -e 'process.exit(+(parseInt(process.versions.node) < 20))' && npm --version; } >/dev/null 2>&1 || \
		{ echo "Node.js 20 or newer, with npm, is needed to build the interface: install it." >&2; exit 1; }

browser: .venv/developing
	@command -v chromium >/dev/null || "$(BIN)/playwright" install chromium >/dev/null 2>&1 || \
		{ echo "The tests need Chromium, which could not be downloaded: put chromium on PATH." >&2; exit 1; }

# The version is pinned. A lock file would hold only the binaries of the system that wrote it.
%/node_modules: %/package.json
	cd $* && npm install --no-package-lock
	@touch $@

# The backup is tested on a real S3 server, and measured beside restic.
.venv/seaweedfs .venv/restic: | .venv/bin/uv
	@command -v micromamba >/dev/null || \
		{ echo "$(@F) is needed, and is installed from conda-forge: put micromamba on PATH." >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/$@" --override-channels --channel conda-forge $(@F) || \
		{ rm -rf $@; exit 1; }

.venv/bin/uv: | prerequisites
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check uv

# An editable install builds the interface and copies it, so a change there installs again.
.venv/installed: pyproject.toml constraints.txt $(INTERFACE) | .venv/bin/uv
	@echo "Installing, and building the interface. The first time, this takes a minute or two."
	@[ ! -L $(LINK) ] || rm $(LINK)
	$(INSTALL) --reinstall-package jupyter-agents --editable ".[claude]"
	@touch $@

# Notebook 7 is kept apart, since it would add its own extension to every test's JupyterLab.
.venv/developing: pyproject.toml constraints.txt | .venv/installed
	$(INSTALL) --group dev
	$(INSTALL) --no-deps --target .venv/notebook --group notebook
	@touch $@

.venv/documenting: pyproject.toml constraints.txt | .venv/bin/uv
	$(INSTALL) --group docs
	@touch $@
