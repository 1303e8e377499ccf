import click


@click.command()
def crawl() -> None:
    raise NotImplementedError


@click.command()
def fetch() -> None:
    raise NotImplementedError


@click.command()
def mirror() -> None:
    raise NotImplementedError
