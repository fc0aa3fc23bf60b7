"""The largest input that is read. docs/limits.md lists the same figures."""

from evallake.ingest.errors import InputError

MIB = 2**20

# Arrow addresses the text of one array with 32-bit offsets.
MAX_FILE_BYTES = 2000 * MIB
# Compressed data may always grow to the first figure, and beyond it by the ratio only.
FREE_UNPACKED_BYTES = 256 * MIB
MAX_COMPRESSION_RATIO = 100
MAX_ROWS = 100_000_000
MAX_COLUMNS = 25_000
MAX_WORKBOOK_CELLS = 20_000_000
# Short rows are filled up with empty cells, which take memory although they take no room in the file.
MAX_LEFT_OUT_CELLS = 20_000_000
MAX_NESTING = 64


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_FILE_BYTES, max(FREE_UNPACKED_BYTES, packed_bytes * MAX_COMPRESSION_RATIO))


def too_large(name: str, limit_bytes: int) -> InputError:
    return InputError(
        f"{name} holds more than {limit_bytes // MIB:,} MiB of data, which is past the limit for a file of "
        "its size. Split it, or drop the columns that aren't scored."
    )


def too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {MAX_NESTING} levels deep, which is past the limit.")


def check_count(name: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{name} has {count:,} {unit}, which is past the limit of {limit:,}.")
