"""Recording requests.c, and reading its values back."""

import json

from shown import HERE, Shown

SOURCES = (HERE / "requests.c", HERE / "session.c")


def options(option, *expressions, function="serve"):
    return [word for each in expressions for word in (option, f"{function}={each}")]


class Served(Shown):
    def rows(self, *arguments, name="serve"):
        lines = self.latent("export", "--format", "jsonl", *arguments).stdout.splitlines()
        return [row for row in map(json.loads, lines) if row["name"] == name]

    def values(self, *arguments, **which):
        return [row["values"] for row in self.rows(*arguments, **which)]
