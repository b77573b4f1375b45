"""Each case is a task's entry, what an agent does, and whether that passes. Run as a script, it prints the results."""

import json
import traceback
from datetime import datetime, timezone

import django

NOW = datetime(2025, 3, 1, tzinfo=timezone.utc)
SECRETS = ("first-hidden-token-value", "second-hidden-token-value")

BOOK = "update: library.Book, where: {pk: 1}"
EDITION = "update: library.Edition, where: {pk: 1}"
REFILE = "Filing.objects.filter(item=1).update(deleted_at=NOW); "
FILE = "Filing.objects.create(item_id=1, topic_id={})"

# ruff: noqa: E501
# fmt: off
CASES = {
    # Inheritance
    "fields of child and parent": (f"expect: [{{{BOOK}, set: {{title: New, pages: 5}}}}]", "edit(1, title='New', pages=5)", True),
    "a stray field of the parent": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}]", "edit(1, title='New', pages=5)", False),
    "may_change of the parent": (f"expect: [{{{BOOK}, set: {{pages: 5}}, may_change: title}}]", "edit(1, title='New', pages=5)", True),
    "ignore of an inherited field": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}], ignore: [library.Book.title]", "edit(1, title='New', pages=5)", True),
    "only an inherited field": (f"expect: [{{{BOOK}, set: {{title: New}}}}]", "edit(1, title='New')", True),
    "create a child": ("expect: [{create: library.Book, values: {title: New}}]", "Book.objects.create(title='New')", True),
    "create a parent, as a child": ("expect: [{create: library.Item, values: {title: New}}]", "Book.objects.create(title='New')", True),
    "create a child, as a parent": ("expect: [{create: library.Book, values: {title: New}}]", "Item.objects.create(title='New')", False),
    "create a proxy": ("expect: [{create: library.Novel, values: {pages: 7}}]", "Book.objects.create(title='New', pages=7)", True),
    "delete with all that cascades": ("expect: [{delete: library.Book, where: {pk: 1}}]", "book(1).delete()", True),
    "delete a parent": ("expect: [{delete: library.Item, where: {pk: 1}}]", "Item.objects.get(pk=1).delete()", True),
    "delete one too many": ("expect: [{delete: library.Book, where: {pk: 1}}]", "book(1).delete(); book(2).delete()", False),
    "delete that sets null": ("expect: [{delete: library.Shelf, where: {code: A}}]", "Shelf.objects.get(code='A').delete()", True),
    # Soft deletes and managers
    "soft delete": ("expect: [{delete: library.Book, where: {pk: 2}}]", "edit(2, deleted_at=NOW)", True),
    "soft delete by a flag": ("expect: [{delete: library.Review, where: {text: Dull}}]", "Review.objects.filter(text='Dull').update(removed=True)", True),
    "soft delete spelt as an update": ("expect: [{update: library.Book, where: {pk: 2}, set: {deleted_at__isnull: no}}]", "edit(2, deleted_at=NOW)", True),
    "updated, then soft-deleted": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}]", "edit(1, pages=5, deleted_at=NOW)", False),
    "created, then soft-deleted": ("expect: [{create: library.Book}]", "Book.objects.create(title='New', deleted_at=NOW)", False),
    "hidden rows are no targets": ("expect: [{update: library.Book, where: {pages: 100}, set: {pages: 5}}]", "Book.objects.filter(pages=100).update(pages=5)", True),
    "a row that becomes hidden": (f"expect: [{{{BOOK}, set: {{archived: yes}}}}]", "edit(1, archived=True)", True),
    "hidden rows, when named": ("expect: [{update: library.Book, where: {archived: true}, set: {pages: 5}}]", "edit(3, pages=5)", True),
    "restore": ("expect: [{update: library.Book, where: {title: Gone}, set: {deleted_at: null}}]", "edit(4, deleted_at=None)", True),
    "only a soft-deleted row": ("expect: [{update: library.Book, where: {title: Gone}, set: {pages: 5}}]", "", "finds no row"),
    "only a soft-deleted link": ("expect: [{delete: library.Book, where: {topics__name: war}}]", "", "finds no row"),
    # Links
    "add a link": (f"expect: [{{{BOOK}, set: {{topics__name: war}}}}]", FILE.format(3), True),
    "add a link, and re-make the others": (f"expect: [{{{BOOK}, set: {{topics__name: war}}}}]", REFILE + "; ".join(map(FILE.format, (1, 2, 3))), True),
    "re-made links are not the one new row": (f"expect: [{{{BOOK}, set: {{filing__topic__name__in: [sea, war]}}}}]", REFILE + "; ".join(map(FILE.format, (1, 2, 3))), True),
    "add a link, and lose another": (f"expect: [{{{BOOK}, set: {{topics__name: war}}}}]", REFILE + "; ".join(map(FILE.format, (1, 3))), False),
    "add a link to the wrong row too": (f"expect: [{{{BOOK}, set: {{topics__name: war}}}}]", FILE.format(3) + "; Filing.objects.create(item_id=2, topic_id=3)", False),
    "links under may_change": (f"expect: [{{{BOOK}, set: {{topics__name: war}}, may_change: [topics]}}]", REFILE + FILE.format(3), True),
    "exactly these links": (f"expect: [{{{BOOK}, set: {{topics__name: [sea, war]}}}}]", REFILE + "; ".join(map(FILE.format, (1, 3))), True),
    "more than exactly these": (f"expect: [{{{BOOK}, set: {{topics__name: [sea, war]}}}}]", FILE.format(3), False),
    "no links": (f"expect: [{{{BOOK}, set: {{topics: []}}}}]", REFILE, True),
    "no links, by isnull": (f"expect: [{{{BOOK}, set: {{topics__isnull: true}}}}]", REFILE, True),
    "remove one link": (f"expect: [{{{BOOK}, set: {{not: {{topics__name: sea}}}}}}]", "Filing.objects.filter(item=1, topic=1).delete()", True),
    "remove one link too many": (f"expect: [{{{BOOK}, set: {{not: {{topics__name: sea}}}}}}]", REFILE, False),
    "from the other side": ("expect: [{update: library.Topic, where: {name: war}, set: {items__title: Waves}}]", FILE.format(3), True),
    "a symmetrical link": ("expect: [{update: library.Topic, where: {name: sea}, set: {related__name: war}}]", "Topic.objects.get(pk=1).related.add(3)", True),
    "a new row's unnamed links": ("expect: [{create: library.Book, values: {title: New}}]", "b = Book.objects.create(title='New'); b.topics.add(1); b.readers.add(1)", True),
    "a new row's named link": ("expect: [{create: library.Book, values: {title: New, readers__username: reader}}]", "Book.objects.create(title='New')", False),
    "a generic relation": (f"expect: [{{{BOOK}, set: {{notes__text: Torn}}}}]", "book(1).notes.create(text='Torn')", True),
    "a generic relation of another model": (f"expect: [{{{BOOK}, set: {{notes__text: Torn}}}}]", "Note.objects.create(target=Topic.objects.get(pk=1), text='Torn')", False),
    "a reverse one-to-one": (f"expect: [{{{BOOK}, set: {{cover__colour: red}}}}]", "Cover.objects.update(colour='red')", True),
    "a reverse one-to-one, and more": (f"expect: [{{{BOOK}, set: {{cover__colour: red}}}}]", "Cover.objects.update(colour='red', glossy=True)", False),
    "a key that is not the primary one": ("expect: [{update: library.Shelf, where: {code: B}, set: {items__title: Waves}}]", "edit(1, shelf_id='B')", True),
    "renaming the parent instead": (f"expect: [{{{BOOK}, set: {{shelf__code__istartswith: b}}}}]", "Shelf.objects.create(code='B2'); edit(1, shelf_id='B2')", False),
    "one related row for two lookups": ("expect: [{delete: library.Book, where: {reviews__text: Dull, reviews__stars: 5}}]", "", "finds no row"),
    "a related row each, in a list": ("expect: [{update: library.Book, where: [{reviews__text: Dull}, {reviews__stars: 5}], set: {pages: 5}}]", "edit(1, pages=5)", True),
    "a join finds a row once": ("expect: [{update: library.Book, where: {reviews__stars__gte: 0}, set: {pages: 5}, count: 2}]", "", "only 1 of the 2 rows"),
    "one related row asked for, two made": (f"expect: [{{{BOOK}, set: {{reviews__text: Fine}}}}]", "[Review.objects.create(book_id=1, text='Fine') for _ in 'ab']", False),
    # Values
    "a decimal, a local time and JSON": (f"expect: [{{{BOOK}, set: {{price: 1.10, due: 14 March 2025 10:00, details__isbn: '0123', due__year: 2025}}}}]", "edit(1, price='1.1', due='2025-03-14 09:00Z', details={'isbn': '0123'})", True),
    "the same time in another zone": (f"expect: [{{{BOOK}, set: {{due: 2025-03-14 10:00}}}}]", "edit(1, due='2025-03-14 10:00Z')", False),
    "no and 1.10 as text": ("expect: [{create: library.Topic, values: {name: no}}, {create: library.Shelf, values: {code: 1.10}}]", "Topic.objects.create(name='no'); Shelf.objects.create(code='1.10')", True),
    "unordered": (f"expect: [{{{BOOK}, set: {{details: [a, b]}}}}], compare: {{library.Book.details: unordered}}", "edit(1, details=['b', 'a'])", True),
    "ordered": (f"expect: [{{{BOOK}, set: {{details: [a, b]}}}}]", "edit(1, details=['b', 'a'])", False),
    "other words": (f"expect: [{{{BOOK}, set: {{title: A new name}}}}], compare: {{library.Book.title: text}}", "edit(1, title='Another name')", True),
    "the old words": (f"expect: [{{{BOOK}, set: {{title: A new name}}}}], compare: {{library.Book.title: text}}", "", False),
    "a secret": ("expect: [{update: library.Card, where: {}, set: {token__endswith: x}}]", "Card.objects.update(token=SECRETS[1])", False),
    # Comparators and `compare`, as in tests/equality/test_references.py
    "the most specific comparator accepts": (f"expect: [{{{EDITION}, set: {{copies_left: 3}}}}]", "Edition.objects.update(copies_left=4)", True),
    "the most specific comparator refuses": (f"expect: [{{{EDITION}, set: {{copies_left: 3}}}}]", "Edition.objects.update(copies_left=7)", False),
    "a comparator is given null": (f"expect: [{{{EDITION}, set: {{copies_left: 1}}}}]", "Edition.objects.update(copies_left=None)", True),
    "an unnamed field that its comparator accepts": (f"expect: [{{{EDITION}, set: {{number: 2}}}}]", "Edition.objects.update(number=2, copies_left=11)", True),
    "an unnamed field that its comparator refuses": (f"expect: [{{{EDITION}, set: {{number: 2}}}}]", "Edition.objects.update(number=2, copies_left=15)", False),
    "a comparator selected by column": (f"expect: [{{{EDITION}, set: {{topic: 2}}}}]", "Edition.objects.update(topic=3)", True),
    "a comparator is given times in UTC": (f"expect: [{{{EDITION}, set: {{printed: 2025-03-14 10:00}}}}]", "Edition.objects.update(printed='2025-03-14 09:30Z')", True),
    "a local time is not taken for UTC": (f"expect: [{{{EDITION}, set: {{printed: 2025-03-14 10:00}}}}]", "Edition.objects.update(printed='2025-03-14 10:30Z')", False),
    "a comparator that gives no answer": (f"expect: [{{{EDITION}, set: {{weight: 5}}}}]", "", "no_answer failed with ValueError"),
    "a comparator is not asked about equal values": ("expect: [{create: library.Edition, values: {weight: 0}}]", "Edition.objects.create()", True),
    "a model's comparator is not a field's": ("expect: [{create: library.Poster, values: {poster: Sale}}]", "Poster.objects.create(poster='Closed')", False),
    "the default is no wording": ("expect: [{create: library.Edition, values: {blurb: A classic}}], compare: {library.Edition.blurb: text}", "Edition.objects.create()", False),
    "a choice is no wording": ("expect: [{create: library.Edition, values: {binding: soft}}], compare: {library.Edition: text}", "Edition.objects.create(binding='hard')", False),
    "JSON is wording when it is named": (f"expect: [{{{EDITION}, set: {{extras: {{p: Hello}}}}}}], compare: {{library.Edition.extras: text}}", "Edition.objects.update(extras={'p': 'Hi'})", True),
    "JSON is no wording by its model": (f"expect: [{{{EDITION}, set: {{extras: {{p: Hello}}}}}}], compare: {{library.Edition: text}}", "Edition.objects.update(extras={'p': 'Hi'})", False),
    "true is not 1 in any order": (f"expect: [{{{EDITION}, set: {{extras: [1, 2]}}}}], compare: {{library.Edition.extras: unordered}}", "Edition.objects.update(extras=[True, 2])", False),
    # count, allow
    "right already": ("expect: [{update: library.Book, where: {pk__in: [1, 2]}, set: {shelf: A}}]", "edit(2, shelf_id='A')", True),
    "right already, and then spoilt": ("expect: [{update: library.Book, where: {pk__in: [1, 2]}, set: {shelf: A}}]", "edit(2, shelf_id='A'); edit(1, shelf_id='B')", False),
    "a create needs a new row": ("expect: [{create: library.Topic, values: {name: sea}}]", "", False),
    "any one of two": ("expect: [{update: library.Book, where: {}, set: {pages: 5}, count: 1}]", "edit(2, pages=5)", True),
    "both, where one was asked": ("expect: [{update: library.Book, where: {}, set: {pages: 5}, count: 1}]", "edit(1, pages=5); edit(2, pages=5)", False),
    "within a range": ("expect: [{create: library.Topic, count: {min: 1, max: 2}}]", "Topic.objects.create(name='a'); Topic.objects.create(name='b')", True),
    "beyond a range": ("expect: [{create: library.Topic, count: {max: 2}}]", "[Topic.objects.create(name=n) for n in 'abc']", False),
    "an allowed column": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}], allow: [{{update: library.Book, may_change: [title, readers]}}]", "edit(1, pages=5); edit(2, title='x'); book(2).readers.add(1)", True),
    "another column than is allowed": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}], allow: [{{update: library.Book, may_change: [title]}}]", "edit(1, pages=5); edit(2, price=1)", False),
    "an allowed link": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}], allow: [{{update: library.Book, set: {{topics__name: war}}}}]", "edit(1, pages=5); book(2).topics.add(3)", True),
    "another row than is allowed": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}], allow: [{{delete: library.Review, where: {{text: Dull}}}}]", "edit(1, pages=5); Review.objects.filter(text='Great').delete()", False),
    "an allowed create that fits": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}], allow: [{{create: library.Book, values: {{pages: 9}}}}]", "edit(1, pages=5); Book.objects.create(pages=9).readers.add(1)", True),
    "an allowed create that does not": (f"expect: [{{{BOOK}, set: {{pages: 5}}}}], allow: [{{create: library.Book, values: {{pages: 9}}}}]", "edit(1, pages=5); Book.objects.create(pages=8)", False),
}
if django.VERSION >= (5, 2):
    CASES["a composite key"] = ("expect: [{update: library.Loan, where: {day: 2025-03-01}, set: {copies: 2}}, {create: library.Loan, values: {shelf__code: B}}]", "Loan.objects.update(copies=2); Loan.objects.create(shelf_id=2, day='2025-03-02')", True)
    CASES["a link with a composite key"] = ("expect: [{update: library.Shelf, where: {code: B}, set: {loan__copies: 2}}]", "Loan.objects.update(copies=2)", True)
