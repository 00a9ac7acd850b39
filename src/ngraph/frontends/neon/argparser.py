"""The command line that neon's scripts share."""

import os
from typing import Any

import configargparse

import ngraph.transformers as ngt
from ngraph.util._text import open_text


class NgraphArgparser(configargparse.ArgumentParser):
    """Parsing also chooses the transformer. The other options are for the script to use.

    `default_overrides` is a dict of other defaults.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.work_dir = os.path.expanduser(os.path.join("~", "nervana"))
        self.defaults = kwargs.pop("default_overrides", {})
        usual = {
            "default_config_files": [os.path.join(self.work_dir, "neon.cfg")],
            "add_config_file_help": False,
            "config_file_open_func": open_text,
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

    def parse_args(self, *args: Any, **kwargs: Any) -> Any:
        found = super().parse_args(*args, **kwargs)
        found.progress_bar = not found.no_progress_bar
        self.make_and_set_transformer_factory(found)
        return found

    def make_and_set_transformer_factory(self, args: Any) -> None:
        ngt.set_transformer_factory(ngt.make_transformer_factory(args.backend))
