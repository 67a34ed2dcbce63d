"""Asks for a diff, and reads it."""

import json


def diff(sluice, *args, **options):
    return json.loads(sluice("diff", *args, "-o", "json", **options).stdout)


def changes(group):
    """By "change Kind name": each field by its path."""
    return {
        f"{each['change']} {each['kind']} {each['name']}": {
            field.pop("path"): field for field in each["fields"]
        }
        for each in json.loads(json.dumps(group["objects"]))
    }
