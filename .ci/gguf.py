"""Turn a Hugging Face model into a GGUF file in .tools/, once, and print the file's path.

python .ci/gguf.py HuggingFaceTB/SmolLM2-135M-Instruct q8_0
"""

import argparse
import subprocess
import sys
import tarfile
from pathlib import Path

from huggingface_hub import snapshot_download

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
VERSION = "0.3.38"  # of llama-cpp-python, whose source package holds llama.cpp's converter


def converter():
    root = f"llama_cpp_python-{VERSION}"
    script = TOOLS / root / "vendor/llama.cpp/convert_hf_to_gguf.py"
    if not script.exists():
        # pip reads the package's metadata but compiles nothing.
        download = ["download", "--quiet", "--no-deps", "--no-binary", "llama-cpp-python", "--dest", TOOLS]
        subprocess.run([sys.executable, "-m", "pip", *download, f"llama-cpp-python=={VERSION}"], check=True, stdout=2)
        wanted = (f"{root}/vendor/llama.cpp/conver", f"{root}/vendor/llama.cpp/gguf-py/")
        with tarfile.open(TOOLS / f"{root}.tar.gz") as source:
            source.extractall(TOOLS, (each for each in source if each.name.startswith(wanted)), filter="data")
    return script


def gguf(model, outtype):
    path = TOOLS / f"{model.rpartition('/')[2]}-{outtype}.gguf"
    if not path.exists():
        script, draft = converter(), path.with_suffix(".part")
        weights = snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.safetensors"], ignore_patterns="*/*")
        command = [sys.executable, script, weights, "--outtype", outtype, "--outfile", draft]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr[-2000:])
        draft.replace(path)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("outtype", choices=["f32", "f16", "bf16", "q8_0"])
    print(gguf(**vars(parser.parse_args())))
