"""Figures are ordinary Plotly objects, which a notebook can change and save."""

import numpy as np
import pandas as pd
import pytest

from lesionlab.service import palette
from lesionlab.service.figures import cell, data


def test_a_figure_checks_what_a_user_changes():
    figure = cell.confusion(np.array([[3, 1], [0, 4]]), ["a", "b"], (0, 1))
    figure.update_layout(title="Mine", template="plotly_white")
    assert figure.layout.title.to_plotly_json() == {"text": "Mine"}
    assert "Mine" in figure.to_html(include_plotlyjs=False)
    with pytest.raises(ValueError, match="height"):
        figure.update_layout(height="tall")


def test_each_point_of_a_map_carries_its_row():
    kinds = pd.Series(["a", "b", "a"], index=[10, 20, 30])
    figure = data.scatter(np.zeros((3, 2)), kinds, palette.of_classes(["a", "b", "absent"]))
    assert [trace.customdata.tolist() for trace in figure.data] == [[10, 30], [20]]


def test_the_names_of_features_stay_text():
    assert data.histogram(np.ones(1), ["<b>"]).data[0].hovertext == ("&lt;b&gt;",)


@pytest.mark.parametrize(
    "values, expected",
    [
        ([*map(str, range(10)), ""], ["0 to 1", "2 to 3", "4 to 5", "6 to 7", "8 to 9", "(missing)"]),
        (["a", "a", "a", "", "", "b"], ["a", "(missing)", "(other)"]),
        (["", ""], ["(missing)"]),
    ],
)
def test_a_column_is_binned_into_ranges_or_its_most_common_values(values, expected):
    assert data.binned(pd.Series(values), most=2).unique().tolist() == expected
