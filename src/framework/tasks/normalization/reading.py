"""Sentences from `.norm` files, W-NUT's JSON, and tables of noisy and clean text."""

import itertools
from collections.abc import Iterator
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import Row, as_single, as_text
from framework.formats.reading.columns import CLEAN
from framework.formats.reading.source import Source
from framework.formats.reading.tables import FileTable, open_table
from framework.tasks.examples import Examples, Inputs, collect, open_labelled
from framework.tasks.normalization.alignment import align
from framework.tasks.normalization.casing import carry_case
from framework.tasks.normalization.sentences import Sentence, drops_case

_NORM_LINE = "a token, a tab and its normalization"
_ROWS_SHOWN = 5


def read_sentences(source: Source) -> list[Sentence]:
    """The sentences in `source`, each token with its normalization."""
    if source.format == "norm":
        return _from_norm(source)
    table = open_labelled(source)
    return _from_wnut(table) if _token_column(table) is not None else _from_sentence_pairs(table)


def inputs(source: Source) -> Inputs:
    """The tokens of a .norm file or of W-NUT's JSON, or else the texts in `source`."""
    if source.format == "norm":
        rows = ((line, [[cells[0] for cells in block]]) for line, block in _norm_blocks(source))
        return Inputs(FileTable(source, ["input"], rows), tokens=0)
    table = open_table(source)
    if (column := _token_column(table)) is None:
        return Inputs(table)

    def checked(line: int, row: Row) -> tuple[int, Row]:
        _checked_tokens(source, line, row[column])
        return line, row

    table.rows = itertools.starmap(checked, table.rows)
    return Inputs(table, tokens=column)


def _token_column(table: FileTable) -> int | None:
    """Where the tokens are, if the table is in W-NUT's format."""
    if "input" in table.columns and table.sample:
        column = table.columns.index("input")
        return column if isinstance(table.sample[0][column], list) else None
    return None


def _checked_tokens(source: Source, line: int, cell: Any) -> list[str]:
    """`cell`, if it is a list of tokens within the limits."""
    if not (isinstance(cell, list) and all(isinstance(token, str) for token in cell)):
        raise UserError(f"{source.at(line)}: expected a list of tokens, not {excerpt(cell)}.")
    for token in cell:
        source.options.limits.check_text(token, source.at(line))
    return cell


def _norm_blocks(source: Source) -> Iterator[tuple[int, list[list[str]]]]:
    """Each sentence's first line number, and its lines' one or two cells."""
    block: list[list[str]] = []
    number = 0
    for number, line in enumerate(source.lines(), 1):
        if line.strip(" \t\r\n"):
            cells = [cell.strip(" ") for cell in line.rstrip("\r\n").split("\t")]
            if any(cells[2:]) or not cells[0]:
                raise UserError(f"{source.at(number)}: expected {_NORM_LINE}, not {excerpt(line)}.")
            source.options.limits.check_text(line, source.at(number))
            block.append(cells[:2])
        elif block:
            yield number - len(block), block
            block = []
    if block:
        yield number + 1 - len(block), block


def _from_norm(source: Source) -> list[Sentence]:
    sentences = []
    for first, block in _norm_blocks(source):
        for i, cells in enumerate(block):
            # An editor strips the tab from a merge's tail, whose token is then in the line above.
            above = "".join("".join(line[1:]) for line in block[max(i - 4, 0) : i])
            if len(cells) == 1 and cells[0].lower() not in above.lower():
                where = source.at(first + i)
                raise UserError(f"{where}: expected {_NORM_LINE}, not {excerpt(cells[0])}.")
        sentences.append(Sentence([c[0] for c in block], ["".join(c[1:]) for c in block]))
    return sentences


def _from_wnut(table: FileTable) -> list[Sentence]:
    source = table.source
    sentences: Examples[Sentence] = Examples(table)
    if "output" not in table.columns:
        raise UserError(f'{source.name} has no "output" beside "input", so no right answers.')
    for line, row in table.rows:
        tokens, gold = (
            _checked_tokens(source, line, row[table.columns.index(key)])
            for key in ("input", "output")
        )
        if len(tokens) != len(gold):
            raise UserError(f"{source.at(line)} has {len(tokens)} inputs and {len(gold)} outputs.")
        sentences.add(Sentence(tokens, gold), line, row)
    if drops_case(sentences):
        sentences[:] = map(_with_writers_case, sentences)
    return sentences


def _with_writers_case(sentence: Sentence) -> Sentence:
    """W-NUT writes normalizations in lower case, which is no change to be learned or scored."""

    def recased(i: int, token: str, gold: str) -> str:
        written = token if token.lower() == gold else carry_case(sentence.tokens, i, gold)
        return written if written.lower() == gold else gold

    return Sentence(sentence.tokens, [recased(i, *pair) for i, pair in enumerate(sentence.pairs)])


def _from_sentence_pairs(table: FileTable) -> list[Sentence]:
    source = table.source
    if len(table.text_columns) > 1:
        remedy = source.options.hint("Name one", "text_column", "NAME")
        raise UserError(f"A normalizer learns from one column of noisy text.{remedy}")
    clean = table.roles.target(table.text_columns, CLEAN)
    noisy_words, clean_words = (
        sum(len(as_text(row[column]).split()) for row in table.sample)
        for column in table.text_columns + clean
    )
    if len(table.sample) >= 8 and clean_words < 0.4 * noisy_words:
        raise UserError(
            f"{source.name}: {table.roles.listing(clean)} holds labels, not clean sentences. "
            "This is classification data: use a classifier, or name another column."
        )
    unaligned = []

    def aligned(line: int, noisy: str, cells: Row) -> Sentence | None:
        text = as_single(cells[0], "a text")
        source.options.limits.check_text(text, "the clean text")
        if not (sentence := align(noisy, text)):
            unaligned.append(f"  {source.at(line)}: {excerpt(noisy)} → {excerpt(text)}")
        return sentence

    sentences = collect(table, clean, aligned, answer="clean text")
    if unaligned:
        say(f"Skipped {len(unaligned):,} more that can't be aligned word by word:")
        say("\n".join(unaligned[:_ROWS_SHOWN]))
    return sentences
