"""R's .rds and .rda files. rdata parses them; converting every column takes it far longer, so we take only ours."""

import re
import struct
from typing import Any, cast

import numpy as np
import pandas as pd
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from silicon.errors import InputError, preview
from silicon.survey.answers import code
from silicon.survey.storage import Stored, damaged, encoding
from silicon.survey.table import Column, Table, categorical, factorize


class _Parser(ParserXDR):
    """For R's usual format. A labelled file is mostly single integers, and rdata makes an array of each."""

    def parse_int(self) -> int:
        return struct.unpack(">i", self.file.read(4))[0]


def _parse(content: bytes) -> RObject:
    if start := re.match(rb"(RDX[23]\n)?X\n", content):
        parser = _Parser(cast(memoryview, content), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        parser.file.seek(start.end())
        return parser.parse_all().object
    return parse_data(content, extension=".rda" if content.startswith(b"RD") else ".rds").object


def read(file: Stored) -> Table:
    content = file.unpacked()
    try:
        root = _parse(content)
    except (
        ValueError,
        NotImplementedError,
        AssertionError,
        IndexError,
        KeyError,
        RecursionError,
        struct.error,
    ) as error:
        raise damaged(file.name, error) from None
    objects = _pairs(root) if root.info.type == RObjectType.LIST else {file.name: root}
    frames = {name: each for name, each in objects.items() if "data.frame" in _attribute(each, "class")}
    if len(frames) != 1:
        listed = preview(frames or objects)
        raise InputError(f"{file.name} holds {len(frames)} data frames ({listed}); save one with saveRDS().")
    (frame,) = frames.values()
    columns = dict(zip(_attribute(frame, "names"), frame.value, strict=True))
    labels = {name: " ".join(_attribute(each, "label")) for name, each in columns.items()}

    def fetch(names: list[str]) -> list[Column]:
        return [_column(name, columns[name], labels[name]) for name in names]

    return Table(file.name, labels, fetch, file.sha256)


def _column(name: str, vector: RObject, label: str) -> Column:
    if levels := [code(level) for level in _attribute(vector, "levels")]:
        codes = categorical(np.ma.filled(vector.value, 0), ["", *levels]).remove_unused_categories()
        return Column(name, codes, label, levels=tuple(levels), ordered="ordered" in _attribute(vector, "class"))
    if vector.info.type not in (RObjectType.REAL, RObjectType.INT, RObjectType.LGL, RObjectType.STR):
        raise InputError(f"The column {name} holds lists or other objects; make it plain numbers or text in R.")
    attributes, codes = _pairs(vector.attributes), _codes(vector)
    labels = {}
    if "labels" in attributes:
        labels = dict(zip(_codes(attributes["labels"]), _attribute(attributes["labels"], "names"), strict=False))
    known = {*codes.categories, *labels}
    declared = {each for each in known if vector.info.type == RObjectType.REAL and each.startswith(".")}
    if "na_values" in attributes:
        declared |= set(_codes(attributes["na_values"]))
    if "na_range" in attributes:
        low, high = attributes["na_range"].value
        declared |= {each for each in known - declared - {""} if low <= float(each) <= high}
    return Column(name, codes, label, labels, frozenset(declared))


def _codes(vector: RObject) -> pd.Categorical:
    if vector.info.type == RObjectType.STR:
        return factorize([_text(each) for each in vector.value])
    values = np.ma.filled(vector.value.astype(float), np.nan)
    index, bits = pd.factorize(values.view(np.uint64))
    # haven keeps a tagged missing value's letter in the fifth byte of a NaN.
    tags = [chr(int(each) >> 32 & 0xFF) for each in bits]
    pairs = zip(bits.view(float).tolist(), tags, strict=True)
    return categorical(index, [f".{tag}" if value != value and tag.isalpha() else code(value) for value, tag in pairs])


def _pairs(node: Any) -> dict[str, RObject]:
    """A pairlist, such as an object's attributes, by name."""
    found = {}
    while node is not None and node.info.type == RObjectType.LIST:
        found[_text((node.tag.referenced_object or node.tag).value)] = node.value[0]
        node = node.value[1]
    return found


def _attribute(node: RObject, name: str) -> list[str]:
    found = _pairs(node.attributes).get(name)
    return [_text(each) for each in found.value] if found and found.info.type == RObjectType.STR else []


def _text(node: RObject) -> str:
    return (node.value or b"").decode(encoding(node.value or b""))
