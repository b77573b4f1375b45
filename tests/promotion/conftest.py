import pytest

from tests.promotion.depot_site import Depot
from tests.promotion.shop_site import Shop
from tests.promotion.venue_site import Venue


@pytest.fixture(scope="session")
def shared_shop(session_launch):
    return Shop(session_launch)


@pytest.fixture
def shop(shared_shop):
    shared_shop.reset()
    return shared_shop


@pytest.fixture(scope="session")
def shared_depot(session_launch):
    return Depot(session_launch)


@pytest.fixture
def depot(shared_depot):
    shared_depot.reset()
    return shared_depot


@pytest.fixture(scope="session")
def shared_venue(session_launch):
    return Venue(session_launch)


@pytest.fixture
def venue(shared_venue):
    shared_venue.reset()
    return shared_venue
