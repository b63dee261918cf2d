"""An environment in miniature, and a command that changes its package as pip would."""

PACKAGES = ".venv/lib/python3/site-packages"
DOWNGRADE = (
    f"(cd {PACKAGES}; rm -r tabulate-0.9.0.dist-info; mkdir tabulate-0.8.10.dist-info; "
    "echo old | tee tabulate.py tabulate-0.8.10.dist-info/METADATA)"
)


def make_environment(folder):
    """Gives the package's module, which says "new"."""
    (packages := folder / PACKAGES).joinpath("tabulate-0.9.0.dist-info").mkdir(parents=True)
    (folder / ".venv/pyvenv.cfg").touch()
    for name in ("tabulate.py", "tabulate-0.9.0.dist-info/METADATA"):
        (packages / name).write_text("new\n")
    return packages / "tabulate.py"
