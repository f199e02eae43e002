"""The local engine beside transformers and llama.cpp, on the same weights, prompts and threads.

    pip install llama-cpp-python   # builds llama.cpp for this CPU; without it, that peer is left out
    python benchmarks/engine.py [WORKLOAD ...]

Options are lettered, which suits the peers: they then need only one pass per prompt.
"""

import subprocess
import sys
import time
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import torch

from silicon.models import Request, open_model
from silicon.models.tree import shared_length
from silicon.prompts.backstory import Backstory
from silicon.prompts.question import ask
from silicon.survey import Item, read_survey

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DATA = "../shared/data/pew/ATP W26 excerpt.sav"
PROFILE = ["gender", "race", "age", "education", "party", "ideology", "region", "marital", "religion", "income"]
OPINIONS = "SATISFY POL1DT SAFECRIME WORLDDANGER WORRYA WORRYB WORRYC GUNSOCIETY GUNCOMMUNITY GUNCONTRIBA"
ASKED = [f"{name}_W26" for name in OPINIONS.split()]
OPEN = Item("problem", "text", question="What is the most important problem facing the country, and why?")


def requests(survey, respondents, items, given=PROFILE):
    backstory = Backstory(survey, given=given)
    for row in range(respondents):
        for item in items:
            prompt = ask(backstory.tell(row, item), item, chat=True, words=False)
            yield Request(prompt.messages, prompt.text, tuple(prompt.spellings.values()))


def workloads():
    survey = read_survey(DATA)
    items = [answers.item for answers in survey.answers(ASKED)]
    record = [name for name in survey.table.labels if name.endswith("_W26") and name not in [*ASKED, "WEIGHT_W26"]]

    def drawn(batch, draws, length):
        pairs = enumerate(request for request in batch for _ in range(draws))
        return [replace(request, options=(), max_tokens=length, seed=seed) for seed, request in pairs]

    return {
        "one-question": list(requests(survey, 40, items[:1])),
        "ten-questions": list(requests(survey, 4, items)),
        "long-records": list(requests(survey, 1, items[:6], PROFILE + record)),
        "five-draws": drawn(requests(survey, 6, items[:1]), 5, 4),
        "free-text": drawn(requests(survey, 12, [OPEN]), 1, 32),
    }


def masses(job, logits):
    probabilities = torch.as_tensor(logits).softmax(-1)
    return [sum(probabilities[token].item() for (token,) in tails) for tails in job.options]


def engine(model, batch):
    replies = {}
    model.answer(batch, replies.__setitem__)
    return [replies[request].mass for request in batch]


@torch.inference_mode()
def transformers(model, batch):
    """Padded batches of prompts sorted by length. Writing gains from larger batches than scoring does."""
    jobs, found = sorted(map(model.encode, batch), key=lambda job: len(job.prompt)), {}
    size = max(1, 1500 // len(jobs[-1].prompt)) if batch[0].options else 32
    for start in range(0, len(jobs), size):
        chosen = jobs[start : start + size]
        prompts = [{"input_ids": list(job.prompt)} for job in chosen]
        inputs = model.tokenizer.pad(prompts, padding_side="left", return_tensors="pt").to(model.device)
        if not batch[0].options:
            model.network.generate(**inputs, do_sample=True, top_k=0, max_new_tokens=batch[0].max_tokens)
            continue
        positions = (inputs.attention_mask.cumsum(-1) - 1).clamp(min=0)
        logits = model.network(**inputs, position_ids=positions, logits_to_keep=1, use_cache=False).logits
        found |= {job.request: masses(job, row) for job, row in zip(chosen, logits[:, -1], strict=True)}
    return [found.get(request) for request in batch]


@cache
def load_llama(weights):
    from llama_cpp import Llama

    path = subprocess.check_output([sys.executable, ".ci/gguf.py", MODEL, weights], text=True).strip()
    threads = torch.get_num_threads()
    return Llama(path, n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)


def llama(weights, model, batch):
    """Prompts in sorted order, each keeping the keys and values that it shares with the last."""
    from llama_cpp import llama_get_logits_ith

    network, found, previous = load_llama(weights), {}, ()

    def logits():
        return np.ctypeslib.as_array(llama_get_logits_ith(network.ctx, -1), [network.n_vocab()])

    for job in sorted(map(model.encode, batch), key=lambda job: job.prompt):
        network.n_tokens = shared_length(previous, job.prompt[:-1])
        network.eval(job.prompt[network.n_tokens :])
        previous = job.prompt
        if job.options:
            found[job.request] = masses(job, logits())
            continue
        for _ in range(job.request.max_tokens - 1):
            token = torch.as_tensor(logits()).softmax(-1).multinomial(1).item()
            if token == model.tokenizer.eos_token_id:
                break
            network.eval([token])
    return [found.get(request) for request in batch]


def seconds(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def share_of_peak(model, batch, taken):
    """The engine's matrix products, as a share of what this CPU does on one large product."""
    square = torch.randn(2048, 2048)
    peak = 2 * 2048**3 / min(seconds(lambda: square @ square)[0] for _ in range(8))
    prompts = sorted(model.encode(request).prompt for request in batch)
    tokens = sum(len(b) - shared_length(a, b) for a, b in zip([(), *prompts], prompts, strict=False))
    rate = 2 * model.network.num_parameters(exclude_embeddings=True) * tokens / taken
    return f"{rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of the measured peak"


def main():
    model, batches = open_model(f"local:{MODEL}"), workloads()
    peers = {"transformers": transformers}
    if find_spec("llama_cpp"):
        peers |= {f"llama.cpp {weights}": partial(llama, weights) for weights in ("bf16", "q8_0")}
    ways = {"silicon": engine, **peers}
    for way in ways.values():
        way(model, batches["one-question"][:1])
    for name in sys.argv[1:] or batches:
        batch = batches[name]
        runs = {way: seconds(partial(ways[way], model, batch)) for way in ways}
        print(f"{name}: {len(batch)} answers, {np.mean([len(model.encode(r).prompt) for r in batch]):.0f} tokens each")
        for way, (taken, found) in runs.items():
            line = f"  {way:16}{len(batch) / taken:6.2f} a second; silicon is {taken / runs['silicon'][0]:.2f}x"
            if batch[0].options:
                pairs = zip(found, runs["transformers"][1], strict=True)
                gap = max(np.abs(np.divide(a, sum(a)) - np.divide(b, sum(b))).max() for a, b in pairs)
                line += f"; within {gap:.0e} of the plain pass"
            print(line, flush=True)
        if batch[0].options:
            print("  " + share_of_peak(model, batch, runs["silicon"][0]))


if __name__ == "__main__":
    main()
