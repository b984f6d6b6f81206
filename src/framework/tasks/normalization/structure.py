"""The parts of raw text that aren't prose: code, paths, markup, placeholders, cut-up words.

No model is asked about these, since a wrong edit there breaks something. Where a stretch could be
either, it counts as structure. Every pattern is bounded, so the time is linear in the text.
"""

import bisect
import itertools
import re

from framework.tasks.normalization.tokens import LETTER

_COMMANDS = (
    "apt|apt-get|awk|brew|cargo|cd|chmod|chown|conda|cp|curl|docker|git|grep|kubectl|ls|mkdir|mv"
    "|npm|npx|pip3?|pipx|python3?|pytest|rm|rmdir|rsync|scp|ssh|sudo|systemctl|wget|yarn"
)
_DECLARATIONS = "class|const|def|fn|func|function|int|let|return|struct|var|void"
_ARGUMENT = r"(?:[ ]\S++)"

# Each pattern is tried only on texts that have the clue before it, if a space is put before them.
# Every alternative of a clue starts with a plain character, which makes the search for all quick.
_MARKED = [
    ("`|~", r"^[ \t>]{0,16}(`{3,16}+|~{3,16}+)(?s:.*?)(?:\1[`~]*+|\Z)"),  # fenced code
    ("`", r"(?<![\w`])(`{1,3})(?!`)(?:[^\n]|\n(?!\n)){1,1000}?\1"),  # inline code
    ("\n", r"(?<=\n\n)(?:(?:[ ]{4}|\t).*+\n?)++"),  # indented code
    ("<", r"(?is:<(code|pre|script|style|kbd|samp|tt)\b.*?(?:</\1>|\Z))"),
    ("<", r"\b\w++(?:</?[a-z]{1,10}>)++\w++"),  # a word that a tag cuts
    ("<", r"<[A-Za-z/!?%][^<>]{0,1000}+>"),  # a tag with its attributes
    (r"\{", r"\{[^{}]{0,1000}+(?:\{[^{}]{0,1000}+\}[^{}]{0,1000}+){0,20}+\}"),
    (r"\[", r"\]\([^()\n]{0,1000}+\) | \[/?\w{1,3}\] | \[\w{1,20}(?:,[ ]?\w{1,20}){1,50}\]"),
    (r"\$", r"\$[^\s\d$][^$\n]{0,200}(?<!\s)\$ | ^[ \t]{0,16}\$[ ].*"),  # a formula; a prompt
    (">", r"^[ \t]{0,16}>>>[ ].*"),
    ('"', r'"[\w-]{1,40}":(?=[ ]?(?:["\[{\d]|true|false|null))(?:[ ]?"[^"\n]{0,200}")?'),  # JSON
    (  # a call or an index, with what it holds
        r"\(|\[",
        rf"(?:\b(?:{_DECLARATIONS})[ ])?(?<![\w.])[\w.]++"
        r"(?:\((?:[^()\n]|\([^()\n]{0,200}+\)){0,300}+\)|\[[^\[\]\n]{0,200}+\])",
    ),
    (  # an assignment or a comparison, with the operands on both sides
        "=|>",
        rf"(?:\b(?:{_DECLARATIONS})[ ])?(?<!\S)(?:\w++,[ ]|\S++[ ][-+*/%][ ]){{0,8}}"
        r"\S++[ ](?:[-+*/%|&:!<>=]?==?|[-=]>)[ ]\S++(?:(?:[ ][-+*/%^<>=]{1,2}|(?<=,))[ ]\S++)*+",
    ),
    (r"\+|\*|/|\^|<|>|%", r"\b\w(?:[ ][-+*/^<>%][ ]\w\b)++"),  # arithmetic on letters
    (r"&|\|", rf"(?<!\S)\S++[ ](?:&&|\|\|?){_ARGUMENT}{{1,2}}"),
    (" -", rf"(?<!\S)[a-z][\w.-]*+(?:[ ]--?[A-Za-z]\S*+{_ARGUMENT}{{0,2}}?)++{_ARGUMENT}{{0,2}}"),
    (r";|\{", r"^(?=.*[=(]).*(?:[\w)\]](?<!&lt)(?<!&gt);|\{)[ \t\r]*+$"),  # a statement
    (":", r"^[ \t]{0,16}(?:for|while|if|elif|with|class|def|except|lambda)[ ].*:[ \t\r]*+$"),
    (":", r"\bfor[ ]\w++(?:,[ ]?\w++){0,8}[ ]in[ ]\S{1,200}:(?!\S)"),  # a loop, amid other text
    ("FROM", r"\b(?:SELECT|DELETE)[ ].{0,500}?\bFROM[ ].*"),
    (r"\. ?[A-Z]\.", r"\b(?:[A-Z]\.[ ]?){2,}+"),  # initials
    (
        "import",
        r"^[ \t]{0,16}(?:from[ ][\w.]++[ ]import[ ].*|import[ ][\w.]++(?:[ ]as[ ]\w++)?[ \r]*$)",
    ),
    (f"\n| (?:{_COMMANDS}) ", rf"\A(?:{_COMMANDS})[ ].* | [ \n](?:{_COMMANDS}){_ARGUMENT}{{1,2}}"),
    (r" \w \w \w", r"(?<!\S)[^\W\d](?:[ ][^\W\d]\b(?!['’])){3,}+"),  # s p e l l e d out
]
_PATTERNS = [(re.compile(clue), re.compile(p, re.VERBOSE | re.MULTILINE)) for clue, p in _MARKED]
_ANY_CLUE = re.compile("|".join(dict.fromkeys(clue for clue, _ in _MARKED)))

