import tempfile

import pytest
from made_up_home import USERS, Home


@pytest.fixture
def home(request):
    """In a folder that any user can reach. Parametrise it with one of `USERS`."""
    with tempfile.TemporaryDirectory(prefix="envsieve-home-") as folder:
        yield Home(folder, USERS[getattr(request, "param", "the tests' user")])
