"""What has gone, and what to write instead."""


def _use(**successors: str) -> dict[str, str]:
    """Keys spell dots as double underscores."""
    return {old.replace("__", "."): f"Use {new}." for old, new in successors.items()}


BUILTINS = _use(
    xrange="range",
    raw_input="input",
    unicode="str",
    basestring="str",
    unichr="chr",
    long="int",
    reduce="functools.reduce",
    reload="importlib.reload",
    execfile="runpy.run_path",
    cmp="(a > b) - (a < b)",
)

GONE = _use(
    numpy__float="float, or np.float32 for data that a model takes",
    numpy__int="int",
    numpy__object="object",
    numpy__str="str",
    numpy__complex="complex",
    numpy__unicode="str",
    numpy__float_="np.float64",
    numpy__NaN="np.nan",
    numpy__NAN="np.nan",
    numpy__Inf="np.inf",
    numpy__infty="np.inf",
    numpy__Infinity="np.inf",
    numpy__product="np.prod",
    numpy__cumproduct="np.cumprod",
    numpy__alltrue="np.all",
    numpy__sometrue="np.any",
    numpy__asscalar="array.item()",
    numpy__alen="len",
    numpy__rank="np.ndim",
    numpy__mat="np.asmatrix",
    scipy__misc__imread="np.asarray(PIL.Image.open(path))",
    scipy__misc__imsave="PIL.Image.fromarray(array).save(path)",
    scipy__misc__imresize="PIL.Image.Image.resize",
    scipy__misc__toimage="PIL.Image.fromarray",
    scipy__misc__logsumexp="scipy.special.logsumexp",
    sklearn__cross_validation="sklearn.model_selection",
    sklearn__grid_search="sklearn.model_selection",
    sklearn__externals__joblib="the joblib package",
    sklearn__datasets__fetch_mldata="sklearn.datasets.fetch_openml",
    sklearn__datasets__load_boston="sklearn.datasets.fetch_california_housing",
    PIL__Image__ANTIALIAS="Image.LANCZOS",
    pandas__np="numpy itself",
    time__clock="time.perf_counter",
    sys__maxint="sys.maxsize",
    os__getcwdu="os.getcwd",
    inspect__getargspec="inspect.getfullargspec",
    fractions__gcd="math.gcd",
    itertools__izip="zip",
    itertools__imap="map",
    itertools__ifilter="filter",
    urllib__urlretrieve="urllib.request.urlretrieve",
    urllib__urlopen="urllib.request.urlopen",
    urllib2="urllib.request",
    urlparse="urllib.parse",
    cPickle='pickle, with encoding="latin1" for files from Python 2',
    cStringIO="io.StringIO or io.BytesIO",
    StringIO="io.StringIO or io.BytesIO",
    ConfigParser="configparser",
    Queue="queue",
    Tkinter="tkinter",
    **{
        f"collections__{name}": f"collections.abc.{name}"
        for name in "Callable Iterable Iterator Mapping MutableMapping Sequence Set Sized".split()
    },
)

# The library that must be in use, if any; the problem; the fix.
METHODS = {
    **{
        f"iter{name}": ("", f"iter{name} no longer exists.", f"Use {name}().")
        for name in ("items", "keys", "values")
    },
    "has_key": ("", "has_key no longer exists.", "Use: key in dictionary"),
    "tostring": ("numpy", "Arrays no longer have tostring.", "Use tobytes()."),
    "as_matrix": ("pandas", "Data frames no longer have as_matrix.", "Use to_numpy()."),
    "ix": ("pandas", "Data frames no longer have ix.", "Use loc or iloc."),
    "print_node_timing": ("cntk", "Nodes are fused, so they have no times.", "Use start_profiler."),
}

IN_PYTHON = "Write the function in Python, as a subclass of UserFunction."
REFUSED = {
    "HTKMLFBinaryDeserializer": "Use the text form of the labels, with HTKMLFDeserializer.",
    "LatticeDeserializer": "Train with cross_entropy_with_softmax or forward_backward.",
    "lattice_sequence_with_softmax": "Train with cross_entropy_with_softmax or forward_backward.",
    "custom_proxy_op": IN_PYTHON,
    "set_node_timing": "Nodes are fused, so they have no times. Use start_profiler.",
    "install_samples": "Download CNTK's samples from its repository.",
}

# A pattern for the refused values of an argument; the problem; the fix.
CNTK_ARGUMENTS = {
    "sharing": ("False", "Kernels are always shared.", "Write a local layer with times()."),
}

# A pattern in a line that Python refuses; a stand-in that it takes; the problem; the fix.
SYNTAX = [
    (r"\bprint\b *(>>)?(?= *[^ (=.])", "_ = ", "print is a function.", "Write print(...)."),
    (r"\bprint\b(?= *\(.*\) *[%+,])", "_ = ", "print is a function.", "Write print(...)."),
    (r"\bexec +(?=[^ (])", "_ = ", "exec is a function.", "Write exec(...)."),
    (
        r"(\bexcept\b.*), *(\w+) *:",
        r"\1 as \2:",
        "This except is Python 2's.",
        "Write: except E as e",
    ),
    (r"(\braise +[\w.]+) *,", r"\1 +", "This raise is Python 2's.", 'Write: raise E("text")'),
    (r"<>", "!=", "Python 3 has no <>.", "Use !=."),
    (r"\b(\d+)[lL]\b", r"\1", "Python 3 has no long literals.", "Drop the L."),
    (r"(?<![\w.])0([0-7]+)\b", r"0o\1", "Octal numbers need a prefix.", "Begin it with 0o."),
    (r"\bur(?=['\"])", "r", "Python 3 has no ur strings.", "Drop the u."),
    (r"\basync\b(?= *[=,)])", "async_", "async is now a keyword.", "Rename it."),
    (r"lambda *\((.*?)\) *:", r"lambda \1:", "Parameters cannot be tuples.", "Unpack in the body."),
]