_EMOJI = r"\u2600-\u27bf\u2b50\ufe0f\U0001f000-\U0001faff"
_PAUSE = rf",.!?;…—–¡¿。，！？،؟।{_EMOJI}"
_QUOTES = r"""'"*~“”„‘’«»"""
_REACH = 24  # how far beside a word its punctuation is read
# What may stand between a word and the white space or the other word on one side of it. The text
# before the word is matched in reverse.
_BEFORE = re.compile(
    rf"""(?!\.(?:\s|$))(?:[{_PAUSE}{_QUOTES}(\[]|(?<=[{_EMOJI}])\u200d)*+(?:\s|$|>(?![-=]))
       | (?!;\w{{2,8}}\#?&)(?:[{_PAUSE}]++|--)(?={LETTER}{{2}})""",
    re.VERBOSE,
)
_AFTER = re.compile(
    rf"""(?:[{_PAUSE}{_QUOTES})\]]|:[-(DP]?|<3|(?<=[{_EMOJI}])\u200d)*+(?:\s|$|<[/a-z]|(?<=\])\()
       | (?:[{_PAUSE}]++|--)(?={LETTER}{{2}}|[@\#])""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"_|[a-z][A-Z]|/.*/|&\w{2,8}$")


class Structure:
    """Tells which stretches of one `text` are no prose."""

    def __init__(self, text: str) -> None:
        self.text, padded, spans = text, f" {text}", []
        for clue, pattern in _PATTERNS if _ANY_CLUE.search(padded) else ():
            if clue.search(padded):
                spans += [match.span() for match in pattern.finditer(text)]
        self._spans = sorted(spans)
        self._reach = list(itertools.accumulate([end for _, end in self._spans], max))

    def holds(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` is an identifier, or part of something that isn't prose."""
        return bool(_IDENTIFIER.search(self.text[start:end])) or self.surrounds(start, end)

    def surrounds(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` is only a part of something that isn't prose."""
        before, after = self.text[max(start - _REACH, 0) : start], self.text[end : end + _REACH]
        if not (_BEFORE.match(before[::-1]) and _AFTER.match(after)):
            return True
        last = bisect.bisect_left(self._spans, (end, 0)) - 1  # of those that start before `end`
        if last < 0 or self._reach[last] <= start:
            return False
        return self._spans[last][0] < start or self._reach[last] > end
