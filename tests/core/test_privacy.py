import pytest

from framework import is_sensitive, mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to jo.doe+shop@mail.example.org, please", "write to [email], please"),
        ("müller@beispiel.example", "[email]"),
        ("see https://example.org/reset?token=a1 now", "see [url] now"),
        ("WWW.example.org or example.org/u/jo", "[url] or [url]"),
        ("card 4111 1111 1111 1111 or 4111-1111-1111-1111.", "card [number] or [number]."),
        ("call +1 (555) 010-9999", "call +[number]"),
        ("order #A123456x", "order #A[number]x"),
        ("رقم ١٢٣٤٥٦٧", "رقم [number]"),
    ],
)
def test_addresses_and_long_numbers_are_masked(text, masked):
    assert mask(text) == masked
    assert is_sensitive(text)
    assert not is_sensitive(masked)


@pytest.mark.parametrize("text", ["@sam paid 12.50 in 2024", "u r gr8 w/ me, e.g. and/or", ""])
def test_plain_text_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize("unit", ["a", "a.", "a-", "a@ ", ".", "1 x", "a:/", "%"])
def test_a_long_run_ends(unit):
    """A quadratic search would take hours on these."""
    assert mask(unit * 500_000) == unit * 500_000
