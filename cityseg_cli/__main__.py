"""`python -m cityseg_cli` is the `cityseg` command."""

from cityseg_cli.commands.app import main

if __name__ == "__main__":
    main()
