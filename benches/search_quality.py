"""Prints Hit@1 and MRR@10 of `skills search` on the labelled queries.

Usage: search_quality.py SKILLS_BINARY FOLDER...

One folder must hold the 89 kernel skills of mindspore-ai/akg; any others are mixed in.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path


def reciprocal_rank(binary: str, folders: list[str], query: str, relevant: list[str]) -> float:
    command = [binary, "search", "--json", *(f"--from={folder}" for folder in folders), "--", query]
    names = [hit["name"] for hit in json.loads(subprocess.run(command, capture_output=True, check=True).stdout)]
    return next((1 / rank for rank, name in enumerate(names, 1) if name in relevant), 0.0)


def main(binary: str, folders: list[str]) -> None:
    for path in sorted((Path(__file__).parent / "queries").glob("*.tsv")):
        with path.open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        ranks = [reciprocal_rank(binary, folders, row["query"], row["relevant"].split(",")) for row in rows]
        print(f"{path.stem}: Hit@1 {ranks.count(1) / len(ranks):.3f}, MRR@10 {sum(ranks) / len(ranks):.3f}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
