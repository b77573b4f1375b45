import pytest
from django.conf import settings
from django.test import override_settings

from cowscore_django.errors import BadRequest
from cowscore_django.redaction import Masker
from cowscore_django.runs.agents.definitions import Agent, find_agent
from cowscore_django.runs.agents.environment import agent_environment, masker_for
from cowscore_django.runs.checks import check_agents
from cowscore_django.transport.target import Target

URL = "http://127.0.0.1:8000"


def test_the_agents_environment_has_no_way_to_the_data_whatever_it_is_called(monkeypatch):
    withheld = {
        "A": "the-control-key-123",
        "B": '{"key": "the-control-key-123"}',
        "C": settings.SECRET_KEY,
        "D": "postgresql://u@elsewhere/x",
        "E": "amqp://guest@elsewhere//",
        "F": "host=db.invalid user=app",
        "G": "p%40ss-of-the-database",
        "H": "short",
        "I": "Bearer short",
        "J": "dbname=app",
        "PGPASSFILE": "/x",
        "APP_DB_NAME": "x",
        "DJANGO_SETTINGS_MODULE": "x",
    }
    kept = {"OPENAI_API_KEY": "sk-its-own-key-0123", "MODE": "shortest", "HOME": "/home/short", "USER": "short"}
    for name, value in (withheld | kept).items():
        monkeypatch.setenv(name, value)
    database = {"HOST": "db.invalid", "PASSWORD": "p@ss-of-the-database"}
    with override_settings(COWSCORE={"API_KEY": "the-control-key-123", "DATABASE": database}):
        target = Target.parse(URL, ["X-Tenant: $H"])
        env = agent_environment(target)
        masked = masker_for(target).text("the-control-key-123 and sk-its-own-key-0123")
    assert {name: env[name] for name in withheld | kept if name in env} == kept
    assert masked == "******** and ********"


@pytest.mark.parametrize(
    ("header", "value"),
    [("X: $T", "abc"), ("X:Bearer ${T} ", "Bearer abc"), ("X: a=$T; b=c", "a=abc; b=c"), ("X: pa$T", "pa$T")],
)
def test_headers_read_the_environment(monkeypatch, header, value):
    monkeypatch.setenv("T", "abc\n")
    assert Target.parse(URL, [header]).headers == {"X": value}


@pytest.mark.parametrize(
    ("url", "header", "message"),
    [
        ("localhost:8000", "X: y", "must look like http"),
        ("http://127.0.0.1:port", "X: y", "must look like http"),
        ("http://me:hunter2@127.0.0.1", "X: y", "no credentials"),
        (URL, "Bearer hunter2", "Name: value"),
        (URL, "X: $NOT_SET_ANYWHERE", "NOT_SET_ANYWHERE, which is not set"),
        (URL, "X: hunter2\r\nY: z", "line break"),
        (URL, "x_agent_session_id: 1", "set by the runner"),
    ],
)
def test_a_bad_target_is_explained_without_its_secret(url, header, message):
    with pytest.raises(BadRequest, match=message) as raised:
        Target.parse(url, [header])
    assert "hunter2" not in str(raised.value)


def test_a_stored_command_holds_no_key():
    command = "MY_TOKEN=one ./agent --api-key two --password='th ree' -H 'Bearer four' https://me:five@x/ --mode fast"
    described = Agent("command", command).describe(Masker())
    assert [word for word in ("one", "two", "ree", "four", "five", "--mode fast") if word in described] == [
        "--mode fast"
    ]


@pytest.mark.parametrize(
    ("text", "kind"),
    [("json.dumps", "callable"), ("json:dumps", "callable"), ("agent.sh", "command"), ("python a.py", "command")],
)
def test_a_dotted_path_is_told_from_a_command(text, kind):
    assert find_agent(text).kind == kind


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (["python"], "a command, or a dict"),
        ({"comand": "x"}, "Did you mean 'command'"),
        ({"command": "x", "model": "y"}, "exactly one"),
        ({"command": "x", "max_calls": 5}, "only to a 'model'"),
        ({"model": "x", "max_calls": 0}, "above 0"),
        ({"command": "x", "headers": "A: b"}, "must be a list"),
    ],
)
def test_a_bad_agent_in_the_settings_fails_the_system_check(entry, message):
    good = {"command": "x", "headers": ["A: $NOT_SET_ON_WEB_SERVERS"]}
    with override_settings(COWSCORE={"AGENTS": {"good": good, "short": "x", "bad": entry}}):
        [error] = check_agents()
    assert (error.id, message in error.msg) == ("cowscore.E301", True)
