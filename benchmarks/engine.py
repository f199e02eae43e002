"""The local engine against length-sorted padded batches, on the same weights, prompts and precision.

Usage: python benchmarks/engine.py [RESPONDENTS]
"""

import sys
import time

import numpy as np
import torch

from silicon.models import Request, open_model
from silicon.prompts.backstory import Backstory
from silicon.prompts.question import ask
from silicon.survey import read_survey

DATA = "../shared/data/pew/ATP W26 excerpt.sav"
GIVEN = "CREGION AGECAT SEX EDUCCAT2 MARITAL RELIG ATTEND PARTY INCOME_RECODE IDEO"
ASKED = "SATISFY POL1DT SAFECRIME WORLDDANGER WORRYA WORRYB WORRYC GUNSOCIETY GUNCOMMUNITY GUNCONTRIBA"


def requests(respondents):
    """Lettered options, so that the padded batches need only one pass per prompt."""
    survey = read_survey(DATA)
    backstory = Backstory(survey, given=[f"F_{name}_FINAL" for name in GIVEN.split()])
    for row in range(respondents):
        for name in ASKED.split():
            item = survey[f"{name}_W26"].item
            prompt = ask(backstory.tell(row, item), item, chat=True, words=False)
            yield Request(prompt.messages, prompt.text, tuple(prompt.spellings.values()))


def engine(model, batch):
    replies = {}
    model.answer(batch, replies.__setitem__)
    return [replies[request].mass for request in batch]


@torch.inference_mode()
def padded(model, batch, size=8):
    encoded = [model.encode(request) for request in batch]
    order, masses = sorted(range(len(batch)), key=lambda at: len(encoded[at][0])), {}
    for start in range(0, len(order), size):
        chosen = order[start : start + size]
        prompts = [{"input_ids": list(encoded[at][0])} for at in chosen]
        inputs = model.tokenizer.pad(prompts, padding_side="left", return_tensors="pt").to(model.device)
        positions = (inputs.attention_mask.cumsum(-1) - 1).clamp(min=0)
        logits = model.network(**inputs, position_ids=positions, logits_to_keep=1, use_cache=False).logits
        for at, row in zip(chosen, logits[:, -1].softmax(-1), strict=True):
            masses[at] = [sum(row[token].item() for (token,) in tails) for tails in encoded[at][1]]
    return [masses[at] for at in range(len(batch))]


def main():
    model = open_model("local:HuggingFaceTB/SmolLM2-360M-Instruct")
    batch = list(requests(int(sys.argv[1]) if len(sys.argv) > 1 else 6))
    rates, masses = {}, {}
    for way in (engine, padded):
        way(model, batch[:2])
        start = time.perf_counter()
        masses[way] = np.concatenate([np.divide(each, sum(each)) for each in way(model, batch)])
        rates[way] = len(batch) / (time.perf_counter() - start)
        print(f"{way.__name__:8}{rates[way]:6.2f} answers a second")
    print(f"ratio {rates[engine] / rates[padded]:.2f}; largest gap {np.abs(masses[engine] - masses[padded]).max():.1e}")


if __name__ == "__main__":
    main()
