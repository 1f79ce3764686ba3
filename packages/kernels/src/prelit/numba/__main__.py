"""`python -m prelit.numba`. As a rule `prelit/__init__.py` has started the launcher before this."""

from prelit.numba.drop_in.launcher import main

if __name__ == "__main__":
    main()
