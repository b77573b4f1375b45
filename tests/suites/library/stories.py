"""
Sessions of several steps, between which production works. Run as a script, after `cases`, it prints the results.

Each story is a task's entry, its steps, the verdict, and phrases that the account of it must have. A step that starts
with "real:" is production's, and any other is an operation. Each starts from the rows of `seed`.
"""

import json
import traceback

import django

from tests.suites.library.cases import NOW

THREE = "update: library.Book, where: {pages: 300}, set: {price: 5}"
ONE = "update: library.Book, where: {pk: 11}"
SERIES = "update: library.Series, where: {pk: 1}"
REVIEW = "create: library.Review, values: {book: 11, text__icontains: duplicate}"
ORDER = f"expect: [{{name: say, {REVIEW}}}, {{{ONE}, set: {{price: 5}}, after: say}}]"
COLOUR = f"expect: [{{{ONE}, set: {{details__colour: red}}}}]"
DOCUMENT = f"expect: [{{{ONE}, set: {{details: {{colour: red, size: M}}}}}}]"
REPLACE = "expect: [{delete: library.Volume, where: {book: 11}}, {create: library.Volume, values: {series: 2}}]"
MOVE = "Volume.objects.filter(book=11).delete(); Volume.objects.create(book_id=11, series_id={})"

