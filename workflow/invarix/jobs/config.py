"""The config: defaults under the user's settings, checked before any job starts."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from invarix.errors import InputError, nearest
from invarix.files import ROOT

_CONFIGS = ROOT / "config"
_SCHEMAS = ROOT / "workflow" / "schemas"
_ODD_SPACE = re.compile(r"^[ -]*(\w+:)?[\u00a0\u202f]", re.MULTILINE)
_KINDS = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "a mapping of keys to values",
    "string": "text (put it in quotes)",
}


def complete_config(settings: Mapping[str, Any], where: str = "the config") -> dict[str, Any]:
    """`settings` over the defaults. An `InputError` names the first fault and its mend."""
    schemas = {path.name: _read(path) for path in _SCHEMAS.glob("*.schema.yaml")}
    config = _merged(_defaults(schemas["config.schema.yaml"]), _as_json(settings, where))
    registry: Registry[Any] = Registry().with_resources(
        (name, DRAFT202012.create_resource(schema)) for name, schema in schemas.items()
    )
    validator = Draft202012Validator(schemas["config.schema.yaml"], registry=registry)
    while errors := list(validator.iter_errors(config)):
        if not sum(_read_as_typed(error, config) for error in errors):
            # A misspelt key also makes its right spelling a missing one, so it goes first.
            unknown = [error for error in errors if error.validator == "additionalProperties"]
            error = best_match(unknown or errors)
            raise InputError(f"In {where}{_place(error.absolute_path)}: {_explain(error)}")
    return config


def check_readable(path: Path) -> None:
    """Name the fault in a config file that Snakemake could not parse, or would misread."""
    try:
        text = path.read_text("utf-8")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the file's encoding is not UTF-8, but perhaps Windows-1252. "
            "Save it as UTF-8."
        ) from None
    if found := _ODD_SPACE.search(text):
        line = text.count("\n", 0, found.end()) + 1
        where = f"after '{found[1]}'" if found[1] else "in the indentation"
        raise InputError(
            f"{path}, line {line}: there is a no-break space {where}, as copying from a web "
            "page leaves. Type an ordinary space in its place."
        )
    try:
        yaml.compose(text)
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        if path.suffix != ".json":
            raise InputError(f"{path}{place}: this is not YAML: {error.problem}.") from None


def _read(path: Path) -> Any:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _defaults(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The schema's defaults and each study's section, under config.yaml, which may be cut down."""
    defaults = {
        key: rules["default"] if "default" in rules else _read(_CONFIGS / f"{key}.yaml")[key]
        for key, rules in schema["properties"].items()
    }
    return _merged(defaults, _read(_CONFIGS / "config.yaml") or {})


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, Mapping):
            value = _merged(base[key] if isinstance(base.get(key), Mapping) else {}, value)
        merged[key] = value
    return merged


def _as_json(value: Any, where: str) -> Any:
    if isinstance(value, list):
        return [_as_json(item, where) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"In {where}: {value} is not a finite number.")
    if not isinstance(value, Mapping):
        return value
    if any(isinstance(key, bool) or key is None for key in value):
        raise InputError(
            f"In {where}: YAML does not read a key such as yes, no, on, off or null as a word. "
            f"Put the keys of {value!r:.80} in quotes."
        )
    return {str(key): _as_json(item, where) for key, item in value.items()}


def _read_as_typed(error: ValidationError, config: dict[str, Any]) -> bool:
    """Turn text into the number or truth value that belongs there, if it spells one.

    YAML 1.1 takes `1e-3` for text, and Snakemake does so with all nested values of `--config`.
    """
    if any(_read_as_typed(inner, config) for inner in error.context):
        return True
    if error.validator == "type" and isinstance(error.instance, str):
        with suppress(ValueError):
            value = json.loads(error.instance.lower(), parse_constant=str)
            if Draft202012Validator({"type": error.validator_value}).is_valid(value):
                *parents, last = error.absolute_path
                parent: Any = config
                for step in parents:
                    parent = parent[step]
                parent[last] = value
                return True
    return False


def _place(path: Iterable[str | int]) -> str:
    steps = [f"entry {step + 1}" if isinstance(step, int) else step for step in path]
    return f", at {' > '.join(steps)}" if steps else ""


def _explain(error: ValidationError) -> str:
    schema: Any = error.schema
    rule: Any = error.validator_value
    value: Any = error.instance
    match error.validator:
        case "additionalProperties":
            known = schema.get("properties", {})
            key = next(key for key in value if key not in known)
            return f"there is no key '{key}'. {nearest(key, known)}"
        case "enum":
            return f"'{value}' is not possible here. {nearest(value, rule)}"
        case "type":
            kinds = " or ".join(
                _KINDS[kind] for kind in ([rule] if isinstance(rule, str) else rule)
            )
            found = "nothing" if value is None else f"{value!r:.80}"
            return f"expected {kinds}, but found {found}."
        case "required":
            return f"add the key '{next(key for key in rule if key not in value)}'."
        case _:
            return f"{error.message:.300}. {schema.get('description', '')}".strip()
