import os
import tempfile

import pytest


@pytest.fixture
def profiles(larbin, program):
    """The folder in which this test's browsers keep their profiles. Root's browser is another user's."""
    program("chromium-headless-shell")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        larbin.env["TMPDIR"] = folder
        yield folder
