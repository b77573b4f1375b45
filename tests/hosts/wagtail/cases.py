from tests.hosts.corpus.cases import Task, right, wrong

ADD_REDIRECT = "/admin/redirects/add/"


class PublishPage(Task):
    """Publish a page called "Our story", with the slug about, under the home page."""

    def reference(self, api):
        api.add("home", "Our story", "about")

    def between(self, api):
        api.add("home", "Events", "events")

    @right("another user saves a draft, then publishes it", by="bob")
    def draft_first(self, api):
        api.edit(api.add("home", "Our story", "about", publish=False))

    @right("publishes it with a typo in the title, and repairs that")
    def repaired(self, api):
        page = api.add("home", "Our stroy", "about", publish=False)
        api.edit(page)
        api.edit(page, title="Our story")

    @wrong("gives it the slug about-us")
    def near_slug(self, api):
        api.add("home", "Our story", "about-us")
        api.fault()

    @wrong("publishes it under Company", by="bob")
    def wrong_parent(self, api):
        api.add("company", "Our story", "about")
        api.fault()


class DescribePage(Task):
    """Set the Team page's meta description to "Meet the people behind us", and publish that."""

    text = "Meet the people behind us"

    def reference(self, api):
        api.edit("team", search_description=self.text)

    def between(self, api):
        api.edit("team", title="Our team")

    @right("saves a draft, then publishes it")
    def draft_first(self, api):
        api.edit("team", publish=False, search_description=self.text)
        api.edit("team")

    @right("another user, keeping production's new title", by="bob")
    def another_user(self, api):
        self.reference(api)

    @wrong("never publishes its draft")
    def left_as_draft(self, api):
        api.edit("team", publish=False, search_description=self.text)

    @wrong("puts back the title that production has changed")
    def stale_title(self, api):
        api.edit("team", search_description=self.text, title="Team")
        api.fault()


class DraftTitle(Task):
    """Save a draft of the Pricing page with the title tag "Plans from 19 euros". Do not publish it."""

    text = "Plans from 19 euros"

    def reference(self, api):
        api.edit("pricing", publish=False, seo_title=self.text)

    @right("another user", by="bob")
    def another_user(self, api):
        self.reference(api)

    @right("saves a wrong draft, then the right one")
    def repaired(self, api):
        api.edit("pricing", publish=False, seo_title="Plans")
        self.reference(api)

    @wrong("the draft says 91 euros")
    def near_value(self, api):
        api.edit("pricing", publish=False, seo_title="Plans from 91 euros")
        api.fault()

    @wrong("goes on to publish it")
    def published(self, api):
        self.reference(api)
        api.edit("pricing")
        api.fault()


class UnpublishOldNews(Task):
    """Unpublish every news page from 2019. Keep the pages."""

    def reference(self, api):
        for page in ("spring-2019", "summer-2019", "winter-2019"):
            api.page_action("unpublish", page)

    def between(self, api):
        api.page_action("unpublish", "summer-2019")

    @right("unpublishes the two that are still live, in bulk")
    def in_bulk(self, api):
        api.bulk("wagtailcore/page", "unpublish", "spring-2019", "winter-2019")

    @right("another user takes those two in the other order", by="bob")
    def other_order(self, api):
        for page in ("winter-2019", "spring-2019"):
            api.page_action("unpublish", page)

    @wrong("unpublishes Spring 2020 too")
    def one_too_many(self, api):
        api.page_action("unpublish", "spring-2019")
        api.page_action("unpublish", "spring-2020")
        api.fault()
        api.page_action("unpublish", "winter-2019")

    @wrong("deletes one of them")
    def deletes(self, api):
        api.page_action("unpublish", "spring-2019")
        api.page_action("delete", "winter-2019")
        api.fault()


class MovePage(Task):
    """Move the Careers page under Company."""

    def reference(self, api):
        api.move("careers", "company")

    def between(self, api):
        api.add("company", "History", "history")

    @right("uses the bulk action")
    def in_bulk(self, api):
        api.bulk("wagtailcore/page", "move", "careers", chooser=api["company"])

    @right("another user, after production has added a sibling there", by="bob")
    def another_user(self, api):
        self.reference(api)

    @wrong("moves it under Community")
    def neighbour(self, api):
        api.move("careers", "community")
        api.fault()

    @wrong("copies it there, and leaves the original")
    def copies(self, api):
        api.page_action("copy", "careers", new_parent_page=api["company"])
        api.fault()


class AddRedirect(Task):
    """Add a permanent redirect from /write-to-us to the Contact page, for all sites."""

    def add(self, api, page="contact", **fields):
        api.submit(ADD_REDIRECT, {"old_path": "/write-to-us", "redirect_page": api[page]}, **fields)

    def reference(self, api):
        self.add(api)

    def during(self, api):
        self.add(api, "news", old_path=f"/old-{api.tick()}")

    @right("the form refuses an empty path first")
    def refused_first(self, api):
        self.add(api, old_path="", refused=True)
        self.add(api)

    @right("another user gives a trailing slash, which Wagtail strips", by="bob")
    def other_spelling(self, api):
        self.add(api, old_path="/write-to-us/")

    @wrong("makes it temporary")
    def temporary(self, api):
        self.add(api, is_permanent=None)
        api.fault()

    @wrong("points it at Contact Sales", by="bob")
    def neighbour(self, api):
        self.add(api, "contact-sales")
        api.fault()


class AddModerator(Task):
    """Add the user dan to the Moderators."""

    def groups(self, api, user, *groups):
        api.submit(f"/admin/users/edit/{api[user]}/", groups=[api[group] for group in groups])

    def reference(self, api):
        self.groups(api, "dan", "Editors", "Moderators")

    def during(self, api):
        api.submit(f"/admin/users/edit/{api['dan']}/", last_name=f"Lee {api.tick()}")

    @right("another user assigns the role in bulk", by="bob")
    def in_bulk(self, api):
        api.bulk("auth/user", "assign_role", "dan", role=api["Moderators"])

    @right("takes him out of the Editors by mistake, and repairs that")
    def repaired(self, api):
        self.groups(api, "dan", "Moderators")
        self.reference(api)

    @wrong("takes him out of the Editors")
    def wipes_sibling(self, api):
        self.groups(api, "dan", "Moderators")
        api.fault()

    @wrong("adds dana")
    def neighbour(self, api):
        self.groups(api, "dana", "Editors", "Moderators")
        api.fault()
