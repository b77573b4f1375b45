import codecs
import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import jsonschema
import pytest
import yaml

from cowscore_django import suites
from cowscore_django.errors import TaskError, UnknownTask
from cowscore_django.models import Task
from cowscore_django.suites.files import schema, source

pytestmark = pytest.mark.usefixtures("db")

ROOT = Path(__file__).parents[2]
UPDATE = "expect: [{update: tracker.Issue, where: {pk: 7}, set: %s}]"
BODY = "reference: [{method: POST, path: /api/labels/, json: %s}]"
CLEAN = """\
tasks:
  - slug: saved-any-way
    prompt: |
      Ré-étiqueter « café » 😀
      on two lines
    expect:
      - create: tracker.Label
        values: {name: crème}
"""


def load(slug, line):
    return suites.load_text(f"tasks:\n  - slug: {slug}\n    prompt: Do it\n    {line}\n", "t.yaml")[0].task


def refusal(load, *arguments):
    with pytest.raises(TaskError) as caught:
        load(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("expcet: []", 'Did you mean "expect"?'),
        ("expect: [{craete: tracker.Label}]", 'Did you mean "create"?'),
        ("expect: [{create: tracker.Lable}]", 'Did you mean "tracker.Label"?'),
        ("expect: [{create: Label}]", 'Did you mean "tracker.Label"?'),
        ("expect: [{create: tracker.Label, count: {mni: 1}}]", 'Did you mean "min"?'),
        ("expect: [{create: tracker.Label, count: {min: 3, max: 1}}]", "above max"),
        ("expect: [{create: tracker.Label, count: yes}]", "count: this should be a valid integer"),
        ("expect: [{create: tracker.Label, set: {name: a}}]", "create takes values, not set"),
        ("expect: [{create: tracker.Label, delete: tracker.Label}]", "exactly one"),
        ("expect: [{delete: tracker.Label}]", "delete needs where"),
        ("expect: [{delete: tracker.Label, where: }]", "where is empty"),
        ("expect: [{name: first, create: tracker.Label}, {create: tracker.Label, after: frist}]", 'mean "first"?'),
        ("expect: [{name: a, create: tracker.Label, after: a}]", "circle"),
        ("expect: [{name: a, create: tracker.Label}, {name: a, create: tracker.Label}]", "two expectations"),
        ("allow: [{update: tracker.Issue, may_change: [titel]}]", 'Did you mean "title"?'),
        (UPDATE % "{priorty: high}", 'Did you mean "priority"?'),
        (UPDATE % "{priority: hihg}", 'Did you mean "high"?'),
        (UPDATE % "{state__nmae: Done}", 'Did you mean "name"?'),
        (UPDATE % "{title__icontians: a}", 'Did you mean "icontains"?'),
        (UPDATE % "{not: {labels__nam: a}}", 'Did you mean "name"?'),
        (UPDATE % "{state: Done}", "not a whole number"),
        (UPDATE % "{estimate: 1.10}", "not a whole number"),
        (UPDATE % "{sort_order: '1,5'}", "not a number"),
        (UPDATE % "{title: null}", "cannot be null"),
        (UPDATE % "{title: [a, b]}", '"title__in"'),
        (UPDATE % "{title__in: []}", "no row can match"),
        (UPDATE % "{title__regex: '('}", "regular expression"),
        (UPDATE % "{title: “Done”}", "curly quotes"),
        (UPDATE % "{due_date: 03/04/2025}", "2025-03-04 or 2025-04-03"),
        (UPDATE % "{due_date: 2025-02-30}", "not a date"),
        (UPDATE % "{due_date: 14/03/25}", "not a date"),
        (UPDATE % "{completed_at: 2025-03-14}", "completed_at__date"),
        (UPDATE % "{title: a, title: b}", "given twice"),
        (BODY % "{name: no}", 'Write "no" in quotes, or false'),
        (BODY % "{name: 1.10}", 'Write "1.10" in quotes'),
        (BODY % "{name: 010}", 'Write "010" in quotes'),
        (BODY % "{name: Hello, world}", "holds a comma"),
        (BODY % "{name: ${label.id}}", "holds ${…} in quotes"),
        (BODY % '{name: "${label.id}"}', 'no earlier request is saved as "label"'),
        (BODY % '{name: "a\\0"}', "NUL"),
        (BODY % "!!python/object:os.getcwd {}", "has no meaning"),
        ("reference: [{method: PTACH, path: /}]", 'Did you mean "PATCH"?'),
        ("reference: [{method: GET, path: //elsewhere.invalid/}]", "names no host"),
        ("reference: [{method: GET, path: /, headers: {Authorization: Token abc}}]", "--header"),
        ("reference: [{method: GET, path: /, headers: {x-agent-session-id: abc}}]", "set by the replay"),
        ("ignore: [tracker.Issue.sort_ordr]", 'Did you mean "sort_order"?'),
        ("ignore: [tracker.Activty]", 'Did you mean "tracker.Activity"?'),
        ("ignore: ['*.updatd_at']", 'Did you mean "updated_at"?'),
        ("ignore: [django_migrations.nme]", 'Did you mean "name"?'),
        ("compare: {tracker.Comment.body: txt}", 'Did you mean "text"?'),
        ("answer: {icontain: a}", 'Did you mean "icontains"?'),
        ("answer: {regex: '('}", "not a regular expression"),
        ("answer: Closed issue #7", "#7 would be read as a comment"),
    ],
)
def test_a_mistake_is_named_with_its_line(slug, line, message):
    [problem] = refusal(load, slug, line).splitlines()[1:]
    assert problem.startswith("t.yaml:4: ")
    assert message in problem
    assert not Task.objects.filter(slug=slug).exists()


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("title: no", "no"),
        ("title: 1.10", "1.10"),
        ("title: 12:30", "12:30"),
        ("title: 2025-03-14", "2025-03-14"),
        ("title__in: [on, 010]", ["on", "010"]),
        ("state__closed: no", False),
        ("estimate: 010", 10),
        ("estimate__range: [1, '3']", [1, 3]),
        ("due_date__year: 2025", 2025),
        ("watchers__len: 2", 2),
        ("cycle: ~", None),
        *((f"due_date: '{day}'", "2025-03-14") for day in ("14.03.2025", "3/14/2025", "2025/3/14", "20250314")),
        *((f"due_date: '{day}'", "2025-03-14") for day in ("14-Mar-2025", "March 14th, 2025", "2025-03-14 00:00:00")),
        ("completed_at__gt: 14 March 2025 17:30+01:00", "2025-03-14T17:30:00+01:00"),
    ],
)
def test_the_field_decides_what_a_value_is(slug, written, read):
    [value] = load(slug, UPDATE % f"{{{written}}}").definition["expect"][0]["set"].values()
    assert (value, type(value)) == (read, type(read))


