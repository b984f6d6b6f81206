"""Choosing a form's capitals, for data that corrects them."""

from altitude_ranker.candidates import ABSENT
from altitude_ranker.context import Context
from altitude_ranker.memory import EDGE, capital_clues, starts_sentence
from altitude_ranker.spelling import fold, shape


def variants(context: Context, position: int, form: str, dotted_i: bool) -> dict[str, list[float]]:
    """The ways to write a lower-case `form` in place of a token, each with its features."""
    memory, token = context.knowledge.memory, context.tokens[position]
    seen = memory.casings.get(form, {})
    upper = (form.replace("i", "İ") if dotted_i else form).upper()
    capital = token[0] if token[0].isupper() and fold(token[0]) == form[0] else upper[0]
    unchanged = form == context.folded[position]
    as_typed = (
        token
        if unchanged
        else upper
        if shape(token) == 3
        else capital + form[1:]
        if token[0].isupper()
        else form
    )
    options = dict.fromkeys(
        [as_typed, form, capital + form[1:], *seen, *([upper] if len(form) < 5 else [])]
    )

    around = [
        context.tokens[i] if 0 <= i < len(context.tokens) else EDGE
        for i in (position - 1, position + 1)
    ]
    rates = [memory.capitals.get(clue, (0, 0)) for clue in capital_clues(form, *around)]
    uses = sum(seen.values())
    shared = [
        *context.of_place(position), *context.knowledge.word_list.entry(form),
        unchanged, len(form), " " in form, "'" in form, uses, memory.words.get(form, 0),
        starts_sentence(context.tokens, position), context.shapes[0],
        *((capitalized + 0.2) / (total + 1) for capitalized, total in rates),
    ]  # fmt: skip
    return {
        option: [
            *shared, option == as_typed, shape(option), seen.get(option, 0),
            seen.get(option, 0) / uses if uses else ABSENT,
        ]
        for option in options
    }  # fmt: skip
