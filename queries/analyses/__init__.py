"""The analyses of `explorer analyze`: one package each, with its entry point in `analysis.py`."""
