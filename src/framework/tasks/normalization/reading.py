"""Sentences from `.norm` files, W-NUT's JSON, and tables of noisy and clean text."""

from collections.abc import Iterator
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats import columns
from framework.formats.source import Source
from framework.formats.tables import FileTable, open_table
from framework.tasks.normalization.alignment import align
from framework.tasks.normalization.casing import carry_case
from framework.tasks.normalization.sentences import Sentence, drops_case

_NORM_FORM = "a token, a tab and its normal form"
_ROWS_SHOWN = 5


def read_sentences(source: Source) -> list[Sentence]:
    if source.format == "norm":
        return _from_norm(source)
    table = open_table(source)
    if not table.sample:
        return []
    return _from_wnut(table) if token_column(table) is not None else _from_sentence_pairs(table)


def token_column(table: FileTable) -> int | None:
    """Where the tokens are, if the table is in W-NUT's form."""
    if "input" in table.columns and table.sample:
        column = table.columns.index("input")
        return column if isinstance(table.sample[0][column], list) else None
    return None


def checked_tokens(source: Source, line: int, cell: Any) -> list[str]:
    if not (isinstance(cell, list) and all(isinstance(token, str) for token in cell)):
        raise UserError(f"{source.at(line)}: expected a list of tokens, not {excerpt(cell)}.")
    for token in cell:
        source.options.limits.check_text(token, source.at(line))
    return cell


def norm_blocks(source: Source) -> Iterator[tuple[int, list[list[str]]]]:
    """Each sentence's first line number, and its lines' one or two cells."""
    block: list[list[str]] = []
    number = 0
    for number, line in enumerate(source.lines(), 1):
        if line.strip(" \t\r\n"):
            cells = [cell.strip(" ") for cell in line.rstrip("\r\n").split("\t")]
            if any(cells[2:]) or not cells[0]:
                raise UserError(f"{source.at(number)}: expected {_NORM_FORM}, not {excerpt(line)}.")
            source.options.limits.check_text(line, source.at(number))
            block.append(cells[:2])
        elif block:
            yield number - len(block), block
            block = []
    if block:
        yield number + 1 - len(block), block


def _from_norm(source: Source) -> list[Sentence]:
    sentences = []
    for first, block in norm_blocks(source):
        for i, cells in enumerate(block):
            # An editor strips the tab from a merge's tail, whose token is then in the form above.
            above = "".join("".join(line[1:]) for line in block[max(i - 4, 0) : i])
            if len(cells) == 1 and cells[0].lower() not in above.lower():
                where = source.at(first + i)
                raise UserError(f"{where}: expected {_NORM_FORM}, not {excerpt(cells[0])}.")
        sentences.append(Sentence([c[0] for c in block], ["".join(c[1:]) for c in block]))
    return sentences


def _from_wnut(table: FileTable) -> list[Sentence]:
    source, sentences = table.source, []
    if "output" not in table.columns:
        raise UserError(f'{source.name} has no "output" beside "input", so no right answers.')
    for line, row in table.rows:
        tokens, gold = (
            checked_tokens(source, line, row[table.columns.index(key)])
            for key in ("input", "output")
        )
        if len(tokens) != len(gold):
            raise UserError(f"{source.at(line)} has {len(tokens)} inputs and {len(gold)} outputs.")
        sentences.append(Sentence(tokens, gold))
    return list(map(_with_writers_case, sentences)) if drops_case(sentences) else sentences


def _with_writers_case(sentence: Sentence) -> Sentence:
    """W-NUT writes gold forms in lower case, which is no change to be learned or scored."""

    def recased(i: int, token: str, form: str) -> str:
        written = token if token.lower() == form else carry_case(sentence.tokens, i, form)
        return written if written.lower() == form else form

    return Sentence(sentence.tokens, [recased(i, *pair) for i, pair in enumerate(sentence.pairs)])


def _from_sentence_pairs(table: FileTable) -> list[Sentence]:
    source = table.source
    text = table.text_column()
    clean = columns.label_column(source, table.columns, table.sample, text, columns.CLEAN)
    answers = [columns.as_text(row[clean]) for row in table.sample]
    if len(answers) >= 8 and sum(map(len, map(str.split, answers))) < 0.4 * sum(
        len(columns.as_text(row[text]).split()) for row in table.sample
    ):
        raise UserError(
            f"{source.name}: {excerpt(table.columns[clean])} holds labels, not clean sentences. "
            "This is classification data: use model=dropout, or name another column."
        )
    sentences, unaligned, skipped = [], [], 0
    for line, row in table.rows:
        pair = table.text(line, row[text]), table.text(line, row[clean])
        if not pair[1].strip():
            if not source.options.skip_unlabelled:
                remedy = source.options.spell("skip_unlabelled", "true")
                raise UserError(
                    f"{source.at(line)} has no clean text. To skip such rows: {remedy}."
                )
            skipped += 1
        elif sentence := align(*pair):
            sentences.append(sentence)
        else:
            unaligned.append(f"  {source.at(line)}: {excerpt(pair[0])} → {excerpt(pair[1])}")
    say(
        f"Read {len(sentences):,} rows of {source.name}, skipping {skipped:,} without a clean text "
        f"and {len(unaligned):,} that can't be aligned word by word."
    )
    for row_shown in unaligned[:_ROWS_SHOWN]:
        say(row_shown)
    return sentences