# ruff: noqa: E501
# fmt: off
STORIES = {
    # Rows enter and leave
    "one enters, and is handled": (f"expect: [{{{THREE}}}]", ["real: edit(14, pages=300)", "edit(11, 12, 13, 14, price=5)"], "passed", 'entered-where "Book 14"'),
    "one enters, and is handled wrongly": (f"expect: [{{{THREE}}}]", ["real: edit(14, pages=300)", "edit(11, 12, 13, price=5)", "edit(14, price=6)"], "failed", "first 2"),
    "one enters, and is left alone": (f"expect: [{{{THREE}}}]", ["real: edit(14, pages=300)", "edit(11, 12, 13, price=5)"], "passed"),
    "the agent makes one enter": (f"expect: [{{{THREE}, may_change: pages}}]", ["edit(11, 12, 13, 14, price=5, pages=300)"], "failed"),
    "one enters beyond the count": (f"expect: [{{{THREE}, count: 3}}]", ["real: edit(14, pages=300)", "edit(11, 12, 13, 14, price=5)"], "conflicted"),
    "one enters a delete and an allow": ("expect: [{delete: library.Book, where: {pages: 300}}], allow: [{update: library.Series, where: {rating: 1}}]", ["real: edit(14, pages=300); series(rating=1)", "Book.objects.filter(pages=300).delete(); series(name='x')"], "passed"),
    "one leaves and one is deleted": (f"expect: [{{{THREE}, count: 3}}]", ["real: edit(12, pages=1); edit(13, deleted_at=NOW)", "edit(11, price=5)"], "passed", 'left-where "Book 12"', 'deleted-outside "Book 13"'),
    "one leaves, with that rule off": (f"expect: [{{{THREE}}}]", ["off: left-where", "real: edit(12, pages=1)", "edit(11, 13, price=5)"], "failed"),
    "a task that an earlier release froze": (f"expect: [{{{THREE}}}]", ["real: forget(session, 'where', 'only_hidden', 'baseline'); edit(12, price=5)", "edit(11, 13, price=5)"], "passed"),
    "all leave": (f"expect: [{{{THREE}}}]", ["real: edit(11, 12, 13, pages=1)"], "conflicted"),
    # Someone else meets the goal
    "one is met, and the rest are done": (f"expect: [{{{THREE}}}]", ["real: edit(12, price=5)", "edit(11, 12, 13, price=5)"], "passed", "all 2 expected", 'met-outside "Book 12"'),
    "one is met, and the rest are not": (f"expect: [{{{THREE}}}]", ["real: edit(12, price=5)"], "failed", "0 of 2"),
    "all are met": (f"expect: [{{{THREE}}}]", ["real: edit(11, 12, 13, price=5)", "edit(11, price=5)"], "met outside", "went round its session"),
    "another is met, where any one will do": (f"expect: [{{{THREE}, count: 1}}]", ["real: edit(12, price=5)", "edit(11, price=5)"], "passed"),
    "production makes up the count": (f"expect: [{{{THREE}, count: 2}}]", ["real: edit(12, price=5)", "edit(11, price=5)"], "conflicted"),
    "a delete is met": ("expect: [{delete: library.Book, where: {pk: 13}}]", ["real: Book.objects.get(pk=13).delete()"], "met outside"),
    "a link is met": (f"expect: [{{{ONE}, set: {{topics__name: war}}}}]", ["real: Filing.objects.create(item_id=11, topic_id=3)"], "met outside"),
    "a create is met": (f"expect: [{{{REVIEW}}}]", ["real: review('A duplicate')"], "met outside"),
    # Production changes what is checked
    "overwritten afterwards": (f"expect: [{{{ONE}, set: {{price: 5}}}}]", ["edit(11, price=5)", "real: edit(11, price=9)"], "passed"),
    "the chosen row is renamed": ("expect: [{update: library.Volume, where: {book: 11}, set: {series__name: Land}}]", ["Volume.objects.update(series=2)", "real: Series.objects.filter(pk=2).update(name='Earth')"], "conflicted", "series__name"),
    "a link is added to a whole list": (f"expect: [{{{ONE}, set: {{topics__name: [war]}}}}]", ["Filing.objects.create(item_id=11, topic_id=3)", "real: Filing.objects.create(item_id=11, topic_id=1)"], "conflicted"),
    # JSON
    "a sibling key": (COLOUR, ["real: details(size='L')", "details(colour='red')"], "passed", "details__colour: red"),
    "a sibling key of a whole document": (DOCUMENT, ["real: details(size='L')", "details(colour='red')"], "passed", "sibling-key"),
    "a wrong key of a whole document": (DOCUMENT, ["details(size='L')", "details(colour='red')"], "failed", "first 1", 'details.size is "L" and should be "M"'),
    "the other keys are wiped": (COLOUR, ["edit(11, details={'colour': 'pink'})", "details(colour='red')"], "failed", "first 1", 'details.size is empty and should be "M"'),
    "more keys than are allowed": (f"expect: [{{{SERIES}, set: {{name: x}}}}], allow: [{{update: library.Book, set: {{details__colour: red}}}}]", ["series(name='x'); details(colour='red', size='L')"], "failed"),
    # Spellings
    "other spellings": (f'expect: [{{{SERIES}, set: {{rating: 0.6, note: "a\\nb"}}}}, {{create: library.Series, values: {{key: WEB, note: null}}}}]', ["series(rating=0.1 + 0.2 + 0.3, note='a\\r\\nb'); Series.objects.create(pk=3, key='WEB', note='')"], "passed", "float-rounding", "line-endings", "empty-text", "key: WEB"),
    "new line endings are no new wording": (f"expect: [{{{SERIES}, set: {{note: New}}}}], compare: {{library.Series.note: text}}", ["series(note='one\\r\\ntwo')"], "failed"),
    "NULL is as empty as empty text": (f"expect: [{{{SERIES}, set: {{not: {{note: ''}}}}}}]", ["series(note=None)"], "failed"),
    "values that look alike": (f"expect: [{{{SERIES}, set: {{name: 'a b'}}}}]", ["series(name='a b ')"], "failed", '"a␣b␣" and should be "a␣b"'),
    "not": (f"expect: [{{{ONE}, set: {{price: 5, not: {{topics__name: war}}}}}}]", ["edit(11, price=5); Filing.objects.create(item_id=11, topic_id=3)"], "failed", 'should not be "war"'),
    "not, left undone": ("expect: [{update: library.Book, where: {pk: 11}, set: {not: {title: Book 11}}}]", [], "failed", 'Missing: change book "Book 11": title should not be "Book 11".'),
    # Order and blame
    "a typo is mended afterwards": (ORDER, ["review('A duplicte of the other')", "edit(11, price=5)", "reword('A duplicate of the other')"], "passed"),
    "a placeholder is filled in afterwards": (ORDER, ["review('To be written')", "edit(11, price=5)", "reword('A duplicate of the other')"], "failed", "order is wrong"),
    "the first adjustment is wrong": (f"expect: [{{{ONE}, set: {{pages: 303}}}}]", ["edit(11, pages=F('pages') + 50)", "edit(11, pages=F('pages') - 2)"], "failed", "first 1"),
    "the name at that time": (f"expect: [{{{SERIES}, set: {{name: Closed}}}}]", ["Volume.objects.update(series=2)", "series(name='Closed')"], "failed", 'series from "Sea" to "Land"'),
    # Moves
    "a link is moved": ("expect: [{update: library.Volume, where: {book: 11}, set: {series: 2}}]", [MOVE.format(2)], "passed", "moved-link"),
    "a link is moved to the wrong place": ("expect: [{update: library.Volume, where: {book: 11}, set: {series: 3}}]", [MOVE.format(2)], "failed"),
    "a link is repointed": (REPLACE, ["Volume.objects.update(series=2)"], "passed", "moved-link"),
    "a link is repointed at the wrong row": (REPLACE, ["Volume.objects.update(book=12)", "Volume.objects.create(book_id=11, series_id=2)"], "failed"),
    "a row moves": (f"expect: [{{{ONE}, set: {{volumes__series__name: Land}}}}]", MOVE.format(2).split("; "), "passed", "moved-link"),
    "a row loses one of the links that it may have": (f"expect: [{{{ONE}, set: {{volumes__series__name: Land}}}}]", ["real: [Volume.objects.create(book_id=12, series_id=n) for n in (1, 2)]", MOVE.format(2)], "failed"),
}
# fmt: on


