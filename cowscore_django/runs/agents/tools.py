"""What the model agent needs of a set of tools."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

Note = Callable[[dict[str, Any]], None]  # writes a step to the transcript


class BadCall(Exception):
    """The model made an invalid tool call. The message is sent back to it."""


class ProviderFault(Exception):
    """The model's provider or the MCP server failed. The trial is then an error, and not the model's failure."""


class ModelFailure(Exception):
    """The model could not go on, by its own doing."""


class Tools(ABC):
    definitions: list[Any]
    system_prompt: str

    @abstractmethod
    def call(self, name: str, arguments: dict[str, Any], number: int) -> str:
        """`name` is one of the definitions', and `number` counts the trial's calls."""

    def name_of(self, name: str) -> str:
        """What reports call the tool that the model knows by this name."""
        return name


def definition(name: str, description: str, parameters: dict[str, Any]) -> Any:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}
