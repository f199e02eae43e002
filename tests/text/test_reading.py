"""Masking, posts, lexicons and words."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silicon.errors import InputError
from silicon.evaluate.text.corpus import as_list
from silicon.evaluate.text.counts import Counts, words
from silicon.models.names import mask_names
from silicon.prompts.reading import mask_contacts, quoted
from silicon.survey import read_survey
from silicon.survey.lexicon import read_lexicon
from silicon.survey.posts import with_posts


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to o'neil+x@mail.example.org.", "write to [email]."),
        ("call +1 (555) 010-4477, or 020 7946 0958 or 555.0104", "call [phone], or [phone] or [phone]"),
        ("cc @some_one.x and u/other!", "cc [handle] and [handle]!"),
        ("see HTTPS://example.org/a?b=1 www.example.org example.me/jo example.com", "see [link] [link] [link] [link]"),
        ("1990-2020, on 2024-01-31 or 1/31/2024 at 3.50, $1000000 and/or e.g. 12 @ 5", None),
    ],
)
def test_contacts_are_masked_and_other_numbers_stay(text, masked):
    assert mask_contacts(text) == (masked or text)


def test_names_are_masked_in_any_case_and_beyond_the_finders_window():
    long = "The weather was fine and we walked. " * 70
    found = mask_names(
        ["Lunch with Sarah Connor in Paris 😀", "i miss jennifer so much", f"{long}Then Michael came.", ""]
    )
    assert found == ["Lunch with [name] in Paris 😀", "i miss [name] so much", f"{long}Then [name] came.", ""]


@given(st.text("a> \n\r\x0b\x85\u2028{"))
def test_no_line_of_a_text_escapes_its_quotation(text):
    assert all(line.startswith("> ") for line in quoted("Text", text).splitlines()[1:])


def test_words_in_other_scripts_and_emoji():
    assert words("Don’t PRO-life!! 👍🏽👍 नमस्ते दुनिया 自由 Мир") == [
        *["don't", "pro-life", "👍🏽", "👍", "नमस्ते", "दुनिया", "自", "由", "мир"]
    ]


@pytest.mark.parametrize(
    "text",
    [
        "old|rich|n/a|pro life",
        'Here they are:\n1. "Old"\n2) Rich\n- Pro life.',
        "_Old_, **rich**, and 'pro  life', x",
        '"old," "rich" and "pro life."',
    ],
)
def test_a_lists_form_gives_no_source_away(text):
    assert as_list(text, 3) == "old, rich, pro life"


def posts(dates, scores=(1, None, "NA", 2)):
    survey = read_survey(pd.DataFrame({"id": list("aaab"), "date": dates, "text": ["x", "y\nz", "w", ""], "s": scores}))
    return with_posts(survey, survey.table, "text", "date", 2)


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-03-01", "2024-02-13 10:00", "2023-12-31", ""],
        ["1/3/2024", "13/2/2024", "31/12/2023", ""],
        ["3/1/2024", "2/13/2024", "12/31/2023", ""],
        ["March 1, 2024", "13 Feb 2024", "Dec 31, 2023", ""],
        [10, 9, 1, None],
    ],
)
def test_the_latest_posts_come_in_date_order(dates):
    survey = posts(dates)
    assert (list(survey.ids), list(survey["posts"].codes())) == (["a", "b"], ["y z\nx", ""])
    assert list(survey["s"].codes()) == ["1", "2"]


def test_unclear_posts_are_refused():
    with pytest.raises(InputError, match="day or the month"):
        posts(["1/3/2024", "2/2/2024", "3/1/2024", ""])
    with pytest.raises(InputError, match="'soon'"):
        posts(["2024-01-01", "soon", "2024-01-02", ""])
    with pytest.raises(InputError, match="s differs between the posts of one person"):
        posts([1, 2, 3, 4], (1, 2, 1, 2))["s"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_liwc_dictionary(encoding, tmp_path):
    lines = ["%", "01\tjoy (Joy)", "\t2\tsocial", "%", "happ*\t1", "happen*\t2", "café\t1\t2", "kind of\t2", "kind\t1"]
    (path := tmp_path / "own.dic").write_text("\r\n".join([*lines, "like\t(02 134)125/464"]), encoding)
    counts = Counts.by_category(["Happy, kind café", "it happened, kind of", ""], read_lexicon(path))
    assert (counts.terms, counts.matrix.toarray().tolist()) == (["joy", "social"], [[3, 1], [0, 2], [0, 0]])
    path.write_text("%\n1\tjoy\n%\nhappy\t7")
    with pytest.raises(InputError, match="line 4"):
        read_lexicon(path)