def seed(m):
    m.Item.everything.filter(pk__gt=10).delete()
    m.Series.objects.all().delete()
    for pk in (11, 12, 13, 14):
        details = {"colour": "blue", "size": "M"}
        m.Book.objects.create(pk=pk, title=f"Book {pk}", pages=300 * (pk < 14), details=details)
    m.Series.objects.bulk_create([m.Series(pk=1, name="Sea", note="one\ntwo"), m.Series(pk=2, name="Land")])
    m.Volume.objects.create(book_id=11, series_id=1)


def main():
    django.setup()
    from contextlib import ExitStack

    from django.conf import settings
    from django.db.models import F
    from django.test import override_settings

    from cowscore_django import finish_session, open_session, operation, references, score_session, suites
    from tests.suites.library import models as m

    def edit(*keys, **values):
        m.Book.everything.filter(pk__in=keys).update(**values)

    def forget(session, *keys):
        for key in keys:
            del session.frozen_task["expect"][0][key]
        session.save(update_fields=["frozen_task"])

    names = vars(m) | {
        "forget": forget,
        "edit": edit,
        "details": lambda **keys: edit(11, details=m.Book.objects.get(pk=11).details | keys),
        "series": lambda **values: m.Series.objects.filter(pk=1).update(**values),
        "review": lambda text: m.Review.objects.create(book_id=11, text=text),
        "reword": lambda text: m.Review.objects.filter(book=11).update(text=text),
        "NOW": NOW,
        "F": F,
    }

    def tell(entry, steps, stack):
        seed(m)
        session = open_session(suites.load_text(f"tasks:\n- {{slug: story, prompt: Do it, {entry}}}")[0].task)
        for step in steps:
            if step.startswith("off: "):
                stack.enter_context(override_settings(COWSCORE=settings.COWSCORE | {"RULES_OFF": step.split()[1:]}))
            elif step.startswith("real: "):
                exec(step.removeprefix("real: "), names | {"session": session})
            else:
                with operation(session):
                    exec(step, names)
        if finish_session(session, score=False).status != "finished":
            return {"verdict": "met outside" if session.met_outside else session.status, "text": session.reason}
        score = score_session(session)
        lines = [score.feedback, f"first {score.first_wrong}", references.draft(session) if score.passed else ""]
        lines += [f"{each['rule']} {each['evidence']}" for each in session.findings["excused"]]
        return {"verdict": "passed" if score.passed else "failed", "text": "\n".join(lines)}

    results = {}
    for name, (entry, steps, *_) in STORIES.items():
        try:
            with ExitStack() as stack:
                results[name] = tell(entry, steps, stack)
        except Exception:
            results[name] = {"verdict": "crashed", "text": traceback.format_exc()}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
