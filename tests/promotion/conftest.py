import pytest

from tests.promotion.shop_site import Shop


@pytest.fixture(scope="session")
def shared_shop(session_launch):
    return Shop(session_launch)


@pytest.fixture
def shop(shared_shop):
    shared_shop.reset()
    return shared_shop
