"""`python -m cvxmatch` is the `cvxmatch` command."""

from cvxmatch.cli import main

if __name__ == "__main__":
    main()
