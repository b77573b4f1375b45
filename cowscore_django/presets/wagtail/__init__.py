"""What the scorer must know of Wagtail. It applies by itself wherever Wagtail is installed."""

from typing import Any

APP = "wagtail"
SCORING: dict[str, Any] = {
    "blocks": [["type", "value", "id"]],  # a StreamField's. The id means nothing, even if the agent chose it
    "made_up": [r' data-block-key="\w+"'],  # of a paragraph of rich text
    "keys": [r'(?<=\bid=")\d+(?=")', r"(?<=[a-z]\.)\d+(?=\.[a-z])"],  # a link to a page; "page.7.title" in an index
    "hashes": ["hash$"],  # columns that hold a UUID which is worked out from other values
    "revisions": [
        {
            "table": "wagtailcore_revision",
            "of": ["base_content_type_id", "object_id"],
            "unless": "approved_go_live_at",  # a scheduled revision will be published, whatever is saved after it
            "column": "content",
            "state": [
                *("live", "has_unpublished_changes", "draft_title", "live_revision", "latest_revision"),
                *("first_published_at", "last_published_at", "latest_revision_created_at"),
            ],
        }
    ],
}
SETTINGS: dict[str, Any] = {}