def test_text_stays_text_and_a_body_keeps_its_types(slug):
    task = load(slug, "tags: [no, 1.10]\n    answer: 007\n    " + BODY % "[1, 1.5, true, null, '1', 2025-03-14, 12:30]")
    assert (task.tags, task.definition["answer"]) == (["no", "1.10"], "007")
    assert task.definition["reference"][0]["json"] == [1, 1.5, True, None, "1", "2025-03-14", "12:30"]


@pytest.mark.parametrize(
    ("name", "content"),
    {
        "bom.yaml": codecs.BOM_UTF8 + CLEAN.encode(),
        "crlf.yaml": CLEAN.replace("\n", "\r\n").encode(),
        "cr.yaml": CLEAN.replace("\n", "\r").encode(),
        "utf-16.yaml": CLEAN.encode("utf-16"),
        "utf-16-be.yaml": CLEAN.encode("utf-16-be"),
        "decomposed.yaml": unicodedata.normalize("NFD", CLEAN).encode(),
        "marked.yaml": f"---\n{CLEAN}...\n".encode(),
        "tabs.json": json.dumps(yaml.safe_load(CLEAN), indent="\t").encode(),
        "compact.json": json.dumps(yaml.safe_load(CLEAN), separators=(",", ":"), ensure_ascii=False).encode(),
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_loads_the_same_however_it_was_saved(tmp_path, name, content):
    suites.load_text(CLEAN)
    (tmp_path / name).write_bytes(content)
    assert [each.action for each in suites.load([tmp_path / name])] == ["unchanged"]


BOMB = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("latin.yaml", CLEAN.encode("cp1252", "ignore"), "latin.yaml:4: byte 0xe9"),
        ("empty.yaml", b"# nothing\n", "is empty"),
        ("tabs.yaml", b"tasks:\n\t- slug: a\n", "tabs.yaml:2: "),
        ("two.yaml", f"{CLEAN}---\n{CLEAN}".encode(), "second document"),
        ("list.yaml", b"- slug: a\n  prompt: b\n", "starts with `tasks:`"),
        ("comma.json", b'{"tasks": [\n{"slug": "a",}]}', "comma.json:2: this is not JSON"),
        ("twice.json", b'{"tasks": [{"slug": "a",\n"slug": "b"}]}', 'twice.json:2: "slug" is given twice'),
        ("large.yaml", b"#" * (source.MAX_BYTES + 1), "over the limit of 1,000,000 bytes"),
        ("bomb.yaml", BOMB.encode(), "aliases expanded"),
        ("loop.yaml", b"tasks: &a [*a]", "no finished anchor"),
        ("deep.yaml", b"[" * 500_000, "nested more than"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.endswith(("yaml", "json")) else "",
)
def test_an_unreadable_file_is_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in refusal(suites.load, [tmp_path / name])


def test_all_files_load_or_none_and_every_problem_is_listed(tmp_path, slug):
    (tmp_path / "a.yaml").write_text(f"tasks:\n- {{slug: {slug}, prompt: Fine}}\n")
    (tmp_path / "b.yaml").write_text(f"tasks:\n- {{slug: b, promt: x}}\n- {{slug: {slug}, prompt: Again}}\n")
    assert refusal(suites.load, [tmp_path, tmp_path / "absent.yaml"]).replace(f"{tmp_path}/", "").splitlines() == [
        "Nothing was loaded.",
        'b.yaml:2: "promt" is not a key here. Did you mean "prompt"?',
        f'b.yaml:3: the slug "{slug}" is used already, at a.yaml:2.',
        "absent.yaml: cannot be read: No such file or directory.",
    ]
    assert not Task.objects.filter(slug=slug).exists()


def test_a_number_in_a_json_file_is_a_number_however_it_is_spelt(slug):
    request = '{"method": "POST", "path": "/", "json": [1.10, 1e3]}'
    expect = '{"create": "tracker.Issue", "values": {"estimate": 1.2e1, "title": 1.10}}'
    text = f'{{"tasks": [{{"slug": "{slug}", "prompt": "p", "reference": [{request}], "expect": [{expect}]}}]}}'
    definition = suites.load_text(text)[0].task.definition
    assert definition["reference"][0]["json"] == [1.1, 1000]
    assert definition["expect"][0]["values"] == {"estimate": 12, "title": "1.10"}


def test_loading_again_updates_the_task(slug):
    first, second = load(slug, "tags: [a]"), load(slug, "answer: done")
    assert (second.pk, second.tags, second.definition) == (first.pk, [], {"answer": "done"})
    with pytest.raises(UnknownTask, match=f'Did you mean "{slug}"'):
        suites.get_task(slug + "x")


def test_a_task_is_shown_without_its_secrets(slug):
    body = BODY % "{name: shown, password: hunter2hunter2}"
    shown = suites.as_yaml(load(slug, body + "\n    expect: [{create: auth.User, values: {password: hunter3}}]"))
    assert "name: shown" in shown
    assert "hunter" not in shown


def test_the_schema_file_is_current_and_judges_files():
    stored = json.loads((ROOT / "cowscore_django/suites/tasks.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(stored)
    validator.check_schema(stored)
    for name, entry in schema.json_schema()["$defs"].items():  # its wording varies with pydantic's version
        assert entry["properties"].keys() == stored["$defs"][name]["properties"].keys(), "Run `cowscore schema`."
    for path in (*ROOT.glob("fixtures/*tasks/*.yaml"), ROOT / "cowscore_django/presets/plane/tasks.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    assert not validator.is_valid({"tasks": [{"slug": "a", "prompt": "b", "expcet": []}]})


def test_importing_the_packages_loads_no_heavy_library():
    code = (
        "import sys, django; django.setup(); import cowscore_django.suites, cowscore_django.references;"
        "print(*{'pydantic', 'httpx', 'rapidfuzz', 'scipy', 'numpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == ""
