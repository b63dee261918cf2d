"""What calls into Python's and the common libraries' functions do, as far as their names tell."""

import ast
import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Methods that change their object although they may also give a value.
CHANGING = _words("""
    append extend insert pop popitem popleft remove discard clear update setdefault add sort reverse
    fill resize fit partial_fit fit_transform fit_predict train step backward compile seek send
    load_state_dict set_params add_subplot add_axes twinx twiny colorbar legend""")
USUAL_MODULES = _words("np numpy os pd plt re tf torch")  # `np.sort(x)` leaves `np` as it is.
# Methods that only look, although a cell may call them and keep no value.
LOOKING = _words("""
    head tail describe info sample nunique unique value_counts count sum mean median std var min max
    corr cov quantile any all groupby query filter select keys values items get copy round astype
    sort_values sort_index dropna drop fillna duplicated drop_duplicates merge join pivot
    pivot_table agg apply map nlargest nsmallest memory_usage summary score predict tolist format
    show savefig save exists reshape isna isnull notna notnull""")
# These draw a new figure when called on a table, and change the axes when called on those.
DRAWING = _words("plot hist boxplot")
FIRST_ARGUMENT = _words("""
    shuffle fill_diagonal put place copyto heappush heappop heapify insort setattr delattr next""")
# What these give changes whenever it is used.
STATEFUL = _words("default_rng RandomState Random Generator iter open connect count cycle")
# What these give is a part of their object, or a figure together with its axes.
SHARING = _words("add_subplot add_axes twinx twiny gca view reshape ravel subplots subplot_mosaic")
# Modules whose functions leave their arguments as they are, apart from `FIRST_ARGUMENT`.
WELL_KNOWN = _words("""
    numpy pandas polars scipy matplotlib seaborn plotly altair sklearn statsmodels IPython pprint os
    json pickle joblib shutil time math logging""")
# A module's function that changes how later code behaves.
SETTING = re.compile(
    r"set($|_)|set[a-z]+$|use$|rc$|rcdefaults|chdir|filterwarnings|simplefilter|load_dotenv"
    r"|register|enable|disable|(basic)?[cC]onfig|switch_backend|append|insert|update|extend"
)
SETTING_MAGIC = re.compile(r"%(cd|env|set_env|matplotlib|config|load_ext|run|store|precision)\b")
WRITING = re.compile(r"to_|save|write|dump|export|imsave|imwrite|mkdir|makedirs|touch|ggsave")
NOT_READING = _words("""
    print Path PurePath join joinpath str format exists is_file isfile remove unlink append title
    set_title startswith endswith""")


def name_of(call: ast.Call) -> str:
    """`savefig` for `fig.savefig(…)`."""
    function = call.func
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def first_of_chain(call: ast.Call) -> ast.Call:
    """`df.groupby("a")` for `df.groupby("a").x.mean()`."""
    node: ast.AST = call.func
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return first_of_chain(node) if isinstance(node, ast.Call) else call


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)
