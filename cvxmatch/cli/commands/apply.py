"""`cvxmatch apply`: weight new rows by a saved rule."""

from functools import partial
from pathlib import Path
from typing import Annotated

from .. import options
from ..console import say
from ..running import Result

EXAMPLES = """\
cvxmatch match may.csv census.xlsx --save-rule rule.json

cvxmatch apply rule.json june.csv -o weighted.csv
"""


@options.gathered
def apply(
    stated: options.ColumnOptions,
    rule: Annotated[Path, options.file("RULE", "What match --save-rule wrote.")],
    table: Annotated[Path, options.file("TABLE", "A table, or a folder of Parquet.", True)],
    output: Annotated[
        Path | None,
        options.option(
            "PATH", "Write TABLE with its weights: a table, or a new folder.", "--output", "-o"
        ),
    ] = None,
    weight_column: options.WeightColumn = "weight",
    base_weights: Annotated[
        str | None, options.option("COLUMN", "Default: the column that the rule was fitted with.")
    ] = None,
    limit: Annotated[
        float, options.option("N", "Refuse a weight over N times the largest that was fitted.")
    ] = 10,
) -> Result:
    """Give the rows of TABLE the weights that RULE implies.

    Exit status: 0 done; 2 bad input.
    """
    import numpy as np

    import cvxmatch as cm

    from ...files.writing import write_table
    from ...matching.reporting.summary import WeightSummary
    from .. import large
    from ..inputs import check_new_column, check_outputs, file_options
    from ..new_rows import open_rows, read_rows

    check_outputs([rule, table], None if table.is_dir() else output, None)
    if output and table.is_dir():
        large.check_output(output)
    loaded = cm.load_rule(rule)
    opened = open_rows(table, loaded, file_options(stated, [table])[0])
    if output:
        check_new_column(opened, weight_column, output)
    rows, base = read_rows(opened, loaded, str(rule), stated, base_weights)
    weights = loaded.weigh(rows, base, limit=limit)
    if output and table.is_dir():
        weigh = partial(loaded.of_table, limit=limit)
        summary = large.write_folder(opened, weight_column, weigh, base, output)
    else:
        summary = WeightSummary.of(np.asarray(weights), 1.0)
        if output:
            write_table(opened, weight_column, weights, output)
    count = len(rows)
    say(f"Weighed {count:,} rows. {loaded!r}\n{summary.extent(count)}")
    say(f"Effective sample size {summary.ess:,.0f} ({summary.ess / count:.0%})")
    if output:
        say(f"\nWrote {output}, with the weights in column {weight_column!r}.")
    figures = {"min": summary.least, "max": summary.most, "sum": summary.total}
    return {"rows": count, "ess": summary.ess, "weights": figures}
