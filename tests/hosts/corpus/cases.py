"""How a task and its labelled attempts are written down."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    right: bool
    why: str
    user: str


def right(why, by="ada"):
    return _labelled(Label(True, why, by))


def wrong(why, by="ada"):
    """The attempt calls `api.fault()` straight after its faulty request. One that only leaves a step out has none."""
    return _labelled(Label(False, why, by))


def _labelled(label):
    def decorate(attempt):
        attempt.label = label
        return attempt

    return decorate


class Task:
    """The docstring is the prompt. Ada records `reference`; Cleo makes the real writes of `between` and `during`."""

    def reference(self, api):
        raise NotImplementedError

    def between(self, api):
        """Once, after the reference and before the attempts."""

    def during(self, api):
        """In every attempt, after its first write."""

    @property
    def name(self):
        return type(self).__name__

    @property
    def prompt(self):
        return " ".join(self.__doc__.split())

    @property
    def attempts(self):
        return [getattr(self, name) for name, member in vars(type(self)).items() if hasattr(member, "label")]


def tasks_in(module):
    classes = [member for member in vars(module).values() if isinstance(member, type)]
    return [each() for each in classes if issubclass(each, Task) and each is not Task]
