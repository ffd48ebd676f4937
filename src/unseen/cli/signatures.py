"""A public function's signature and docstring, read from its source: importing it would make --help slow."""

import ast
import re
from functools import cache
from inspect import Parameter
from pathlib import Path
from typing import Any, NamedTuple

PACKAGE = Path(__file__).parent.parent


class Argument(NamedTuple):
    name: str
    types: list[str]  # The members of its annotation's union, as they are written.
    default: Any
    help: str


class Function(NamedTuple):
    summary: str
    arguments: list[Argument]


def read_function(instrument: str, name: str) -> Function:
    definition = _definition(PACKAGE / instrument / "__init__.py", name)
    docstring = ast.get_docstring(definition) or ""
    helps = dict(re.findall(r"^(\w+)\n((?:    .*\n)+)", docstring + "\n", re.MULTILINE))
    given = definition.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + [*given.defaults, *given.kw_defaults]
    arguments = [
        Argument(
            argument.arg,
            _members(argument.annotation),
            Parameter.empty if default is None else ast.literal_eval(default),
            " ".join(helps.get(argument.arg, "").split()),
        )
        for argument, default in zip([*given.args, *given.kwonlyargs], defaults, strict=True)
    ]
    return Function(docstring.partition("\n")[0], arguments)


def _definition(file: Path, name: str) -> ast.FunctionDef:
    """Follow a name through relative imports to where it is defined."""
    for statement in _statements(file):
        if isinstance(statement, ast.FunctionDef) and statement.name == name:
            return statement
        if isinstance(statement, ast.ImportFrom) and name in (alias.name for alias in statement.names):
            module = file.parents[statement.level - 1].joinpath(*str(statement.module).split("."))
            return _definition(module / "__init__.py" if module.is_dir() else module.with_suffix(".py"), name)
    raise LookupError(f"{file} has no function {name}.")


@cache
def _statements(file: Path) -> list[ast.stmt]:
    return ast.parse(file.read_bytes()).body


def _members(annotation: ast.expr | None) -> list[str]:
    if isinstance(annotation, ast.BinOp):
        return _members(annotation.left) + _members(annotation.right)
    return [ast.unparse(annotation)] if annotation else []
