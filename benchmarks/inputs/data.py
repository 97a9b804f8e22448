"""A directory of data sets. Each set is a subdirectory, with any name, under its task:

matching/*/    ads.jsonl.gz, qrels.txt, and either queries.jsonl.gz, or pages.jsonl.gz (judged) and site.jsonl.gz;
               optionally set.json, with the minimum relevant grade as `relevant_from`
spelling/*/    log.tsv.gz (query, count), labelled.tsv.gz (query, correction), and optionally ads.jsonl.gz
segments/*/    events.tsv.gz and later.tsv.gz
categories/*/  pages.jsonl.gz (id, url, html, and for some a category) and answers.tsv (id and category, no header)
"""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class DataSets:
    directory: Path

    def find_files(self, task, name):
        """Return the file `name` of each set of `task` that has one."""
        return sorted(self.directory.glob(f"{task}/*/{name}"))

    def find_first_set(self, task, name):
        """Return the directory of the first set of `task` that has the file `name`."""
        if not (files := self.find_files(task, name)):
            raise FileNotFoundError(f"There is no {self.directory}/{task}/*/{name}.")
        return files[0].parent

    @property
    def shop(self):
        """The directory of the spelling set that is used with the inventories."""
        return self.find_first_set("spelling", "labelled.tsv.gz")

    @property
    def catalogue(self):
        """The matching set with the most ads."""
        return max(self.find_files("matching", "ads.jsonl.gz"), key=lambda file: sum(1 for _ in read_rows(file))).parent


def read_rows(file):
    with gzip.open(file) as lines:
        yield from map(json.loads, lines)


def write_rows(rows, file):
    with (gzip.open if file.suffix == ".gz" else open)(file, "wt", encoding="utf-8") as output:
        output.writelines(json.dumps(row) + "\n" for row in rows)
    return file


def read_table(file):
    return pl.read_csv(file, separator="\t", quote_char=None, infer_schema=False)


def write_table(frames, file):
    """Write `frames` as TSV one at a time, so that a large table is never in memory, and return `file`."""
    with file.open("wb") as output:
        for index, frame in enumerate(frames):
            compression = "gzip" if file.suffix == ".gz" else "uncompressed"
            frame.write_csv(
                output, separator="\t", include_header=not index, compression=compression, quote_style="never"
            )
    return file
