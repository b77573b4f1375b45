"""Load task files: all of them, or nothing."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path as FilePath
from typing import Any

import pydantic

from cowscore_django.errors import TaskError
from cowscore_django.spelling import nearest
from cowscore_django.suites.files import schema, source
from cowscore_django.suites.files.task_validation import Validator
from cowscore_django.suites.problems import Path, Problem, brief
from cowscore_django.suites.store import Loaded, store

_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_PROBLEMS = 50
_PRESET, _PRESETS = "preset:", FilePath(__file__).parents[2] / "presets"


def load(paths: Iterable[str | PathLike[str]]) -> list[Loaded]:
    """A folder stands for the task files in it, and "preset:plane" for those that come with that preset."""
    reader = _Reader()
    for path in reader.files(paths):
        try:
            with path.open("rb") as file:
                reader.add(source.decode(file.read(source.MAX_BYTES + 1)), str(path))
        except OSError as error:
            reader.refuse(str(path), [Problem(0, f"cannot be read: {error.strerror}.")])
        except source.Unreadable as error:
            reader.refuse(str(path), [error.problem])
    return store(reader.result())


def load_text(text: str, name: str = "<text>") -> list[Loaded]:
    reader = _Reader()
    try:
        reader.add(text, name)
    except source.Unreadable as error:
        reader.refuse(name, [error.problem])
    return store(reader.result())


class _Reader:
    def __init__(self) -> None:
        self.tasks: dict[str, tuple[dict[str, Any], str]] = {}
        self.problems: list[str] = []

    def files(self, paths: Iterable[str | PathLike[str]]) -> Iterator[FilePath]:
        seen = set()
        for path in map(FilePath, paths):
            if str(path).startswith(_PRESET) and not path.exists():
                path = _PRESETS / str(path).removeprefix(_PRESET) / "tasks.yaml"
            found = [path]
            if path.is_dir():
                found = sorted(each for each in path.rglob("*") if _is_task_file(each))
                if not found:
                    self.refuse(str(path), [Problem(0, f"holds no {', '.join(_SUFFIXES)} file.")])
            for each in found:
                if each.absolute() not in seen:
                    seen.add(each.absolute())
                    yield each

    def refuse(self, name: str, problems: Iterable[Problem]) -> None:
        self.problems += [
            f"{name}{f':{each.line}' if each.line else ''}: {each.text}" for each in sorted(set(problems))
        ]

    def add(self, text: str, name: str) -> None:
        file = source.read(text, name)
        if not isinstance(file.data, dict) or ("slug" in file.data and "tasks" not in file.data):
            raise source.Unreadable(file.line(()), "a task file starts with `tasks:`, and lists its tasks below that.")
        _unwrap_pasted_drafts(file.data)
        validator = Validator()
        try:
            schema.TaskFile.model_validate(file.data)
        except pydantic.ValidationError as error:
            validator.mistakes += _explain(error)
        misshapen = {path[:2] for path, _ in validator.mistakes}
        given = file.data.get("tasks")
        for index, entry in enumerate(given if isinstance(given, list) else []):
            path = ("tasks", index)
            if len(validator.mistakes) > _MOST_PROBLEMS:
                break
            if path in misshapen:
                continue
            task = _with_bare_values(schema.Task.model_validate(entry), entry)
            validator.task(task, path)
            if task["slug"] in self.tasks:
                first = self.tasks[task["slug"]][1]
                validator.mistakes.append(((*path, "slug"), f'the slug "{task["slug"]}" is used already, at {first}.'))
            else:
                self.tasks[task["slug"]] = task, f"{name}:{file.line(path)}"
        self.refuse(name, (Problem(file.line(path), text) for path, text in validator.mistakes))

    def result(self) -> Mapping[str, tuple[dict[str, Any], str]]:
        if self.problems:
            more = ["There are more problems."] if len(self.problems) > _MOST_PROBLEMS else []
            raise TaskError("\n".join(["Nothing was loaded.", *self.problems[:_MOST_PROBLEMS], *more]))
        return self.tasks


def _unwrap_pasted_drafts(data: dict[str, Any]) -> None:
    """A draft may also be pasted into a task, whose own keys then win."""
    for entry in data["tasks"] if isinstance(data.get("tasks"), list) else ():
        pasted = entry.get("tasks") if isinstance(entry, dict) else None
        if isinstance(pasted, list) and len(pasted) == 1 and isinstance(pasted[0], dict):
            entry.update(entry.pop("tasks")[0] | entry)


def _is_task_file(path: FilePath) -> bool:
    named = path.suffix.lower() in _SUFFIXES and not path.name.endswith(".schema.json")
    return named and not path.name.startswith(".") and path.is_file()


def _with_bare_values(checked: Any, given: Any) -> Any:
    """The validated entry as plain data. Values that pydantic did not convert keep their mark of being unquoted."""
    if isinstance(checked, pydantic.BaseModel):
        names = {field.alias or name: name for name, field in type(checked).model_fields.items()}
        return {key: _with_bare_values(getattr(checked, names[key]), value) for key, value in given.items()}
    if isinstance(checked, dict) and any(isinstance(each, pydantic.BaseModel) for each in checked.values()):
        return {key: _with_bare_values(checked[key], value) for key, value in given.items()}
    if isinstance(checked, list):
        return [_with_bare_values(*pair) for pair in zip(checked, given, strict=True)]
    return checked


def _explain(error: pydantic.ValidationError) -> list[tuple[Path, str]]:
    found: list[tuple[Path, str]] = []
    meant: set[Path] = set()
    details = error.errors(include_url=False)[: 4 * _MOST_PROBLEMS]
    for detail in sorted(details, key=lambda each: each["type"] == "missing"):
        path = tuple(step for step in detail["loc"] if step not in (*schema.TAGS, "[key]"))
        key, kind, value = (
            next(step for step in reversed(path) if isinstance(step, str)),
            detail["type"],
            detail["input"],
        )
        if kind == "extra_forbidden":
            known = schema.keys_at(path[:-1])
            hint = nearest(key, known)
            meant.update((*path[:-1], name) for name in known if f'"{name}"' in hint)
            text = f"{brief(key)} is not a key here. {hint}"
        elif kind == "missing":
            if path in meant:
                continue
            text = f"{key} is missing."
        elif kind == "too_long":
            text = f"{key} has {len(value):,} entries, and may have {detail['ctx']['max_length']:,}."
        elif value is None or value == [] or (isinstance(value, str) and not value.strip()):
            text = f"{key} is empty. Give it a value, or leave the key out."
        elif kind == "literal_error" and isinstance(value, str):
            choices = detail["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            text = f"{key} cannot be {brief(value)}. {nearest(value, choices)}"
        elif kind == "string_pattern_mismatch":
            wanted = "a number, or one placeholder" if key == "count" else "letters, digits, - and _"
            text = f"{'a name' if key == value else key} takes {wanted}, unlike {brief(value)}."
        elif kind in ("model_type", "dict_type", "list_type", "string_type"):
            shape = {"list_type": "a list, with - before each item", "string_type": "text"}.get(
                kind, "key: value pairs"
            )
            text = f"{key if path[-1] == key else f'an item of {key}'} should be {shape}."
        else:
            text = f"{key}: {detail['msg'].replace('Input should', 'this should')}."
        found.append((path, text))
    return found
