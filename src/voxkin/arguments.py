"""Saying which argument had the wrong type, in place of whatever error it caused further down.

Types are looked at only once a call has failed, so this costs nothing, and refuses nothing that
works.
"""

import inspect
import re
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from numbers import Integral, Real
from types import FunctionType
from typing import Any, Literal, TypeAliasType, Union, cast, get_args, get_origin

import numpy as np

from voxkin.errors import ArgumentError, VoxkinError

_ALSO: dict[Any, Any] = {int: Integral, float: Real, bool: object, tuple: tuple | list}


def explained[Public: Callable[..., Any]](public: Public) -> Public:
    """For a public function, or for a class and all its public methods."""
    if not isinstance(public, type):
        return cast(Public, _wrapped(public, public))
    for name, member in list(vars(public).items()):
        if name == "__init__" or not name.startswith("_"):
            if isinstance(member, classmethod):
                setattr(public, name, classmethod(explained(member.__func__)))
            elif isinstance(member, FunctionType):
                setattr(public, name, _wrapped(member, public if name == "__init__" else member))
    return cast(Public, public)


def _wrapped(function: Callable[..., Any], documented: object) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # An inner public call names its own parameter, which the user never saw.
            is_clear = isinstance(error, VoxkinError) and not error.__cause__
            if is_clear or not (name := _misfit(function, args, keywords)):
                raise
            stated = re.search(rf"^(?:\w+, )*\*?{name[0]}(?:, \w+)* : (.+)", _doc(documented), re.M)
            wanted = stated[1].removesuffix(", optional") if stated else "another type"
            raise ArgumentError(f"`{name[0]}` takes {wanted}, not {name[1]}") from error

    return call


def _doc(documented: object) -> str:
    return inspect.getdoc(documented) or ""


def _misfit(function: Any, args: Any, keywords: Any) -> tuple[str, str] | None:
    """The first parameter whose argument does not fit its annotation, and that argument's type."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    try:
        given = signature.bind(*args, **keywords).arguments
    except TypeError:  # Python's own message says what is missing or unknown
        return None
    for name, kind in get_annotations(function, format=Format.FORWARDREF).items():
        variadic = name in given and signature.parameters[name].kind.name == "VAR_POSITIONAL"
        for value in given[name] if variadic else [given[name]] if name in given else []:
            if not _fits(value, kind):
                return name, _type_name(value)
    return None


def _type_name(value: object) -> str:
    if isinstance(value, list | tuple) and value:
        inner = dict.fromkeys(type(each).__name__ for each in value[:100])
        return f"a {type(value).__name__} of {' and '.join(inner)}"
    return "None" if value is None else type(value).__name__


def _fits(value: Any, kind: Any) -> bool:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if isinstance(kind, TypeAliasType):
        return _fits(value, kind.__value__)
    if origin is Union:
        return any(_fits(value, each) for each in inner)
    if origin is Literal:
        return isinstance(value, tuple(map(type, inner)))
    if origin is np.ndarray:
        listed = isinstance(value, list | tuple) and not any(isinstance(it, str) for it in value)
        return listed or hasattr(value, "__array__")
    if not isinstance(origin, type) or origin is Any:
        return True
    if not isinstance(value, _ALSO.get(origin, origin)):
        return False
    if isinstance(value, Iterable) and len(inner) == 1 and not isinstance(value, Mapping):
        is_held = isinstance(value, list | tuple)  # anything else may be used up by looking
        return all(_fits(it, inner[0]) for it in value) if is_held else not isinstance(value, str)
    return True
