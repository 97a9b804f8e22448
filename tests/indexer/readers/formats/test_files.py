import gzip
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Ad
from indexer.readers import Dialect, get_size_bytes, read_entries
from indexer.readers.formats import files

TABLE = "id,title\n1,Café\n"
CAFE = [Ad(id="1", title="Café")]


def build_table(row_count):
    return "id,title\n" + "".join(f"{number},Green tea from the hills {number}\n" for number in range(row_count))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_bom_and_line_endings_survive_any_chunk_boundary(load_records, monkeypatch, encoding, end):
    monkeypatch.setattr(files, "CHUNK_BYTES", 1)
    records = load_records("ads.csv", (TABLE + "2,\n").replace("\n", end).encode(encoding))
    assert records == [*CAFE, (3, "title is missing or empty")]


def test_unicode_line_separators_do_not_split_lines(load_records):
    assert load_records("ads.csv", "id,title\n1,a\u2028b\fc\n") == [Ad(id="1", title="a\u2028b\fc")]


def test_decoding_error_names_line_and_option(load_records):
    content = (build_table(20_000) + "x,Café\n").encode("cp1252")
    with pytest.raises(InputError, match=r"ads.csv, line 20002: the text isn't utf-8.*--encoding"):
        load_records("ads.csv", content)
    assert load_records("ads.csv", TABLE.encode("cp1252"), dialect=Dialect(encoding="windows-1252")) == CAFE


def test_utf16_without_bom_error_names_option(load_records):
    with pytest.raises(InputError, match="--encoding utf-16le"):
        load_records("ads.csv", "id,title\n1,Tea\n".encode("utf-16le"))


def test_progress_sums_to_file_size(save_file):
    path, byte_counts = save_file("ADS.CSV.GZ", gzip.compress(build_table(60_000).encode())), []
    assert sum(1 for _ in read_entries(Ad, path, on_progress=byte_counts.append)) == 60_000
    assert len(byte_counts) > 1
    assert sum(byte_counts) == get_size_bytes(path) == path.stat().st_size


def test_truncated_gzip_is_rejected(load_records):
    with pytest.raises(InputError, match=r"ads.csv.gz.*truncated"):
        load_records("ads.csv.gz", gzip.compress(build_table(1000).encode())[:-20])


@pytest.mark.parametrize("content", [TABLE.encode(), gzip.compress('{"id": 1, "title": "Café"}'.encode())])
def test_pipe_format_is_detected_from_content(content):
    read_fd, write_fd = os.pipe()
    with os.fdopen(read_fd, "rb"):
        os.write(write_fd, content)
        os.close(write_fd)
        path = Path(f"/dev/fd/{read_fd}")
        assert get_size_bytes(path) == 0
        assert [entry.record for entry in read_entries(Ad, path)] == CAFE


def test_missing_or_unsupported_source_is_rejected(save_file, tmp_path):
    messages = {
        tmp_path / "gone.csv": "No such file",
        save_file("ads.pdf", TABLE): "known format",
        tmp_path: "only pages",
    }
    for path, message in messages.items():
        with pytest.raises(InputError, match=message):
            list(read_entries(Ad, path))


def test_empty_file_has_no_rows(load_records):
    assert load_records("ads.csv", "\n") == []


def test_unterminated_long_line_is_rejected(load_records, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(InputError, match="line 3: the line is longer"):
        load_records("ads.csv", TABLE + "x" * 1_000_000)


def test_peak_memory_is_independent_of_row_count(save_file):
    def measure_peak_bytes(row_count):
        path = save_file("ads.csv", "id,title\n" + f"1,{'tea ' * 250}\n" * row_count)
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_entries(Ad, path)) == row_count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_bytes(10_000) < 1.2 * measure_peak_bytes(1_000)


@pytest.mark.parametrize("option", ["encoding", "timezone", "date_order", "decimal"])
def test_invalid_dialect_error_names_option(option):
    with pytest.raises(InputError, match="--" + option.replace("_", "-")):
        Dialect(**{option: "martian"})


def test_html_parser_is_imported_lazily():
    script = "import sys, indexer.readers; print('resiliparse' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
