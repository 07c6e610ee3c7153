"""A pattern that is written anew matches just the texts that it did."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieout.model.errors import TieoutError
from tieout.sql.patterns import portable

ATOMS = [
    "a",
    "B",
    "1",
    "é",
    ".",
    r"\d",
    r"\W",
    r"\s",
    r"\.",
    "[a-c]",
    "[^a1]",
    r"[\]\-^]",
    r"[^\W_]",
    "(?i:b)",
    "(?s:.)",
]
PATTERNS = st.recursive(
    st.sampled_from(ATOMS),
    lambda parts: st.one_of(
        st.tuples(parts, parts).map("".join),
        st.tuples(parts, parts).map(lambda pair: f"({'|'.join(pair)})"),
        st.tuples(parts, st.sampled_from(["*", "+?", "?", "{2}", "{1,2}"])).map(lambda pair: f"(?:{pair[0]}){pair[1]}"),
    ),
    max_leaves=4,
)


@given(PATTERNS, st.lists(st.text("aAbB1é.\n ]-^_٣", max_size=3), min_size=30, max_size=30))
def test_a_portable_pattern_matches_the_same_texts(pattern, texts):
    for text in texts:
        expected = bool(re.fullmatch(pattern, text, re.ASCII))
        assert bool(re.fullmatch(portable(f"^{pattern}$"), text, re.DOTALL)) == expected


@pytest.mark.parametrize("pattern", [r"(a)\1", r"\bword", "a(?!b)", "a^b", "[[:alpha:]]+", "a{300}", "[a"])
def test_what_engines_read_differently_is_refused(pattern):
    with pytest.raises(TieoutError, match="pattern cannot be used"):
        portable(pattern)
