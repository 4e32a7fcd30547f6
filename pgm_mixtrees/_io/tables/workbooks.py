"""The rows of a sheet, in any kind of workbook."""

import datetime as dt
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..._wording import InputError, Option, listed
from .cells import Row
from .header import filled_at
from .spelling import EXACT_IN_INT64, Cell

WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_rows(path: Path, sheet: str | None) -> list[Row]:
    try:
        with CalamineWorkbook.from_path(path) as book:
            title = _sheet_title(path, book, sheet)
            rows = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from error
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        _check_formulas(path, title)
    return [(line, list(map(_cell, row))) for line, row in enumerate(rows, 1)]


def _cell(value: Cell) -> Cell:
    """One type for each kind of cell. An error such as #REF! arrives as an empty one."""
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_IN_INT64:
        return int(value)
    if type(value) is dt.date:
        return dt.datetime.combine(value, dt.time())
    return None if value == "" else value


def _sheet_title(path: Path, book: CalamineWorkbook, sheet: str | None) -> str:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    titles = [each.name for each in sheets]
    if not titles:
        raise ValueError(f"{path} has no sheet of cells. Save the table as .csv or .xlsx.")
    if sheet is not None:
        if sheet not in titles:
            raise InputError(
                f"{path} has no sheet {sheet!r}. ", Option("sheet"), f" takes {listed(titles)}."
            )
        return sheet
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    if len(visible) == 1:
        return visible[0]
    widths = {
        title: max(map(len, map(filled_at, book.get_sheet_by_name(title).to_python())), default=0)
        for title in visible
    }
    # A sheet of notes has one cell to a row, and gives way to any sheet with more.
    for fewest in (2, 1):
        found = [title for title in visible if widths[title] >= fewest]
        if len(found) > 1:
            raise InputError(
                f"{path} has the sheets {listed(found)}. Choose one with ", Option("sheet"), "."
            )
        if found:
            return found[0]
    return titles[0]


def _check_formulas(path: Path, title: str) -> None:
    """Check for formulas that were saved without a result, which calamine reads as empty cells."""
    with zipfile.ZipFile(path) as archive:

        def part(ending: str) -> bytes:
            ending = ending.removeprefix("/").lower()
            return archive.read(next(n for n in archive.namelist() if n.lower().endswith(ending)))

        sheets = ElementTree.fromstring(part("workbook.xml")).iterfind(".//{*}sheet")
        sheet = next(each for each in sheets if each.get("name") == title)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = ElementTree.fromstring(part("workbook.xml.rels"))
        xml = part(next(each.attrib["Target"] for each in links if each.get("Id") == link))
    if b"f>" not in xml:  # no formula ends, so a large sheet need not be parsed again
        return
    for cell in ElementTree.fromstring(xml).iterfind(".//{*}c[{*}f]"):
        if not cell.findtext("{*}v") and cell.get("t", "n") == "n":
            raise ValueError(
                f"{path}: the formula in cell {cell.get('r')} has no saved result. "
                "Open the workbook in a spreadsheet program and save it."
            )
