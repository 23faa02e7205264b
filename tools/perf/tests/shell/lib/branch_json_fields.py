# SPDX-License-Identifier: GPL-2.0-only
"""Prints fields of a JSON file: branch_json_fields.py [--rows] FILE PATH...

A path is keys with dots between them. With --rows, each of the file's rows gives a line.
"""
import json
import sys


def field(value, path):
    for key in path.split("."):
        value = value[key]
    return value if isinstance(value, str) else json.dumps(value)


by_row = sys.argv[1] == "--rows"
name, *paths = sys.argv[1 + by_row:]
with open(name) as file:
    document = json.load(file)
for item in document["rows"] if by_row else [document]:
    print(*(field(item, path) for path in paths), sep=" " if by_row else "\n")
