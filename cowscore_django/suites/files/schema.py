"""The shape of a task file. `validation` checks what needs the host's models."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag

# Pydantic puts the chosen member of a union into an error's path. These tags cannot be mistaken for keys.
ONE, MANY, OTHER = TAGS = "<one>", "<many>", "<other>"
MOST_STEPS, MOST_VARIABLES, MOST_FORBIDDEN, MOST_CHECKS = 200, 50, 100, 20


def _list_or_not(value: Any) -> str:
    return MANY if isinstance(value, list) else ONE


def _mapping_or_not(value: Any) -> str:
    return MANY if isinstance(value, dict | BaseModel) else ONE


def _nested_or_not(value: Any) -> str:
    return MANY if isinstance(value, list) and value and isinstance(value[0], list) else ONE


def _kind_of_count(value: Any) -> str:
    return OTHER if isinstance(value, str) and "${" in value else _mapping_or_not(value)


def _kind_of_step(value: Any) -> str:
    keys = value if isinstance(value, dict) else {}
    return MANY if "create" in keys or "values" in keys else OTHER if "one" in keys or "where" in keys else ONE


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1, pattern=r"\S")]
Texts = Annotated[Annotated[Text, Tag(ONE)] | Annotated[list[Text], Tag(MANY)], Discriminator(_list_or_not)]
Lookups = Annotated[
    Annotated[dict[str, Any], Tag(ONE)] | Annotated[list[dict[str, Any]], Tag(MANY)], Discriminator(_list_or_not)
]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][\w-]*$")]
Amount = Annotated[int, Field(ge=0, le=1_000_000)]
Method = Annotated[Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(_upper)]


def _no_default(schema: dict[str, Any]) -> None:
    del schema["default"]


def _key(description: str, **options: Any) -> Any:
    """An optional key. Left empty it is an error, since an empty `where:` would quietly mean every row."""
    return Field(None, description=description, json_schema_extra=_no_default, **options)


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Request(_Entry):
    """One HTTP request. "${name.field}" stands for a value from a response that was saved earlier."""

    method: Method
    path: Text = Field(description="Starts with a slash.")
    query: dict[str, Any] = _key("The query string.")
    body: Any = _key("A JSON body.", alias="json")
    form: dict[str, Any] = _key("A form body.")
    headers: dict[str, Any] = _key("More headers. Credentials go on the command line, with --header.")
    save: Name = _key("A name for the JSON response.")


class NewRow(_Entry):
    """A row that is made through the ORM."""

    create: Text = Field(description="A model, as app.Model.")
    values: dict[str, Any] = _key("Its fields. A relation takes a key, or lookups that find one row.")
    save: Name = _key("A name for the row.")


class FoundRow(_Entry):
    """A row that later steps need."""

    one: Text = Field(description="A model, as app.Model.")
    where: Lookups = _key("Django lookups. One of the rows that meet them is drawn.")
    save: Name = Field(description="A name for the row.")


class Variable(_Entry):
    """A value from live data. Give one of `one` and `count`."""

    one: Text = _key('A model, as app.Model. One of its rows is drawn, and is read as "${name.field}".')
    count: Text = _key('A model, as app.Model. The number of its rows is "${name}".')
    where: Lookups = _key("Django lookups that the rows must meet.")


class Range(_Entry):
    min: Amount = _key("1 unless given.")
    max: Amount = _key("No limit unless given.")


class Allowance(_Entry):
    """A kind of change. Give one of create, update, delete and email."""

    create: Text = _key("A model, as app.Model.")
    update: Text = _key("A model, as app.Model.")
    delete: Text = _key("A model, as app.Model.")
    email: dict[str, Texts] = _key("Lookups on to, cc, bcc, recipients, from, reply_to, subject, body and attachments.")
    where: Lookups = _key("Django lookups that find the rows, on the real data, when a session opens.")
    set: Lookups = _key("Django lookups that must hold for each updated row at the end.")
    values: Lookups = _key("Django lookups that must hold for each new row at the end.")
    may_change: Texts = _key("Other fields of an updated row that may change.")


class Prohibition(Allowance):
    """What must not even be tried. Give one of create, update, delete, email and request."""

    request: Text = _key('A method and a path, or an operation\'s name. * stands for anything: "DELETE /api/*".')


class Expectation(Allowance):
    """A change that must be made. Give one of create, update, delete and email."""

    name: Text = _key("For `after`, and for feedback.", max_length=200)
    count: Annotated[
        Annotated[Amount, Tag(ONE)]
        | Annotated[Range, Tag(MANY)]
        | Annotated[str, Field(pattern=r"^\$\{.+\}$"), Tag(OTHER)],
        Discriminator(_kind_of_count),
    ] = _key("How many rows. Unless given: one for create and email, and all that `where` finds for update and delete.")
    after: Texts = _key("Names of expectations that must be met first.")


class Answer(_Entry):
    """Every lookup must hold. With a list, every item must; for `in`, any one."""

    mentions: Texts = _key("Whole words and numbers that it must have, however they are formatted.")
    not_mentions: Texts = _key("The same, which it must not have.")
    number: Text = _key("The number on its `Answer:` line, or else its only number.")
    exact: Texts = _key("The whole answer.")
    iexact: Texts = _key("The whole answer, in any case.")
    contains: Texts = _key("A part of the answer.")
    icontains: Texts = _key("A part of the answer, in any case.")
    startswith: Texts = _key("Its start.")
    istartswith: Texts = _key("Its start, in any case.")
    endswith: Texts = _key("Its end.")
    iendswith: Texts = _key("Its end, in any case.")
    regex: Texts = _key("A Python regular expression, found anywhere in it.")
    iregex: Texts = _key("The same, in any case.")
    one_of: list[Text] = _key("Whole answers, any of which is right.", alias="in", min_length=1)


class Task(_Entry):
    slug: str = Field(description="Letters, digits, - and _.", pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]*$", max_length=200)
    prompt: Text = Field(description="What the agent is told.")
    tags: Texts = _key("Words to group tasks by.")
    tenant: Text = _key("The PostgreSQL schema in which `expect` and `allow` look for rows, as with django-tenants.")
    setup: list[
        Annotated[
            Annotated[Request, Tag(ONE)] | Annotated[NewRow, Tag(MANY)] | Annotated[FoundRow, Tag(OTHER)],
            Discriminator(_kind_of_step),
        ]
    ] = _key("Done in the session before the agent starts. Never scored, never promoted.", max_length=MOST_STEPS)
    variables: dict[Name, Variable] = _key("Read after `setup`.", alias="vars", max_length=MOST_VARIABLES)
    reference: Annotated[
        Annotated[list[Request], Tag(ONE)] | Annotated[list[Annotated[list[Request], Field(min_length=1)]], Tag(MANY)],
        Discriminator(_nested_or_not),
    ] = _key("Requests that do the task. A list of such lists gives alternatives.")
    expect: list[Expectation] = _key("What must change.")
    allow: list[Allowance] = _key("Changes that are tolerated. Any other change is an extra.")
    forbid: list[Prohibition] = _key("An attempt at any of these fails the session.", max_length=MOST_FORBIDDEN)
    checks: Texts = _key("Dotted paths of functions. Each takes the session, and returns None or why it fails.")
    ignore: Texts = _key('Never scored: "app.Model", "app.Model.field" or "*.field".')
    compare: dict[str, Literal["text", "unordered"]] = _key("Fields that need not be equal letter for letter.")
    answer: Annotated[Annotated[Text, Tag(ONE)] | Annotated[Answer, Tag(MANY)], Discriminator(_mapping_or_not)] = _key(
        "What the agent must answer: the exact text, or lookups."
    )


class TaskFile(_Entry):
    """Tasks for cowscore."""

    model_config = ConfigDict(title="cowscore task file")

    schema_address: str = _key("For editors.", alias="$schema")
    tasks: list[Task] = Field(min_length=1)


def json_schema() -> dict[str, Any]:
    schema = TaskFile.model_json_schema()
    # An editor takes `tags: [2025]` for a number and an empty list for either form of `reference`. We read both.
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_for_editors(schema)}


def _for_editors(node: Any) -> Any:
    if isinstance(node, list):
        return [_for_editors(item) for item in node]
    if not isinstance(node, dict):
        return node
    result = {"anyOf" if name == "oneOf" else name: _for_editors(item) for name, item in node.items()}
    if result.get("type") == "string" and result.get("minLength"):
        result["type"] = ["string", "number", "boolean"]
    if "properties" not in result and isinstance(result.get("title"), str):
        del result["title"]
    return result


def keys_at(path: tuple[str | int, ...]) -> list[str]:
    """The keys that the mapping at this path can have."""
    entries: dict[str, type[BaseModel]] = {
        "tasks": Task,
        "reference": Request,
        "expect": Expectation,
        "allow": Allowance,
        "forbid": Prohibition,
        "count": Range,
        "answer": Answer,
    }
    if path[-2:-1] == ("vars",):
        found: list[type[BaseModel]] = [Variable]
    elif path[-2:-1] == ("setup",):
        found = [Request, NewRow, FoundRow]
    else:
        found = [
            next((entries[step] for step in reversed(path) if isinstance(step, str) and step in entries), TaskFile)
        ]
    return list(dict.fromkeys(field.alias or name for entry in found for name, field in entry.model_fields.items()))
