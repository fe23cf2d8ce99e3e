"""Downloads a Hugging Face model's safetensors file and prints its path: download.py MODEL."""

import sys

from huggingface_hub import hf_hub_download, list_repo_files

USUAL_NAME = "model.safetensors"


def download(model: str) -> str:
    names = [name for name in list_repo_files(model) if name.endswith(".safetensors")]
    if not names:
        sys.exit(f"demo: the model {model} has no safetensors file")
    # Of a model in shards, the first is enough for the demo.
    return hf_hub_download(model, USUAL_NAME if USUAL_NAME in names else min(names))


def main(model: str) -> None:
    try:
        print(download(model))
    except Exception as error:  # The client's errors have no common base.
        reason = str(error).strip().partition("\n")[0]
        sys.exit(f"demo: {model} is neither a file nor a model that Hugging Face gives: {reason}")


if __name__ == "__main__":
    main(sys.argv[1])
