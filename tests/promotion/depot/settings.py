from tests.promotion.shop.settings import *  # noqa: F403
from tests.promotion.shop.settings import COWSCORE

ROOT_URLCONF = "tests.promotion.depot.views"
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "tests.promotion.depot", "cowscore_django"]
COWSCORE = {
    "API_KEY": COWSCORE["API_KEY"],
    "IGNORE": ["depot.Product.stock", "depot.Product.rank", "depot.Product.token", "depot.Product.digest", "*.lft"],
    "SOFT_DELETE": ["*.deleted"],
}
