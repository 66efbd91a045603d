import sys

INTERRUPTED_EXIT_STATUS = 130


def main() -> None:
    """Import the command line here, because each worker process imports the launcher again and does not need it."""
    try:
        if sys.argv[1:2] == ["scan"] and "--help" not in sys.argv:
            from facetell.execution.processes import prestart_process

            # The first worker's imports then run in parallel with those of the command line.
            prestart_process("facetell.pipeline.scanner")
        from facetell.cli import app

        app.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_EXIT_STATUS)


if __name__ == "__main__":
    main()
