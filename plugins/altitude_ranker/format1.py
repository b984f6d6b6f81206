"""What rankers saved by release 0.1.0 didn't record: their forests' columns, and settings."""


def _named(prefix: str, names: str) -> list[str]:
    return [f"{prefix}.{name}" for name in names.split()]


_TOKEN = _named(
    "token",
    """zipf listed squeezed_zipf length repeats long_repeats is_alpha is_digit is_ascii starts_alnum
    has_apostrophe vowel_share uses changes kept_share gold_count sources skeleton_forms
    last2_rate last3_rate last4_rate first2_rate surprisal worst_surprisal mean_surprisal""",
)
_PLACE = [
    *_named("place", "from_start from_end previous_shape shape next_shape"),
    *_named("previous", "zipf gold_count is_noisy length"),
    *_named("next", "zipf gold_count is_noisy length"),
    *_named("style", "words accented unaccented noisy unseen rare title upper"),
]
_SCORER = [
    *_named("remembered", "count share"),
    *_named("stretched", "count share"),
    *_named("respelled", "rank total edits edits_per_letter gain lead indirect"),
    *_named("rewritten", "rank behind edits"),
    *_named("split", "cost bigram_count changed shorter"),
    *_named(
        "form",
        """is_token words competitors zipf listed zipf_gain gold_count sources kept_share distance
        relative_distance deleted inserted prefix suffix accents_only repeats_only apostrophe_only
        length surprisal_gain worst_surprisal_gain mean_surprisal""",
    ),
    *_named("best", "remembered.share stretched.share respelled.gain"),
    "merged.count",
    *_TOKEN,
    *_PLACE,
    *_named(
        "fit",
        """left_count left_pmi left_vectors right_count right_pmi right_vectors pmi vectors pmi_gain
        vectors_gain left_uses left_share right_uses right_share""",
    ),
]
_CAPITALIZER = [
    *_PLACE,
    *_named(
        "word",
        """zipf listed is_token length has_space has_apostrophe uses gold_count starts_sentence
        first_shape last2_rate last3_rate last4_rate first2_rate previous_rate next_rate""",
    ),
    *_named("casing", "as_typed shape count share"),
]


COLUMNS = {"gate": _TOKEN, "scorer": _SCORER, "capitalizer": _CAPITALIZER}
SETTINGS = {"text_threshold": 0.0}
SEARCH = {"gate": 0.05, "beam": 28, "margin": 13.0, "analogies": 0, "neighbours": False}
