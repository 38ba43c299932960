"""`python -m prequential_cli` is the `prequential` command."""

from prequential_cli.commands.app import main

if __name__ == "__main__":
    main()
