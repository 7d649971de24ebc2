"""What every page has, without a browser."""

import pytest

from lesionlab.ui import shell


@pytest.mark.parametrize(
    "titles, shown",
    [
        (["Quick", "Best"], ["Quick", "Best"]),
        (["Quick", "Best", "Quick", "Quick"], ["Quick", "Best", "Quick (2)", "Quick (3)"]),
        (["Quick", "Quick (2)", "Quick"], ["Quick", "Quick (2)", "Quick (3)"]),
        (["Quick", "Quick", "Quick (2)"], ["Quick", "Quick (2)", "Quick (2) (2)"]),
    ],
)
def test_no_two_options_of_a_select_box_share_a_title(titles, shown):
    ids = [f"study {number}" for number in range(len(titles))]
    distinct = shell.distinct_titles(dict(zip(ids, titles)))
    assert list(distinct.items()) == list(zip(ids, shown))
