import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jccopt import InputError
from jccopt.tables.dates import parse_dates


@pytest.mark.parametrize(
    "text",
    [
        "2016-09-23",
        " 2016/9/23 ",
        "20160923",
        "2016-09-23T23:59:59-05:00",
        "2016 Sep 23",
        "23.09.2016",
        "9/23/2016 1:05 PM",
        "23SEP2016",
        "23rd September 2016",
        "Sept. 23, 2016",
        "２０１６-０９-２３",
    ],
)
def test_a_day_as_people_spell_it(text):
    assert parse_dates([text]).tolist() == [date(2016, 9, 23)]


@given(st.dates())
def test_every_day_of_the_calendar_in_every_order(day):
    assert parse_dates([day.isoformat()]).tolist() == [day]
    assert parse_dates([f"{day.day}/{day.month}/{day.year:04}"], "dmy").tolist() == [day]
    assert parse_dates([f"{day.month}/{day.day}/{day.year:04}"], "mdy").tolist() == [day]


@pytest.mark.parametrize(("telling", "expected"), [("31/01/2020", date(2020, 2, 1)), ("01/31/2020", date(2020, 1, 2))])
def test_one_value_shows_the_order_of_its_column(telling, expected):
    days = parse_dates(["01/02/2020", telling, "9999-12-31"])
    assert days.tolist() == [expected, date(2020, 1, 31), date(9999, 12, 31)]


def test_no_order_is_needed_where_both_agree():
    assert parse_dates(["03/03/2020", "2020-01-02"]).tolist() == [date(2020, 3, 3), date(2020, 1, 2)]
    assert parse_dates([]).dtype == "datetime64[D]"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "now",
        "today",
        "NaT",
        "1 ſep 2016",
        "2016",
        "2016-09",
        "42035",
        "23/09/16",
        "2016-23-09",
        "2100-02-29",
        "0000-01-01",
    ],
)
def test_what_is_no_whole_date_is_refused_by_name(text):
    with pytest.raises(InputError, match=re.escape(f"{text!r} is not a date that can be read")):
        parse_dates(["2016-09-23", text])


@pytest.mark.parametrize(
    ("texts", "order", "message"),
    [
        (["03/03/2020", "01/02/2020"], None, "'01/02/2020' could have its day or its month first"),
        (["01/31/2020", "31/01/2020"], None, "'31/01/2020' has its day first, but '01/31/2020' its month"),
        (["01/02/2020", "31/01/2020"], "mdy", "'31/01/2020' is not a date in the order mdy"),
    ],
)
def test_a_doubtful_order_is_refused_by_name(texts, order, message):
    with pytest.raises(InputError, match=message):
        parse_dates(texts, order)
