# `make hooks` installs these. They run the tools that `make lint` does, so they download nothing.
# The slow checks (mypy, tsc and eslint) are left to `make lint`.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types_or: [python, markdown]
      - id: layers
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        files: ^jupyter_agents/.*\.py$
        pass_filenames: false
      - id: prettier
        name: prettier
        entry: labextension/node_modules/.bin/prettier --write --ignore-unknown --log-level warn
          --ignore-path labextension/.prettierignore
        language: system
        files: ^labextension/
      - id: reference
        name: reference from the code
        entry: .venv/bin/python -m docs.reference
        language: system
        files: ^(jupyter_agents/.*\.py|docs/reference\.(md|py))$
        pass_filenames: false
