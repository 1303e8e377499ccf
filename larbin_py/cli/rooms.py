import click


@click.command()
def rooms() -> None:
    raise NotImplementedError
