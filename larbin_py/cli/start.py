"""The entry point. It imports nothing of weight before it has seen to signals."""

from larbin_py.cli import signals


def main() -> None:
    signals.hold()
    from larbin_py.cli.main import main as run_command

    run_command()
