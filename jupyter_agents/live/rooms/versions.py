"""The releases that merging needs. The package also installs beside older ones."""

from importlib.metadata import version

from packaging.version import Version

OLDEST = {"jupyterlab": "4.6", "jupyter-server-ydoc": "3.0.4", "pycrdt": "0.14"}


def fault() -> str | None:
    """Why our rooms cannot be used with the installed releases, with the fix."""
    old = [
        f"{name} {version(name)}"
        for name, oldest in OLDEST.items()
        if Version(version(name)) < Version(oldest)
    ]
    if not old:
        return None
    return (
        f"Merging needs newer releases than {', '.join(old)}: run "
        '`pip install "jupyter-collaboration>=5.0.4,<5.1" "pycrdt>=0.14"`, which also brings '
        "JupyterLab 4.6 or newer, then restart Jupyter."
    )
