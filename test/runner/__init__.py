"""The parts of test/run. Each module in KINDS of cli.py finds and runs one kind of test."""
