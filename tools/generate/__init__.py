"""Describes the C API as data, and writes the files that follow from it: `./dev generate`.

reader.py alone reads the headers. model.py is what api/*.json holds. outputs.py lists the rest.
"""
