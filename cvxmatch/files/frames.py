"""The same columns of several tables, as data frames whose types agree."""

from collections.abc import Sequence

from .cells import RawColumn, Values
from .columns import Reader
from .header import refuse_second_header
from .notes import note
from .table import RawTable

ReadColumns = dict[str, tuple[RawColumn, Values]]  # By name: the cells, and their values.


def read_columns(
    reader: Reader, names: Sequence[str], tables: Sequence[RawTable]
) -> list[ReadColumns]:
    """The named columns of each table."""
    sources = {
        name: [table.column(name, name in reader.labels) for table in tables] for name in names
    }
    for k, table in enumerate(tables):
        elsewhere = {name: cells[:k] + cells[k + 1 :] for name, cells in sources.items()}
        refuse_second_header(table, elsewhere)
    read: list[ReadColumns] = [{} for _ in tables]
    for name, cells in sources.items():
        for k, values in enumerate(reader.read(name, cells)):
            read[k][name] = cells[k], values
            if cells[k].row_numbers is not None and values.isna().all():
                note(f"Column {name!r} of {tables[k].name} has no values.")
    return read
