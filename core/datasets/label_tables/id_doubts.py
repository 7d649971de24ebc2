"""Why a column that fits the names of the images may still not be their id, and how to show that to the user."""

from collections.abc import Collection

from lesionlab.core.datasets.label_tables.id_columns import IdColumn
from lesionlab.core.datasets.label_tables.matching import Matcher
from lesionlab.core.datasets.listing.files import key_of
from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.datasets.questions import LONGEST_VALUE, SAMPLES, Candidate, Sample
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.sheets import Body

BOTH = " + "  # stands between the names of several id columns
LEAVE_OUT = Candidate("", "None: leave this table out", [])

_LEAST_COVERAGE = 0.9  # of numbered files, that the numbers of lesions or patients must fit to be their names
_LONGEST_ROW_NUMBER = 9  # digits
_CELLS_IN_CAPTION = 3
_CAPTIONS_IN_TEXT = 2


def holds_file_names(column: Collection[str]) -> bool:
    """Tell whether most cells of a column end in the extension of an image."""
    names = [cell.partition("?")[0] for cell in column if cell]
    return sum(key_of(name) != name.casefold() for name in names) > len(names) / 2


def _counts_rows(column: list[str]) -> bool:
    """Tell the numbers from 0 or 1 upwards, also in a table that has been sorted since."""
    numbers = sorted(int(cell) for cell in column if cell.isdecimal() and len(cell) <= _LONGEST_ROW_NUMBER)
    return bool(numbers) and numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _other_image_column(column: IdColumn, body: Body) -> str:
    """Find another column of images. As it fits none of ours, the table may be about other images."""
    for place, name in enumerate(body.names):
        cells = body.column(place)
        if place != column.place and any(cells) and (titles.names_only_images(name) or holds_file_names(cells)):
            return name
    return ""


def _doubt_of_numbers_inside(column: IdColumn, body: Body, matcher: Matcher) -> str:
    """The 7 of a column `case` is that of `case_7.jpg`, but may not be that of `IMG_0007.jpg`."""
    title = body.names[column.place]
    ids = set(body.column(column.place))
    if matcher.parts.find_numbers_after(ids, titles.subject(title)):
        return ""
    if len(matcher.parts.find_numbers(ids)) > 1:
        return "in more than one place"
    return "" if titles.names_images(title) else "only as a number inside them"


def _doubt_of_whole_numbers(column: IdColumn, body: Body, matcher: Matcher) -> str:
    title = body.names[column.place]
    cells = body.column(column.place)
    coverage = len(column.images) / len(matcher.images)
    names_few = coverage < 1 / 2
    is_called_id = words(title) in ("id", "sample", "specimen") or titles.names_groups(title) or not body.header
    if titles.names_groups(title) and coverage < _LEAST_COVERAGE:
        return "it may number something else"
    if titles.is_patient_fact(title) or titles.mentions_label(title) or (names_few and not is_called_id):
        return "it seems to hold something else"
    if body.header and titles.is_counter(title) and len(column.matches) < len(cells):
        return "it may just number the rows"
    is_like_a_legend = names_few and all(len(set(body.column(place))) == len(cells) for place in range(len(body.names)))
    if _counts_rows(cells) and (not is_called_id or is_like_a_legend):
        return "it may just number the rows"
    return ""


def reason_to_doubt(column: IdColumn, body: Body, matcher: Matcher) -> str:
    """Complete "it fits the images' names, but ...", or return an empty text if chance cannot explain the fit."""
    title = body.names[column.place]
    fits_whole_names = any(map(matcher.find, column.matches))
    if fits_whole_names and (titles.names_images(title) or not column.is_numbers):
        return ""
    if not titles.names_images(title) and (other := _other_image_column(column, body)):
        return f"those in {other} do not"
    if not column.is_numbers:
        return ""
    if fits_whole_names:
        return _doubt_of_whole_numbers(column, body, matcher)
    return _doubt_of_numbers_inside(column, body, matcher)


def candidate(columns: list[IdColumn], body: Body, matcher: Matcher) -> Candidate:
    """Show some images beside what their rows would say of them, if these columns were the id."""
    id_places = {column.place for column in columns}
    others = [place for place in range(len(body.names)) if place not in id_places]
    labels_first = sorted(others, key=lambda place: not titles.mentions_label(body.names[place]))
    samples = []
    for row in body.rows:
        cells = [row.cells[place][:LONGEST_VALUE] for place in labels_first[:_CELLS_IN_CAPTION] if row.cells[place]]
        for column in columns:
            if found := column.matches.get(row.cells[column.place]):
                image = matcher.images[found[0]]
                samples.append(Sample(image.path, f"{image.filename}: {', '.join(cells)}"))
        if len(samples) >= SAMPLES:
            break
    count = len(set().union(*(column.images for column in columns)))
    about = "; ".join([f"{count:,} images", *(sample.caption for sample in samples[:_CAPTIONS_IN_TEXT])])
    return Candidate(BOTH.join(body.names[column.place] for column in columns), about, samples[:SAMPLES])
