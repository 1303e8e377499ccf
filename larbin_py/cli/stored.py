import click


@click.command()
def retry() -> None:
    raise NotImplementedError


@click.command()
def recrawl() -> None:
    raise NotImplementedError
