import pytest

from prelit_test_support.scratch_projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def run(project):
    """Run Python in the project, and return the lines that it printed."""

    def run(*arguments, **variables):
        finished = project.python(*arguments, **variables)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout.splitlines()

    return run
