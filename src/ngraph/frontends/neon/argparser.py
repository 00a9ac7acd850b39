"""The command line that neon's scripts share."""

import logging
import os
from typing import Any

import configargparse
import numpy as np

import ngraph.transformers as ngt
from ngraph._errors import refuse
from ngraph.frontends.neon.logging import PBStreamHandler
from ngraph.util.persist import ensure_dirs_exist
from regrad.io.text import open_text


def _open(path: str, mode: str = "r") -> Any:
    return open_text(path) if mode == "r" else open(path, mode, encoding="utf-8")


def _log_to(handler: logging.Handler, verbosity: int) -> None:
    """Add a handler to the root logger, in place of one that an earlier parse has added."""
    root = logging.getLogger()
    handler.name = f"neon {type(handler).__name__}"
    for old in [x for x in root.handlers if x.name == handler.name]:
        root.removeHandler(old)
        old.close()
    handler.setLevel(logging.INFO if verbosity == 2 else logging.DEBUG)
    root.addHandler(handler)
    root.setLevel(min(root.level, handler.level))


class NgraphArgparser(configargparse.ArgumentParser):
    """Parsing chooses the transformer, seeds NumPy and sets up the logging that is asked for.

    The other options are for the script to use. `default_overrides` is a dict of other defaults.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.work_dir = os.path.expanduser(os.path.join("~", "nervana"))
        self.defaults = kwargs.pop("default_overrides", {})
        usual = {
            "default_config_files": [os.path.join(self.work_dir, "neon.cfg")],
            "add_config_file_help": False,
            "config_file_open_func": _open,
            # Scripts define --epochs and -e themselves.
            "conflict_handler": "resolve",
        }
        self._shared: dict[str, Any] = {}
        super().__init__(*args, **usual | kwargs)
        self.formatter_class = kwargs.get(
            "formatter_class", configargparse.ArgumentDefaultsHelpFormatter
        )
        self.setup_default_args()

    def add_argument(self, *args: Any, **kwargs: Any) -> Any:
        action = super().add_argument(*args, **kwargs)
        if action.dest in self._shared:
            # The shared option may live on under its other flag, and its default would win.
            self._shared[action.dest].default = configargparse.SUPPRESS
        return action

    def backend_names(self) -> list[str]:
        return ngt.transformer_choices()

    def setup_default_args(self) -> None:
        def add(flags: str, help: str, **options: Any) -> None:
            action = self.add_argument(*flags.split(), help=help, **options)
            self._shared[action.dest] = action

        data, log = (os.path.join(self.work_dir, name) for name in ("data", "neon_log.txt"))
        add("-c --config", "a file with values for these options", is_config_file=True)
        add("-v --verbose", "say more; can be repeated", action="count", default=1)
        add("--no_progress_bar", "show no progress bar", action="store_true")
        add("-w --data_dir", "the folder of the data sets", default=data)
        add("-o --output_file", "the HDF5 log of the costs", default="output.hdf5")
        add("-t --num_iterations", "training steps", type=int, default=2000)
        add("--iter_interval", "steps between reports", type=int, default=200)
        add("-e --epochs", "passes over the data", type=int, default=10)
        add("--manifest", "a list of data files; can be repeated", action="append")
        add("--manifest_root", "the folder that the manifests' paths start from")
        add("-eval --eval_freq", "epochs between evaluations", type=int)
        add("-l --log", "a file to log to", dest="logfile", nargs="?", const=log)
        add("-s --save_path", "where to save the model")
        add("-z --batch_size", "examples in a step", type=int, default=128)
        add("-b --backend", "the transformer", choices=self.backend_names(), default="cpu")
        add("-r --rng_seed", "the seed of the random numbers", type=int, metavar="SEED")
        self.set_defaults(**self.defaults)

    def parse_known_args(self, *args: Any, **kwargs: Any) -> Any:
        if unknown := self.defaults.keys() - {action.dest for action in self._actions}:
            fix = "Use the option's long name, such as batch_size."
            raise refuse(f"default_overrides names no option with {min(unknown)!r}.", fix=fix)
        found, rest = super().parse_known_args(*args, **kwargs)
        found.progress_bar = not found.no_progress_bar
        self.make_and_set_transformer_factory(found)
        if self._is_given(found, "rng_seed"):
            try:
                np.random.seed(int(found.rng_seed))
            except ValueError:
                self.error(f"--rng_seed takes 0 to {2**32 - 1}, not {found.rng_seed}")
        if self._is_given(found, "logfile"):
            _log_to(logging.FileHandler(ensure_dirs_exist(found.logfile), encoding="utf-8"), 2)
        if self._is_given(found, "verbose") and found.verbose > 1:
            _log_to(PBStreamHandler(), found.verbose)
        return found, rest

    def _is_given(self, found: Any, name: str) -> bool:
        """A script that defines an option again acts on it itself. Seeding twice does no harm."""
        shared = name == "rng_seed" or self._shared[name].default is not configargparse.SUPPRESS
        return shared and getattr(found, name, None) is not None

    def make_and_set_transformer_factory(self, args: Any) -> None:
        ngt.set_transformer_factory(ngt.make_transformer_factory(args.backend))
