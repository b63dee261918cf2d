"""Code that lists a kernel's variables, by language.

That code runs without approval, so it leaves no name behind and never prints an object that
could do work to describe itself, such as a lazy table.
"""

_PYTHON = """
import itertools, types
shell = space.get("get_ipython")
hidden = shell().user_ns_hidden if shell else {}
names = (
    (name, value) for name, value in list(space.items())
    if not name.startswith("_") and not (name in hidden and hidden[name] is value)
    and not issubclass(type(value), types.ModuleType)
)
for name, value in itertools.islice(names, 500):
    kind, about = type(value), ""
    package = str(kind.__module__).partition(".")[0]
    try:
        if kind in (bool, int, float, complex, type(None)):
            about = "= " + repr(value)[:80]
        elif kind in (str, bytes):
            about = "= " + repr(value[:80]) + ("..." if len(value) > 80 else "")
        elif kind in (list, tuple, set, frozenset, dict, range):
            about = "of length %d" % len(value)
        elif package == "numpy" and value.shape == () and value.dtype.kind in "biufcmMU":
            about = "= " + str(value)[:80]
        elif package in ("numpy", "pandas", "polars", "torch", "jax", "jaxlib", "scipy", "xarray"):
            about = "of shape %s" % (tuple(value.shape),)
            if kind.__name__ == "DataFrame":
                about += ", columns " + ", ".join(map(str, list(value.columns[:30])))[:400]
            else:
                about += ", %s" % value.dtype
    except Exception:
        pass
    print(("%s: %s %s" % (name, kind.__name__, about)).rstrip())
"""

LISTINGS = {
    # The person's own variables may be called `exec` or `globals`.
    "python": f"__import__('builtins').exec({_PYTHON!r}, {{'space': (lambda: 0).__globals__}})",
}
