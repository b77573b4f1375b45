"""What an agent is: a command, a Python callable or a model, given directly or named in COWSCORE["AGENTS"]."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from cowscore_django.conf import config
from cowscore_django.errors import BadRequest
from cowscore_django.redaction import MASK, Masker, is_secret_name
from cowscore_django.runs.agents import mcp_servers
from cowscore_django.runs.agents.environment import masker_for
from cowscore_django.spelling import nearest
from cowscore_django.transport.headers import split_header
from cowscore_django.transport.target import Target

MAX_CALLS = 50

_KINDS = ("command", "callable", "model")
_MODEL_OPTIONS = ("model_url", "system_prompt", "schema", "max_calls", "model_options", "mcp", "mcp_env")
_KEYS = (*_KINDS, *_MODEL_OPTIONS, "headers", "base_url")
_DOTTED = re.compile(r"[^\W\d]\w*(\.\w+)*[.:][^\W\d]\w*")
# Where a command line may hold a key: `--name VALUE`, `Bearer VALUE` or `://user:VALUE@`.
_FLAG = re.compile(r"""(--([\w-]+)\s+|\bBearer\s+|://[^\s/:@]*:(?=[^\s/@]+@))("[^"]*"|'[^']*'|[^\s'"@]+)""")


@dataclass(frozen=True)
class Agent:
    kind: str  # command, callable or model
    value: str = field(repr=False)  # the command, the dotted path or the model's name
    name: str = ""
    headers: tuple[str, ...] = field(default=(), repr=False)
    base_url: str = ""  # where this machine reaches the host
    model_url: str = field(default="", repr=False)
    system_prompt: str = ""
    schema: str = ""  # a file, or a path on the host
    max_calls: int = MAX_CALLS
    model_options: Mapping[str, Any] = field(default_factory=dict, repr=False)  # passed on to the provider
    mcp: str = field(default="", repr=False)  # a server's command or URL
    mcp_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    function: Callable[..., Any] | None = None  # set by the pytest fixture, which calls it in this process

    def __post_init__(self) -> None:
        if (self.mcp_env and not self.mcp) or (self.mcp and self.schema):
            raise BadRequest("An MCP server's variables need an MCP server, and with one no OpenAPI schema is used.")
        if reserved := self.model_options.keys() & {"model", "messages", "tools", "stream"}:
            raise BadRequest(f"The model's option {min(reserved)!r} is set by the agent.")

    @property
    def warnings(self) -> list[str]:
        if not self.mcp or mcp_servers.is_url(self.mcp):
            return []
        return list(filter(None, [mcp_servers.unpointed_warning([self.mcp], self.mcp_env)]))

    def describe(self, masker: Masker) -> str:
        """The agent's command, path or model name, with any key in it masked, so that it can be stored and shown."""
        text = f"{self.value} with {self.mcp}" if self.mcp else self.value
        return masker.prose(_FLAG.sub(lambda m: m[1] + MASK if not m[2] or is_secret_name(m[2]) else m[0], text))


@dataclass(frozen=True)
class Description:
    """What a run stores of its agent and host. The fields are those of `models.Run`."""

    agent_kind: str
    agent: str
    agent_name: str
    base_url: str
    header_names: list[str]

    @classmethod
    def of(cls, agent: Agent, target: Target) -> "Description":
        return cls(agent.kind, agent.describe(masker_for(target)), agent.name, target.url, list(target.headers))


def pairs(option: str, texts: Iterable[str]) -> dict[str, str]:
    """From "NAME=VALUE". An error never quotes the text, because it may be a bare credential."""
    found = [text.partition("=") for text in texts]
    if not all(re.fullmatch(r"[\w.-]+", name) and sign for name, sign, _ in found):
        raise BadRequest(f"{option} takes NAME=VALUE.")
    return {name: value for name, _, value in found}


def find_agent(text: str) -> Agent:
    """Read the value of `--agent`: a name in the settings, else a function's dotted path, else a shell command."""
    if text in config().agents:
        return named_agent(text)
    if not text.strip():
        raise BadRequest("The agent's command is empty.")
    is_path = _DOTTED.fullmatch(text) and not shutil.which(text) and not os.path.exists(text)
    return Agent("callable" if is_path and find_spec(re.split("[.:]", text)[0]) else "command", text)


def named_agent(name: str) -> Agent:
    if name not in config().agents:
        raise BadRequest(f"The settings of this process name no agent {name!r} in COWSCORE['AGENTS'].")
    return parse_agent(name, config().agents[name])


def parse_agent(name: str, entry: object) -> Agent:
    """Validate one entry of COWSCORE['AGENTS'], and turn it into an Agent."""
    where = f"COWSCORE['AGENTS'][{name!r}]"
    options = {"command": entry} if isinstance(entry, str) else entry
    if not isinstance(options, Mapping):
        raise BadRequest(f"{where} must be a command, or a dict.")
    for key, value in options.items():
        if key not in _KEYS:
            raise BadRequest(f"{where} has an unknown key {key!r}. " + nearest(key, _KEYS, quote="'"))
        if key in _MODEL_OPTIONS and "model" not in options:
            raise BadRequest(f"{where} has {key!r}, which applies only to a 'model'.")
        if key == "headers":
            if not isinstance(value, list | tuple) or not all(isinstance(header, str) for header in value):
                raise BadRequest(f"{where}['headers'] must be a list of 'Name: value'.")
            for header in value:
                split_header(header)
        elif key in ("model_options", "mcp_env"):
            if not isinstance(value, Mapping) or not (
                key != "mcp_env" or all(isinstance(v, str) for v in value.values())
            ):
                raise BadRequest(f"{where}[{key!r}] must be a dict{' of strings' * (key == 'mcp_env')}.")
        elif key == "max_calls":
            if type(value) is not int or value < 1:
                raise BadRequest(f"{where}['max_calls'] must be a whole number above 0.")
        elif not isinstance(value, str) or not value.strip():
            raise BadRequest(f"{where}[{key!r}] must be text, and not empty.")
    kinds = [kind for kind in _KINDS if kind in options]
    if len(kinds) != 1:
        raise BadRequest(f"{where} must have exactly one of 'command', 'callable' and 'model'.")
    rest = {key: value for key, value in options.items() if key not in (*_KINDS, "headers")}
    return Agent(kinds[0], options[kinds[0]], name, tuple(options.get("headers", ())), **rest)
