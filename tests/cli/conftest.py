from tests.commands import _in_an_empty_folder, run, save  # noqa: F401
