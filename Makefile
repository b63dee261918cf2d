# make run     JupyterLab with the extension; PROJECT=folder picks the project, ARGS adds options
# make demo    the same on a sample project and a scripted model, with no account
# make hub     a JupyterHub on this machine, with sample accounts and a sample policy
# make test    all tests
# make lint    ruff, mypy, the import layers, tsc, eslint and prettier
# make bench   the benchmarks, beside the peers, in one table; ARGS picks some
# make soak    half an hour of faults
# make dist    the sdist and the wheel, in dist/

PYTHON ?= python3
PROJECT ?= .
ARGS ?=
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/uv" pip install --quiet --python "$(BIN)/python"
INTERFACE := $(shell find labextension -name node_modules -prune -o -name lib -prune -o \
	-type f ! -name openapi.d.ts ! -name '*.tsbuildinfo' -print) jupyter_agents/api/openapi.yaml

export PATH := $(BIN):$(PATH)

.PHONY: bench soak run demo hub test lint dist prerequisites browser

run: .venv/installed
	@jupyter lab --ServerApp.root_dir="$(PROJECT)" $$([ "$$(id -u)" = 0 ] && echo --allow-root) $(ARGS)

demo: .venv/installed
	@jupyter agents demo -- $(ARGS)

hub: .venv/developing deploy/node_modules
	@JUPYTER_AGENTS_POLICY="$(CURDIR)/deploy/agents-policy.toml" \
		jupyterhub -f deploy/jupyterhub_config.py $(ARGS)

test: .venv/developing browser tests/programs/node_modules deploy/node_modules
	cd labextension && npm test
	"$(BIN)/pytest" -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/developing
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	cd labextension && npm run check

bench: .venv/developing browser
	$(INSTALL) --group bench
	python -m benchmarks $(ARGS)

soak: .venv/developing
	python -m tests.soak $(ARGS)

dist: .venv/bin/uv
	"$(BIN)/uv" build

prerequisites:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "Python 3.11 or newer is needed: install it, or name it with PYTHON=." >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "Python's venv module is needed: on Debian or Ubuntu, install python3-venv." >&2; exit 1; }
	@{ node -e 'process.exit(+(parseInt(process.versions.node) < 20))' && npm --version; } >/dev/null 2>&1 || \
		{ echo "Node.js 20 or newer, with npm, is needed to build the interface: install it." >&2; exit 1; }

browser: .venv/developing
	@command -v chromium >/dev/null || playwright install chromium >/dev/null 2>&1 || \
		{ echo "The tests need Chromium, which could not be downloaded: put chromium on PATH." >&2; exit 1; }

# The version is pinned. A lock file would hold only the binaries of the system that wrote it.
%/node_modules: %/package.json
	cd $* && npm install --no-package-lock
	@touch $@

.venv/bin/uv: | prerequisites
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check uv

# An editable install builds the interface and copies it, so a change there installs again.
.venv/installed: pyproject.toml $(INTERFACE) | .venv/bin/uv
	@echo "Installing, and building the interface. The first time, this takes a minute or two."
	$(INSTALL) --reinstall-package jupyter-agents --editable ".[claude]"
	@touch $@

.venv/developing: pyproject.toml | .venv/installed
	$(INSTALL) --group dev
	@touch $@
