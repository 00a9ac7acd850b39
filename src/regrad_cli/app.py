"""The commands and their options. Their work is imported on use, so that --help is quick."""

import enum
import itertools
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import regrad
from regrad_cli.doctor import doctor
from regrad_cli.launch import launch
from regrad_cli.overwriting import spare
from regrad_cli.progress import Progress

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PASSING_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

Model = Annotated[Path, Argument(help="A CNTK model, an .onnx file or a deepnet checkpoint.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Outputs = Annotated[
    list[str] | None,
    Option("--output", "-o", metavar="NAME", help="A node to end at, by name or uid. Repeatable."),
]
KeepLoss = Annotated[
    bool, Option("--keep-loss", help="Keep the losses, metrics and labels that training left in.")
]
Size = Annotated[int, Option(min=1, help="The size to assume for time and for free axes.")]


class Decimal(enum.StrEnum):
    POINT = "point"
    COMMA = "comma"


def _version(asked: bool) -> None:
    if asked:
        print(regrad.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Run programs, and open, run and convert models, of abandoned deep-learning libraries.

    \b
    Examples:
      regrad run train.py --epochs 10
      regrad inspect resnet.model
      regrad convert resnet.model resnet.onnx
      regrad predict resnet.model photos/ --out scores.csv
      regrad check train.py

    The exit status is 0 for success, 1 for bad input or a failed check, and 2 for wrong usage.
    """


@app.command(context_settings=_PASSING_ON | {"help_option_names": []})
def run(context: typer.Context) -> None:
    """Run an old program as it is: regrad run SCRIPT [its arguments]"""
    from regrad_cli.run import command

    command.main(context.args)


@app.command()
def inspect(
    model: Model,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the graph as .svg, .png, .pdf or .dot.")
    ] = None,
    batch_size: Annotated[int, Option(min=1, help="The batch for the memory figure.")] = 1,
    size: Size = 64,
    as_json: Json = False,
) -> None:
    """Show inputs, outputs, layers, parameter counts and the peak memory of a pass.

    \b
    Examples:
      regrad inspect resnet.model --batch-size 32
      regrad inspect tagger.dnn --plot tagger.svg
    """
    from regrad_cli import inspection

    inspection.run(model, plot, batch_size, size, as_json)


@app.command()
def convert(
    model: Model,
    out: Annotated[
        Path,
        Argument(help="A .onnx, .model, .npz or .safetensors file, or with --to a folder."),
    ],
    to: Annotated[
        str | None, Option(metavar="torch", help="Write PyTorch source that can go on training.")
    ] = None,
    outputs: Outputs = None,
    keep_loss: KeepLoss = False,
    lengths: Annotated[
        bool, Option(help="ONNX: give each sequence input a second one for its lengths.")
    ] = True,
    time: Annotated[
        bool, Option(help="Keep a time axis even if the model does not work along it.")
    ] = True,
    opset: Annotated[
        int | None, Option(help="ONNX: the opset. Without it, the lowest that will do.")
    ] = None,
    check: Annotated[
        bool, Option(help="Compare onnxruntime's or PyTorch's results with regrad's.")
    ] = True,
    tolerance: Annotated[
        float, Option(min=0, help="The largest difference to accept, for results up to 1.")
    ] = 1e-4,
    size: Size = 64,
    as_json: Json = False,
) -> None:
    """Write a model as ONNX, as PyTorch source or in CNTK's format, or only its weights.

    \b
    Examples:
      regrad convert checkpoint.dnn model.onnx
      regrad convert resnet.model features.onnx --output pool5
      regrad convert resnet.model ported --to torch
      regrad convert resnet.model weights.safetensors
    """
    from regrad_cli import conversion, models

    trial, form = conversion.Trial(size, tolerance), conversion.Form(lengths, time, opset)
    progress = Progress()
    if to is not None:
        from regrad_cli import porting

        if to.lower() not in ("torch", "pytorch"):
            raise ValueError(
                f"--to takes torch, not {to!r}. Other formats go by the file's ending."
            )
        if not lengths or opset is not None:
            raise ValueError("--no-lengths and --opset are for .onnx only.")
        with progress.stage(f"Loading {model}"):
            opened = models.load(model).ending_at(outputs or [], keep_loss)
            spare(models.files(model), porting.written(out))
        agrees = porting.run(opened, out, time, trial if check else None, as_json, progress)
        raise typer.Exit(int(not agrees))
    written = conversion.written(out)
    usual = check and form == conversion.Form() and trial == conversion.Trial()
    if out.suffix.lower() != ".onnx" and not usual:
        raise ValueError(
            "--no-lengths and --opset are for .onnx only, and --no-time, --no-check, --size and "
            "--tolerance for .onnx and --to torch."
        )
    whole = out.suffix.lower() not in conversion.WEIGHTS
    with progress.stage(f"Loading {model}"):
        opened = models.load(model, for_data=whole).ending_at(outputs or [], keep_loss)
        spare(models.files(model), written)
    if not conversion.run(opened, out, form, trial if check else None, as_json, progress):
        raise typer.Exit(1)


@app.command()
def predict(
    model: Model,
    data: Annotated[
        list[Path], Argument(help="A .npy, .npz, CSV or CTF file, or images and folders of them.")
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .npy or .csv file. Without it, CSV is printed.")
    ] = None,
    outputs: Outputs = None,
    keep_loss: KeepLoss = False,
    batch_size: Annotated[int, Option(min=1, help="Samples at a time; for CTF, steps.")] = 64,
    fields: Annotated[
        list[str] | None,
        Option(
            "--field",
            metavar="INPUT=FIELD",
            help="An input's CTF field, .npz array, or CSV columns as A,B,C or A:C. Repeatable.",
        ),
    ] = None,
    header: Annotated[
        int | None, Option(min=0, metavar="LINE", help="CSV: the line with the titles, 0 for none.")
    ] = None,
    decimal: Annotated[Decimal | None, Option(help="CSV: the decimal mark.")] = None,
    rgb: Annotated[bool, Option("--rgb", help="Images: red first. CNTK has blue first.")] = False,
    mean: Annotated[
        str, Option(help="Images: subtracted from pixels of 0 to 255. One value, or B,G,R.")
    ] = "0",
    std: Annotated[str, Option(help="Images: then divided by this. One value, or three.")] = "1",
    as_json: Json = False,
) -> None:
    """Run a model on a data set, in batches.

    \b
    Examples:
      regrad predict mlp.model test.csv --out scores.csv
      regrad predict mlp.model test.csv --field features=age:income --decimal comma
      regrad predict tagger.model test.ctf --field words=S0 --out tags.npy
      regrad predict resnet.model photos/ --mean 104,117,123
    """
    from regrad_cli import images, models, prediction, sources, tables

    written, progress = prediction.written(out), Progress()
    with progress.stage(f"Loading {model}"):
        opened = models.load(model).ending_at(outputs or [], keep_loss)
    pixels, dialect = images.Pixels(rgb, mean, std), tables.Dialect(header, decimal)
    with progress.stage(f"Reading {data[0]}"):
        source = sources.open_data(data, opened.inputs, fields or [], pixels, dialect)
        spare(itertools.chain(data, source.files, models.files(model)), written)
    prediction.run(opened, source, out, batch_size, as_json, progress)


@app.command()
def check(
    paths: Annotated[list[Path], Argument(help="Scripts, notebooks, or folders of them.")],
    as_json: Json = False,
) -> None:
    """List what would stop old code, with the fix, without running it.

    \b
    Examples:
      regrad check train.py
      regrad check project/ --json
    """
    from regrad_cli import check

    if not check.run(paths, as_json):
        raise typer.Exit(1)


@app.command(context_settings=_PASSING_ON | {"help_option_names": []})
def deepnet(context: typer.Context) -> None:
    """Train with deepnet: regrad deepnet MODEL.pbtxt TRAIN.pbtxt EVAL.pbtxt"""
    from deepnet import trainer

    trainer.main(context.args)


app.command(context_settings={"allow_interspersed_args": False})(launch)
app.command()(doctor)
