"""Users' text and aligned tables, as a terminal shows them."""

import re
from collections.abc import Iterable, Sequence
from typing import SupportsInt


def printable(text: object) -> str:
    """A user's text on one line, without anything that a terminal would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text))


def aligned(rows: Iterable[Sequence[object]], left: Sequence[int] = (0,), indent: str = "") -> str:
    """Columns that are never wrapped or cut, whatever the terminal's width."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row))
        for row in cells
    )
    return "\n".join((indent + line).rstrip() for line in lines)


class Summary:
    """Something that is shown as titled tables and remarks, in a terminal and in a report alike."""

    def tables(self) -> dict[str, list[list[str]]]:
        """Each with its header first."""
        return {}

    def remarks(self) -> list[str]:
        return []

    def appendix(self) -> list[str]:
        """What only a theorist needs."""
        return []

    def __str__(self) -> str:
        tables = (f"{printable(title)}:\n{aligned(table, indent='  ')}" for title, table in self.tables().items())
        appendix = ["\n".join(["Appendix:", *self.appendix()])] if self.appendix() else []
        return "\n\n".join([*tables, "\n".join(map(printable, self.remarks())), *appendix])


def number(value: float | None, style: str = ".6g") -> str:
    return "-" if value is None else format(value, style)


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def listed(names: Sequence[str], most: int) -> str:
    """The first names, and how many more there are."""
    shown = names[:most]
    separator = "; " if any("," in name for name in shown) else ", "
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(shown) + rest
