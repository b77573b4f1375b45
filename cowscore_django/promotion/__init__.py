"""Apply chosen operations of a closed session to the real data."""

from cowscore_django.promotion import audit
from cowscore_django.promotion.host_checks import PromotionView
from cowscore_django.promotion.outbox import release_pending
from cowscore_django.promotion.promote import promote_session
from cowscore_django.promotion.results import Promotion, Refused

__all__ = ["Promotion", "PromotionView", "Refused", "audit", "promote_session", "release_pending"]
