"""A column of typed text, whose numbers may be spelled as in any country."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from silicon.errors import InputError
from silicon.survey.answers import code
from silicon.survey.table import categorical

# What the comma in "1,234" means where nothing else in the column says; None if commas only separate choices.
Comma = Literal["decimal", "thousands", "unknown"] | None

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_DECIMAL = r"^[+-]?(\d*|[1-9]\d{0,2}([.\pZ]\d{3})+),\d+([eE][+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"


@dataclass
class Cells:
    texts: pa.ChunkedArray  # the distinct texts of each block of the file, trimmed
    index: np.ndarray  # each row's position in them
    where: str  # for messages
    comma: Comma

    @classmethod
    def from_blocks(cls, blocks: list[pa.DictionaryArray], where: str, comma: Comma) -> "Cells":
        index = np.empty(sum(map(len, blocks)), np.int32)
        row = seen = 0
        for block in blocks:
            index[row : row + len(block)] = block.indices.to_numpy() + seen
            row, seen = row + len(block), seen + len(block.dictionary)
        texts = pa.chunked_array([block.dictionary for block in blocks], pa.string())
        return cls(pc.utf8_trim_whitespace(texts), index, where, comma)

    def at(self, rows: np.ndarray) -> "Cells":
        used, index = np.unique(self.index[rows], return_inverse=True)
        return Cells(self.texts.take(used), index, self.where, self.comma)

    def blank(self) -> np.ndarray:
        return pc.equal(self.texts, "").to_numpy()[self.index]

    def codes(self) -> pd.Categorical:
        encoded = pc.dictionary_encode(self._with_points().cast(pa.large_string()).combine_chunks())
        distinct = categorical(encoded.indices.to_numpy(), [code(text) for text in encoded.dictionary.to_pylist()])
        codes = distinct[self.index]
        used = np.zeros(len(codes.categories), bool)
        used[codes.codes] = True
        return codes if used.all() else codes.remove_unused_categories()

    def numbers(self) -> np.ndarray:
        blocks = [np.empty(0)]
        for texts in self._with_points().chunks:
            plain = pc.if_else(pc.match_substring_regex(texts, _PLAIN), texts, None)
            blocks.append(plain.cast(pa.float64()).to_numpy(zero_copy_only=False))
        return np.concatenate(blocks)[self.index]

    def _with_points(self) -> pa.ChunkedArray:
        """The texts with decimal points and no thousands marks, if all that hold a comma are numbers."""
        texts = self.texts
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            texts = pc.replace_substring_regex(texts, r"^−([\d.,]+)$", r"-\1")
        has_comma = pc.match_substring(texts, ",")
        if self.comma is None or not pc.any(has_comma).as_py():
            return texts
        marked = texts.filter(has_comma)
        decimal, thousands = (pc.all(pc.match_substring_regex(marked, each)).as_py() for each in (_DECIMAL, _THOUSANDS))
        if decimal and thousands and self.comma == "unknown":
            raise InputError(
                f"{self.where} holds '{marked[0]}', in which the comma may mark decimals or thousands; "
                "save the file with decimal points and no thousands marks."
            )
        if thousands and not (decimal and self.comma == "decimal"):
            return pc.replace_substring(texts, ",", "")
        if not decimal:
            return texts
        pointed = pc.replace_substring(pc.replace_substring_regex(texts, r"[.\pZ]", ""), ",", ".")
        return pc.if_else(has_comma, pointed, texts)
