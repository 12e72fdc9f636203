"""CSV as text."""

from collections.abc import Collection

from pyspark.sql import Column, DataFrame, DataFrameReader
from pyspark.sql import functions as F

from dinflow.jobs.reading.files.columns import FILE, MALFORMED, file_column, text_schema
from dinflow.jobs.reading.files.header import plain
from dinflow.jobs.reading.files.layouts import Group, Layout
from dinflow.jobs.spark.paths import literal
from dinflow.lake.input_files import SourceFile
from dinflow.settings.data import Table

NO_SEPARATOR = "\x1f\x1e\x1f"


def read_csv(
    reader: DataFrameReader,
    files: list[SourceFile],
    layout: Layout,
    group: Group,
    table: Table,
    wanted: Collection[str],
) -> DataFrame:
    places = [f"_{position}" for position in range(len(layout.columns))]
    locations = [literal(file.location) for file in files]
    across_lines = layout.quoting == "across lines" or table.is_wide_text
    reader = reader.option("header", table.columns is None)
    options = {
        "sep": layout.separator.replace("\\", "\\\\"),
        "quote": '"' if layout.quoting != "none" else "",
        "escape": "\\" if layout.escaped and across_lines else '"',
        "ignoreLeadingWhiteSpace": "true",
        "ignoreTrailingWhiteSpace": "true",
    }
    if layout.escaped and not across_lines:
        lines = reader.csv(locations, schema="line string", sep=NO_SEPARATOR, quote="").select("line", file_column())
        used = [table.query is not None or plain(name) in wanted for name in layout.columns]
        rows = _split_escaped(lines, dict(zip(places, used, strict=True)), layout.separator, options)
    else:
        rows = reader.options(**options).csv(locations, schema=text_schema(places), multiLine=across_lines)
        rows = rows.select("*", file_column())
    line = F.concat_ws(layout.separator, *places)

    def among(known: set[tuple[str, ...]]) -> Column:
        # The first field is quicker to compare, and settles nearly every row.
        first = F.coalesce("_0", F.lit("")).isin([row[0] for row in known])
        return first & line.isin([layout.separator.join(filter(None, row)) for row in known])

    names: list[str] = []
    for position, name in enumerate(layout.columns):
        repeated = name.lower() in map(str.lower, names)
        names.append(name if name and not repeated else f"{name}_{position}")
    malformed = F.when(among(group.cut_off), line).otherwise(F.col(MALFORMED)) if group.cut_off else F.col(MALFORMED)
    # A spreadsheet saves an empty row as separators alone.
    data = rows.where(F.coalesce(*places).isNotNull() & ~among(group.headings))
    return data.select(
        *(F.col(place).alias(name) for place, name in zip(places, names, strict=True)),
        malformed.alias(MALFORMED),
        FILE,
    )


def _split_escaped(lines: DataFrame, used: dict[str, bool], separator: str, options: dict[str, str]) -> DataFrame:
    """Lines in which a quote is escaped by a backslash, or doubled. Spark's reader takes only one of the two.

    Where its usual reading gives the same columns in use, that reading stands. Copies of a row are known by all its
    fields, and must match those that a lake has from a file which was read that way.
    """
    line, mark = F.col("line"), rf"\x{{{ord(separator):x}}}"
    gap = "" if separator == " " else rf"[ \t&&[^{mark}]]*+"
    field = rf'\G{gap}("(?:[^"\\]++|\\.|"")*+"(?={gap}{mark})|[^{mark}]*+){gap}{mark}'

    def unescaped(text: Column) -> Column:
        quoted = F.regexp_replace(text.substr(F.lit(2), F.length(text) - 2), r'\\(["\\])|"(")', "$1$2")
        bare = F.regexp_replace(text, r'\\(["\\])|[ \t]+$', "$1")
        value = F.when(text.rlike('^".*"$'), quoted).otherwise(bare)
        return F.when(value != "", value)

    fields = F.regexp_extract_all(F.concat(line, F.lit(separator)), F.lit(field), 1)
    usual = F.from_csv(line, text_schema(list(used)).simpleString(), options | {"columnNameOfCorruptRecord": MALFORMED})
    # Through a generator, or Spark would split the line again for each column.
    split = lines.select(
        "*", F.inline(F.array(F.struct(F.transform(fields, unescaped).alias("fields"), usual.alias("usual"))))
    )
    stands = F.col("usual")[MALFORMED].isNull()
    for position, (place, is_used) in enumerate(used.items()):
        if is_used:
            stands &= F.col("usual")[place].eqNullSafe(F.get("fields", position))
    columns = (
        F.when(F.col("stands"), F.col("usual")[place]).otherwise(F.get("fields", position)).alias(place)
        for position, place in enumerate(used)
    )
    malformed = F.when(~F.col("stands") & (F.size("fields") != len(used)), line)
    return split.withColumn("stands", stands).select(*columns, malformed.alias(MALFORMED), FILE)
