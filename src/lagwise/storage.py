"""Models on disk, without pickle.

A model file is a zip archive of `model.json`, which describes the object, and `arrays.bin`, which
holds its numbers. Loading builds only lagwise's own dataclasses and calls none of their code.
"""

import io
import json
import sys
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from lagwise.errors import InputError

FORMAT_VERSION = 1
STORABLE_PACKAGES = ("data", "evaluate", "influence", "linear", "resampling", "simulate")
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}


def dumps(obj: Any) -> bytes:
    """An estimator or a plain lagwise dataclass as bytes. Equal objects give equal bytes."""
    arrays = io.BytesIO()
    document = {"format": "lagwise", "version": FORMAT_VERSION, "object": _encode(obj, arrays)}
    members = {"model.json": json.dumps(document).encode(), "arrays.bin": arrays.getvalue()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


def loads(content: bytes, source: str = "This") -> Any:
    """The object that `dumps` stored. `source` names it in messages."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            document = json.loads(archive.read("model.json"))
            arrays = archive.read("arrays.bin")
        version = document["version"]
        if version <= FORMAT_VERSION:
            return _decode(document["object"], arrays)
    except (
        zipfile.BadZipFile,
        zlib.error,
        AttributeError,
        ImportError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{source} is not a lagwise model, or is damaged ({error}).") from error
    raise InputError(
        f"{source} has model format {version}, and this lagwise reads up to {FORMAT_VERSION}. "
        "Upgrade lagwise."
    )


def load(path: str | Path) -> Any:
    """Read a model that `save` wrote."""
    return loads(Path(path).read_bytes(), str(path))


def _is_storable(kind: Any) -> bool:
    return isinstance(kind, type) and is_dataclass(kind) and _is_own(kind.__module__)


def _is_own(module: str) -> bool:
    return module.split(".")[:2] in [["lagwise", package] for package in STORABLE_PACKAGES]


def _encode(value: Any, arrays: io.BytesIO) -> Any:
    """JSON for `value`, where every JSON object is `{kind: content}`."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if type(value) in _COLLECTIONS.values():
        items = value if isinstance(value, tuple) else sorted(value, key=repr)
        return {type(value).__name__: _encode(list(items), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": [value.shape, _encode(value.ravel().tolist(), arrays)]}
        offset = arrays.tell()
        arrays.write(value.tobytes())
        return {"array": [value.dtype.str, value.shape, offset]}
    if _is_storable(type(value)):
        state = {field.name: getattr(value, field.name) for field in fields(value)}
        state |= getattr(value, "__dict__", {})
        encoded = {name: _encode(state[name], arrays) for name in sorted(state)}
        return {"instance": [type(value).__module__, type(value).__name__, encoded]}
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame):
        parts = [value.index, value.columns, *(column for _, column in value.items())]
        encoded_parts = [[part.name, str(part.dtype), part.to_numpy()] for part in parts]
        return {"frame": _encode(encoded_parts, arrays)}
    raise InputError(
        f"A {type(value).__name__} cannot be saved in a model. Use numbers, text, lists, tuples, "
        "dicts, arrays or DataFrames in its settings."
    )


def _decode(node: Any, arrays: bytes) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        dtype, shape, offset = content
        return np.frombuffer(arrays, dtype, int(np.prod(shape)), offset).reshape(shape).copy()
    if kind == "instance":
        module, name, state = content
        cls = getattr(import_module(module), name) if _is_own(module) else None
        if cls is None or not _is_storable(cls):
            raise ValueError(f"{module}.{name} is not a model class")
        instance = object.__new__(cls)
        for attribute, value in state.items():
            if attribute.startswith("__"):
                raise ValueError(f"{attribute} is not a model attribute")
            object.__setattr__(instance, attribute, _decode(value, arrays))
        return instance
    content = _decode(content, arrays)
    if kind == "objects":
        return np.fromiter(content[1], dtype=object).reshape(content[0])
    if kind == "frame":
        return _build_frame(content)
    return {**_COLLECTIONS, "dict": dict}[kind](content)


def _build_frame(parts: list[Any]) -> Any:
    import pandas as pd

    index, columns = (pd.Index(values, dtype, name=name) for name, dtype, values in parts[:2])
    cells = [pd.Series(values, dtype=dtype) for _, dtype, values in parts[2:]]
    frame = pd.DataFrame(dict(enumerate(cells)), index=range(len(index)))
    return frame.set_axis(index).set_axis(columns, axis=1)