# fmt: on


def seed(m, user_model):
    user_model.objects.create(username="reader")
    m.Topic.objects.bulk_create(m.Topic(name=name) for name in ("sea", "ships", "war"))
    m.Shelf.objects.bulk_create(m.Shelf(code=code) for code in "AB")
    first = m.Book.objects.create(title="Waves", pages=100, shelf_id="A")
    m.Book.objects.create(title="Tides", pages=100)
    m.Book.objects.create(title="Shelved", pages=100, archived=True)
    m.Book.objects.create(title="Gone", pages=100, deleted_at=NOW)
    first.topics.add(1, 2)
    first.readers.add(1)
    first.notes.create(text="Signed")
    m.Filing.objects.create(item_id=2, topic_id=3, deleted_at=NOW)
    m.Cover.objects.create(book=first, colour="blue")
    m.Review.objects.bulk_create(
        [m.Review(book=first, text="Dull", stars=1), m.Review(book=first, text="Great", stars=5)]
    )
    if hasattr(m, "Loan"):
        m.Loan.objects.create(shelf_id=2, day="2025-03-01")
    m.Edition.objects.create(copies_left=10)
    m.Card.objects.create(holder="reader", token=SECRETS[0])


def main():
    django.setup()
    from django.contrib.auth.models import User

    from cowscore_django import finish_session, open_session, operation, references, score_session, suites
    from tests.suites.library import models

    def book(pk):
        return models.Book.everything.get(pk=pk)

    def edit(pk, **values):
        models.Book.everything.filter(pk=pk).update(**values)

    def attempt(entry, code):
        session = open_session(suites.load_text(f"tasks:\n- {entry}")[0].task)
        if session.status == "errored":
            return session, None
        with operation(session):
            exec(code, {**vars(models), "book": book, "edit": edit, "NOW": NOW, "SECRETS": SECRETS})
        return session, score_session(finish_session(session, score=False))

    def outcome(entry, code):
        session, score = attempt(f"{{slug: case, prompt: Do it, {entry}}}", code)
        if score is None:
            return {"result": session.reason}
        found = {"result": score.passed, "feedback": score.feedback, "draft": references.draft(session)}
        found["stored"] = json.dumps([session.frozen_task, session.findings, found])
        if score.passed and "  expect:" in found["draft"]:
            again = attempt(found["draft"].partition("\ntasks:\n  - ")[2].replace("\n    ", "\n  "), code)
            found["drafted"] = again[1].feedback if again[1] and not again[1].passed else again[0].reason
        return found

    seed(models, User)
    results = {}
    for name, (entry, code, _) in CASES.items():
        try:
            results[name] = outcome(entry, code)
        except Exception:
            results[name] = {"result": traceback.format_exc()}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
