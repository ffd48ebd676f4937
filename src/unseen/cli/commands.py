"""Commands, built from the signatures and docstrings of the public functions."""

import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from ..core.errors import InputError
from .options import Option, Translation, Values, translate
from .running import Output, run, writing
from .signatures import Argument, read_function

METHOD = Group("The method", sort_key=1)
READING = Group("Reading the input", sort_key=2)
SIMULATION = Group("The simulation")
Command = Callable[..., None]


def analysis(instrument: str, name: str, variant: str | None = None) -> Command:
    """Return the command that reads each input and calls a function on it.

    A `variant` is called in its place when the user gives an option that only the variant has.
    """
    path, *reader_arguments = read_function(instrument, "read").arguments
    function = read_function(instrument, name)
    reader = _translated(reader_arguments)
    usual = _translated(function.arguments[1:])
    variant_arguments = read_function(instrument, variant).arguments[1:] if variant else []
    own = _translated(
        argument._replace(types=[*argument.types, "None"], default=None)
        for argument in variant_arguments
        if argument.name not in usual
    )
    defaults = {argument.name: argument.default for argument in function.arguments}

    def command(*inputs: Path, output: Output, **given: Any) -> None:
        from ..batch import Analysis

        module = import_module(f"unseen.{instrument}")
        values = {option.name: option.default for option in _options(reader | usual | own)} | given
        reading = _keywords(reader, values, {})
        keywords = _keywords(usual, values, reading)
        called = name
        if chosen := {
            key: value for key, value in _keywords(own, values, reading).items() if value is not None
        }:
            for key in keywords.keys() - {argument.name for argument in variant_arguments}:
                if keywords.pop(key) != defaults[key]:
                    raise InputError(f"The options {next(iter(chosen))} and {key} do not go together.")
            called = str(variant)
        run(Analysis(module.read, getattr(module, called), reading, keywords | chosen), inputs, output)

    inputs = Annotated[Path, Parameter(help=f"{path.help} Each of several is its own job.")]
    parameters = [
        inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL, annotation=inputs),
        inspect.Parameter("output", inspect.Parameter.KEYWORD_ONLY, annotation=Output),
        *(_parameter(option, READING) for option in _options(reader)),
        *(_parameter(option, METHOD) for option in _options(usual | own)),
    ]
    return _described(command, function.summary, parameters)


def simulation(instrument: str) -> Command:
    """Return the command that writes a simulated input, with its truth."""
    simulator = _translated(read_function(instrument, "simulate").arguments)

    def command(*, out: Path, overwrite: bool = False, **given: Any) -> None:
        values = {option.name: option.default for option in _options(simulator)} | given
        simulated = import_module(f"unseen.{instrument}").simulate(**_keywords(simulator, values, {}))
        with writing(out, overwrite) as folder:
            import_module(f"unseen.{instrument}.exports").write_simulation(folder, *simulated)

    options = [
        Option("out", Path, inspect.Parameter.empty, "The folder to write in."),
        Option("overwrite", bool, False, "Replace files that are there."),
        *_options(simulator),
    ]
    parameters = [_parameter(option, SIMULATION) for option in options]
    return _described(command, "Write a simulated input, and its truth.", parameters)


def _translated(arguments: Iterable[Argument]) -> dict[str, Translation]:
    return {argument.name: translate(argument) for argument in arguments}


def _options(translations: dict[str, Translation]) -> list[Option]:
    return [option for translation in translations.values() for option in translation.options]


def _keywords(translations: dict[str, Translation], values: Values, reading: Values) -> Values:
    return {name: translation.value(values, reading) for name, translation in translations.items()}


def _parameter(option: Option, group: Group) -> inspect.Parameter:
    negative = () if option.default is False else None  # What is off already needs no --no-.
    annotation = Annotated[option.type, Parameter(help=option.help, group=group, negative=negative)]  # type: ignore[name-defined]
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
    )


def _described(command: Command, summary: str, parameters: list[inspect.Parameter]) -> Command:
    command.__doc__ = summary
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command
