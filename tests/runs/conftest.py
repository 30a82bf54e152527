from cli.fixtures import falsum, project  # noqa: F401
