"""The table of what has gone or changed. `regrad run` applies it, and `regrad check` reports it.

A rule with a `supply` is one that `regrad run` handles. One without needs an edit.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from regrad_cli.run.era import HOME, Era


class Rule(NamedTuple):
    fix: str  # the edit that makes `regrad run` unnecessary
    supply: str = ""  # "module:attribute"; a leading dot stands for the package `old`
    when: str = ""  # a condition on the era
    changed: bool = False  # the name still exists, and does something else
    starred: bool = True  # `import *` brought it
    library: str = ""  # whose objects have the member


_TWO, _ONE, _BETA = "python 2", "numpy 1", "cntk beta"
Table = list[tuple[str, Rule]]


def _pairs(text: str) -> list[tuple[str, str]]:
    """Words such as "old=new", or "name" for both."""
    return [(x.partition("=")[0], x.rpartition("=")[2]) for x in text.split()]


def _moved(modules: str, home: str, pairs: str, when: str = "") -> Table:
    """Names that live on in another module, or under another name."""
    prefix = "" if home == "builtins" else f"{home}."
    return [
        (f"{module}.{old}", Rule(f"Use {prefix}{new}.", f"{home}:{new}", when))
        for module in modules.split()
        for old, new in _pairs(pairs)
    ]


def _rebuilt(modules: str, home: str, when: str = "", **successors: str) -> Table:
    """Names that have gone, and have a stand-in in `old`."""
    return [
        (f"{module}.{name}", Rule(f"Use {successor}.", f".{home}:{name}", when))
        for module in modules.split()
        for name, successor in successors.items()
    ]


def _changed(modules: str, home: str, pairs: str, when: str) -> Table:
    return [
        (f"{module}.{old}", Rule("", f".{home}:{new}", when, changed=True, starred=False))
        for module in modules.split()
        for old, new in _pairs(pairs)
    ]


def _lost(module: str, **fixes: str) -> Table:
    return [(f"{module}.{name}", Rule(fix)) for name, fix in fixes.items()]


_NUMPY: Table = [
    *_moved("numpy", "builtins", "float int object str complex unicode=str alen=len", _ONE),
    *_moved(
        "numpy",
        "numpy",
        "float_=float64 complex_=complex128 cfloat=complex128 singlecomplex=complex64 bool8=bool_ "
        "longfloat=longdouble string_=bytes_ unicode_=str_ int0=intp uint0=uintp NaN=nan NAN=nan "
        "Inf=inf Infinity=inf infty=inf PINF=inf product=prod cumproduct=cumprod alltrue=all "
        "sometrue=any rank=ndim mat=asmatrix round_=round trapz=trapezoid row_stack=vstack "
        "typeDict=sctypeDict",
        _ONE,
    ),
    *_moved(
        "numpy",
        "numpy.exceptions",
        "AxisError ComplexWarning RankWarning VisibleDeprecationWarning",
        _ONE,
    ),
    *_moved("numpy.lib", "numpy", "pad", _ONE),
    ("numpy.math", Rule("Import math.", "math", _ONE)),
    ("numpy.warnings", Rule("Import warnings.", "warnings", _ONE, starred=False)),
    *_rebuilt(
        "numpy",
        "numpy1",
        _ONE,
        asscalar="array.item()",
        asfarray="np.asarray(x, float)",
        in1d="np.isin",
        msort="np.sort(x, axis=0)",
        NINF="-np.inf",
    ),
    *_changed(
        "numpy",
        "numpy1",
        "array asarray asanyarray bool=truth long=integer column_stack dstack empty eye fromstring "
        "full histogram hstack linspace load logspace ones reshape save savez savez_compressed "
        "set_printoptions shape stack sum=total vstack zeros",
        _ONE,
    ),
    *_changed("numpy.random", "numpy1", "choice permutation rand randn", _ONE),
]
# NumPy 2's `import *` brings these too, and np.max(3, 0) is not max(3, 0).
# Nor did CNTK's betas bring a `random` or a `logging` of their own.
NOT_STARRED = {
    **dict.fromkeys(("numpy", "scipy"), (_ONE, "abs bool max min pow round")),
    **dict.fromkeys(("cntk", "cntk.ops"), (_BETA, "logging mean random")),
}

_SCIENCE: Table = [
    *_rebuilt(
        "scipy.misc",
        "images",
        imread="np.asarray(PIL.Image.open(path))",
        imsave="PIL.Image.fromarray(array).save(path)",
        imresize="PIL.Image.Image.resize",
        imrotate="PIL.Image.Image.rotate",
        toimage="PIL.Image.fromarray",
        fromimage="np.asarray",
        bytescale="your own scaling to uint8",
    ),
    *_rebuilt("scipy.ndimage", "images", imread="np.asarray(PIL.Image.open(path))"),
    *_moved("scipy.misc", "scipy.special", "logsumexp comb factorial factorial2"),
    *_lost("scipy.misc", **dict.fromkeys(("face", "ascent", "lena"), "See scipy.datasets.")),
    *_moved(
        "scipy.signal",
        "scipy.signal.windows",
        "bartlett blackman boxcar gaussian hamming hann hanning=hann kaiser triang tukey",
    ),
    *_moved("scipy.integrate", "scipy.integrate", "trapz=trapezoid cumtrapz=cumulative_trapezoid"),
    *_moved("scipy.linalg", "numpy", "kron tri tril triu"),
    *_moved("scipy.linalg", "scipy.linalg", "pinv2=pinv"),
    *_moved("sklearn.preprocessing", "sklearn.impute", "Imputer=SimpleImputer"),
    *_changed("sklearn.preprocessing", "learning", "OneHotEncoder", _ONE),
    *_lost(
        "sklearn.datasets",
        fetch_mldata="Its server is gone. Use sklearn.datasets.fetch_openml.",
        load_boston="The data is gone. Use sklearn.datasets.fetch_california_housing.",
    ),
    *_moved("PIL.Image", "PIL.Image", "ANTIALIAS=LANCZOS CUBIC=BICUBIC LINEAR=BILINEAR"),
    *_moved("matplotlib.cm", "matplotlib.pyplot", "get_cmap"),
    *_changed(
        "scipy.spatial.distance",
        "science",
        "chebyshev cityblock correlation cosine euclidean hamming mahalanobis minkowski "
        "sqeuclidean",
        _ONE,
    ),
    *_changed("scipy.optimize", "science", "minimize", _ONE),
    *_changed("pandas", "science", "date_range merge", _ONE),
    *_changed("imageio", "science", "get_reader", _ONE),
    ("pandas.np", Rule("Import numpy.", "numpy")),
    *_moved("pandas", "datetime", "datetime"),
]

_PYTHON: Table = [
    *_moved(
        "collections",
        "collections.abc",
        "Callable Container Generator Hashable ItemsView Iterable Iterator KeysView Mapping "
        "MutableMapping MutableSequence MutableSet Sequence Set Sized ValuesView",
    ),
    *_moved("time", "time", "clock=perf_counter"),
    *_moved("fractions", "math", "gcd"),
    *_moved("base64", "base64", "encodestring=encodebytes decodestring=decodebytes"),
    *_moved("cgi", "html", "escape"),
    *_moved("configparser", "configparser", "SafeConfigParser=ConfigParser"),
    *_rebuilt("inspect", "standard", getargspec="inspect.getfullargspec"),
    *_changed("random", "standard", "randint randrange sample", "python 3"),
    *_changed("random", "library2", "choice randint randrange sample shuffle", _TWO),
    *_changed("math", "library2", "ceil floor", _TWO),
    *_changed("pickle", "standard", "load loads Unpickler", ""),
    *_changed("struct", "library2", "pack unpack unpack_from", _TWO),
    *_changed("hashlib", "library2", "md5 sha1 sha256", _TWO),
    *_changed("subprocess", "library2", "check_output", _TWO),
    *_changed("gzip", "files2", "open=Zipped", _TWO),
    *_changed("os", "files2", "fdopen=File", _TWO),
    *_changed("numpy", "library2", "divide frombuffer", _TWO),
    *_rebuilt("operator", "library2", _TWO, div="operator.floordiv or operator.truediv"),
    *_moved("sys", "sys", "maxint=maxsize", _TWO),
    *_rebuilt("sys", "library2", _TWO, setdefaultencoding="nothing", exc_clear="nothing"),
    *_moved("os", "os", "getcwdu=getcwd", _TWO),
    *_moved("itertools", "builtins", "izip=zip imap=map ifilter=filter", _TWO),
    *_moved("itertools", "itertools", "izip_longest=zip_longest ifilterfalse=filterfalse", _TWO),
    *_moved(
        "string",
        "string",
        "letters=ascii_letters lowercase=ascii_lowercase uppercase=ascii_uppercase",
        _TWO,
    ),
    *_moved("string", "builtins", "atoi=int atof=float", _TWO),
    *_moved(
        "string",
        "builtins",
        " ".join(
            f"{x}=str.{x}"
            for x in "count find lower lstrip maketrans replace rstrip split strip upper".split()
        ),
        _TWO,
    ),
    *_rebuilt("string", "library2", _TWO, join="separator.join(words)"),
    *_moved(
        "types",
        "builtins",
        "BooleanType=bool DictType=dict FloatType=float IntType=int ListType=list LongType=int "
        "StringType=str TupleType=tuple UnicodeType=str",
        _TWO,
    ),
    *_moved("urllib", "urllib.request", "urlopen urlretrieve", _TWO),
    *_moved("urllib", "urllib.parse", "quote quote_plus unquote urlencode", _TWO),
]

_OPS, _LAYERS, _IO = "cntk cntk.ops", "cntk.layers cntk.layers.blocks", "cntk cntk.io"
_CNTK: Table = [
    *_changed("cntk cntk.device", "devices", "gpu", ""),
    *_moved("cntk cntk.device", "cntk.device", "set_default_device=try_set_default_device"),
    *_moved(
        "cntk.device", "cntk.device", "default=use_default_device best=use_default_device", _BETA
    ),
    *_moved(
        "cntk.ops",
        "cntk",
        "binary_cross_entropy classification_error cosine_distance cross_entropy_with_softmax "
        "edit_distance_error lambda_rank ndcg_at_1 squared_error weighted_binary_cross_entropy",
    ),
    *_moved(_OPS, "cntk.ops.sequence", "past_value future_value"),
    *_moved(_OPS, "cntk", "placeholder_variable=placeholder reduce_log_sum=reduce_log_sum_exp"),
    *_rebuilt("cntk.layers cntk.layers.higher_order_layers", "cntk_beta", LayerStack="For"),
    *_changed(_OPS, "cntk_beta", "sum=total", ""),
    *_moved(_LAYERS, "cntk", "Placeholder=placeholder"),
    *_rebuilt(_LAYERS, "cntk_beta", Input="C.sequence.input_variable", Block="C.as_block"),
    *_rebuilt(_LAYERS, "cntk_beta", _BETA, input_variable="C.sequence.input_variable"),
    *_rebuilt(
        _LAYERS,
        "cntk_beta",
        init_default_or_glorot_uniform="C.glorot_uniform()",
        init_bias_default_or_0="0",
    ),
    *_moved("cntk.layers.models", "cntk.layers", "For Sequential"),
    *_moved(
        "cntk cntk.utils",
        "cntk.debugging",
        "start_profiler stop_profiler enable_profiler disable_profiler",
    ),
    *_rebuilt("cntk cntk.learners", "cntk_beta", adam_sgd="fsadagrad, or adam"),
    *_rebuilt("cntk cntk.initializer", "cntk_beta", gaussian="normal"),
    *_rebuilt("cntk cntk.ops.functions", "cntk_beta", save_model="model.save(path)"),
    *_rebuilt(
        "cntk cntk.utils",
        "cntk_beta",
        get_train_loss="trainer.previous_minibatch_loss_average",
        get_train_eval_criterion="trainer.previous_minibatch_evaluation_average",
        cntk_device="C.cpu() or C.gpu(index)",
        value_to_seq="value.as_sequences()",
    ),
    *_moved("cntk.utils", "cntk", "one_hot=Value.one_hot Record=variables.Record"),
    *_moved(
        "cntk.logging.graph",
        "cntk.logging",
        "output_function_graph=plot find_nodes_by_name=find_all_with_name",
    ),
    *_rebuilt(_IO, "cntk_beta", text_format_minibatch_source="MinibatchSource(CTFDeserializer())"),
    *_rebuilt(_IO, "cntk_beta", ReaderConfig="MinibatchSource"),
    *_moved(_IO, "cntk.io", "INFINITE_SAMPLES=INFINITELY_REPEAT"),
    *_lost(
        "cntk.layers",
        Deconvolution="Use ConvolutionTranspose, with output_shape for lower_pad and upper_pad.",
    ),
    *_changed(
        _OPS,
        "cntk_beta",
        "convolution input_variable one_hot pooling splice transpose",
        _BETA,
    ),
    *_changed("cntk cntk.train cntk.train.trainer", "cntk_beta", "Trainer", _BETA),
    *_changed("cntk cntk.initializer", "cntk_beta", "uniform", _BETA),
    *_changed(_IO, "cntk_beta", "ImageDeserializer MinibatchSource", _BETA),
    *_changed("cntk cntk.learners", "cntk_beta", "learning_rate_schedule", _BETA),
    *_changed("cntk cntk.layers", "cntk_beta", "Convolution Dropout", _BETA),
    *_changed(
        "cntk cntk.train cntk.train.training_session", "cntk_beta", "training_session", _BETA
    ),
]

NAMES: Table = [*_NUMPY, *_SCIENCE, *_PYTHON, *_CNTK]


def names(era: Era) -> Iterator[tuple[str, Rule]]:
    return ((name, rule) for name, rule in NAMES if era.has(rule.when))


def _modules(pairs: str, when: str = "") -> dict[str, Rule]:
    """A plus joins the modules among which one was divided."""
    return {
        old: Rule(f"Use {new.replace('+', ' and ')}.", new.replace("+", " "), when)
        for old, new in _pairs(pairs)
    }


# A module's supply lists the modules that have its names. "=" marks the real one.
MODULES: dict[str, Rule] = {
    **_modules(
        "cPickle=pickle ConfigParser=configparser Queue=queue Tkinter=tkinter thread=_thread "
        "__builtin__=builtins exceptions=builtins copy_reg=copyreg commands=subprocess "
        "httplib=http.client urlparse=urllib.parse urllib2=urllib.request+urllib.error",
        _TWO,
    ),
    **dict.fromkeys(("StringIO", "cStringIO"), Rule("Use io.", ".files2", _TWO)),
    "sets": Rule("Use set.", ".library2", _TWO),
    "imp": Rule("Use importlib.", ".standard"),
    **dict.fromkeys(
        ("distutils", "distutils.version", "distutils.util") if sys.version_info >= (3, 12) else (),
        Rule("Use the packaging library.", ".versions"),
    ),
    "scipy": Rule("Take NumPy's names from numpy.", "=scipy numpy", _ONE, changed=True),
    "scipy.misc": Rule("", ".images:NOTHING", changed=True),
    **_modules(
        "sklearn.externals.joblib=joblib sklearn.learning_curve=sklearn.model_selection "
        "sklearn.grid_search=sklearn.model_selection sklearn.lda=sklearn.discriminant_analysis "
        "sklearn.datasets.samples_generator=sklearn.datasets"
    ),
    "sklearn.cross_validation": Rule(
        "Use sklearn.model_selection.", ".learning:FOLDS sklearn.model_selection"
    ),
    **_modules(
        "cntk.learner=cntk.learners cntk.trainer=cntk.train.trainer cntk.debug=cntk.debugging "
        "cntk.blocks=cntk.layers.blocks+cntk.layers cntk.models=cntk.layers "
        "cntk.persist=cntk.ops.functions cntk.graph=cntk.logging.graph "
        "cntk.distributed=cntk.train.distributed cntk.ops.variables=cntk.variables "
        "cntk.utils=cntk.internal.utils+cntk.internal+cntk.logging "
        "cntk.utils.debughelpers=cntk.debugging "
        "cntk.utils.progress_print=cntk.logging.progress_print "
        "cntk.models.attention=cntk.layers.models.attention "
        "cntk.training_session=cntk.train.training_session"
    ),
    "cntk": Rule(
        "Import it from its own module, such as cntk.io or cntk.layers.",
        "=cntk cntk.io cntk.layers cntk.device cntk.logging cntk.distributed",
        _BETA,
        changed=True,
    ),
}
# Whole packages that stand for others: the old name, the new one, and when.
PACKAGES = [("tensorflow", "neupy.tf", "neupy"), ("cntk", "cntk.v1", "cntk 1.5")]

_CONVNET = "regrad lacks convnet's fork of cudamat. Use the calls of cudamat.cudamat_conv."
# Libraries that regrad does not have, with the way round.
ABSENT = {
    "gnumpy": "regrad has no gnumpy. Its arrays follow NumPy's, so write np.array for garray.",
    "npmat": "Import cudamat, which needs no GPU here.",
    "eigenmat": "Import cudamat, which needs no GPU here.",
    "pycuda": "regrad runs no CUDA kernels. Write them with cudamat's calls or NumPy's.",
    "cudamat.cudamat_conv_gemm": _CONVNET,
    "cudamat_conv_gemm": _CONVNET,
    "cntk.contrib": "regrad lacks this part of cntk.contrib. Copy it from CNTK's repository into "
    "your program, and import it from there.",
    "theano": "regrad has no Theano. Write the expression with: from neupy import tf",
}
# What NeuPy 0.6's stand-in for Theano has.
THEANO = r"theano(\.config[\w.]*|\.tensor(\.(add|mul|mean|max|min|sum|tanh|nnet(\.sigmoid)?))?)?"

IN_PYTHON = "Write the function in Python, as a subclass of UserFunction."
REFUSED = {
    "HTKMLFBinaryDeserializer": "Use the text form of the labels, with HTKMLFDeserializer.",
    "LatticeDeserializer": "Train with cross_entropy_with_softmax or forward_backward.",
    "lattice_sequence_with_softmax": "Train with cross_entropy_with_softmax or forward_backward.",
    "custom_proxy_op": IN_PYTHON,
    "install_samples": "Download CNTK's samples from its repository.",
}
# A pattern for the refused values of an argument; the problem; the fix.
CNTK_ARGUMENTS = {
    "sharing": ("False", "Kernels are always shared.", "Write a local layer with times()."),
    **dict.fromkeys(
        ("lower_pad", "upper_pad"), ("[1-9]", "Padding has no sizes.", "Pad with C.pad first.")
    ),
}


def absence(module: str) -> str:
    return next((fix for name, fix in ABSENT.items() if f"{module}.".startswith(f"{name}.")), "")


# Installed libraries that are as old as the program, each with a file that only such a release has.
COMPANIONS = {
    "cntkx": "cntkx",
    **dict.fromkeys(
        ("keras", "keras_applications", "keras_preprocessing"), "keras/backend/cntk_backend.py"
    ),
}


def is_copy(name: str, folder: Path) -> bool:
    """Whether the folder has the original cudamat, which cannot run without its compiled part."""
    marks = ("cudamat.cu", "cudamat/cudamat.cu", "cudamat/cudamat.py")
    return name == "cudamat" and folder != HOME and any((folder / x).exists() for x in marks)


def checkouts(script: Path) -> list[str]:
    """A copy of deepnet around the script. People changed theirs, so that is the one to run."""
    return [str(x) for x in script.parents if x != HOME and (x / "deepnet/deepnet.proto").exists()]


BUILTINS = {
    name.removeprefix("_."): rule
    for name, rule in [
        *_moved(
            "_",
            "builtins",
            "xrange=range long=int basestring=str unichr=chr StandardError=Exception",
            _TWO,
        ),
        *_moved("_", "functools", "reduce", _TWO),
        *_moved("_", "sys", "intern", _TWO),
        *_rebuilt(
            "_",
            "builtins2",
            _TWO,
            apply="f(*arguments)",
            cmp="(a > b) - (a < b)",
            execfile="runpy.run_path",
            file="open",
            raw_input="input",
            reload="importlib.reload",
            unicode="str",
        ),
    ]
}
CHANGED_BUILTINS = frozenset(
    "chr eval exec filter input isinstance map max min open ord range round sorted zip".split()
)


def _members(
    home: str, when: str = "", library: str = "", changed: bool = False, **fixes: str
) -> Table:
    return [
        (name, Rule(fix, home and f".members:{home}", when, changed, library=library))
        for name, fix in fixes.items()
    ]


def _alike(names: str, fix: str = "") -> dict[str, str]:
    return dict.fromkeys(names.split(), fix)


MEMBERS: dict[str, list[Rule]] = {}
for _name, _rule in [
    *_members("mapping", _TWO, has_key="Use: key in dictionary"),
    *_members(
        "mapping",
        _TWO,
        "",
        False,
        **{f"{a}{b}": f"Use {b}()." for a in ("iter", "view") for b in ("items", "keys", "values")},
    ),
    *_members("listed", _TWO, "", True, **_alike("items keys values")),
    *_members("text", _TWO, "", True, **_alike("decode encode")),
    *_members("parsing", _TWO, "", True, **_alike("ParseFromString MergeFromString")),
    *_members("search", library="sklearn", grid_scores_="Use cv_results_."),
    *_members("sorting", _TWO, "", True, sort=""),
    *_members(
        "renamed",
        _TWO,
        next="",
        message="",
        func_name="Use __name__.",
        func_code="Use __code__.",
        im_func="Use __func__.",
        xreadlines="Loop over the file.",
    ),
    *_members("array", _ONE, tostring="Use tobytes().", itemset="Assign to the element.", ptp=""),
    *_members("array", _ONE, newbyteorder=""),
    *_members("shaping", _ONE, "", True, reshape=""),
    *_members("plotting", _ONE, "", True, plot=""),
    *_members("sparse", library="scipy", A=""),
    *_members("frame", library="pandas", as_matrix="Use to_numpy().", iteritems="Use items()."),
    *_members("frame", library="pandas", append="", applymap="Use map()."),
    *_members("periods", "", "pandas", True, asfreq="", resample=""),
    *_members("", library="pandas", ix="Use loc or iloc."),
    *_members("stored", library="h5py", value=""),
    *_members("renamed", isAlive="Use is_alive()."),
    *_members("element", getchildren="Use list(element).", getiterator="Use iter()."),
    *_members("function", save_model="", restore_model="", set_default_device="", NamedOutput=""),
    *_members("device", "", "", True, gpu_device=""),
    *_members("minibatch", _BETA, "", True, value="", m_data=""),
    *_members(
        "sequences",
        _BETA,
        "",
        True,
        **_alike("eval forward grad test_minibatch train_minibatch"),
    ),
]:
    MEMBERS.setdefault(_name, []).append(_rule)
COMMON_MEMBERS = ("append", "value")
