"""`python -m recipes` is the `camenv` command, in the form that launchers take."""

from recipes.cli import main

if __name__ == "__main__":
    main()
