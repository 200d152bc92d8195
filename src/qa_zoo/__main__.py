"""`python -m qa_zoo`."""

from qa_zoo.cli import main

if __name__ == "__main__":
    main()
