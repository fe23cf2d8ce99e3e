"""What we write, loaded by Transformers and by llama.cpp."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import tensorbuf as tb
import torch
import transformers

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WITHOUT_PYTORCH = (
    "import sys; sys.modules['torch'] = None; from tensorbuf._command import main; sys.exit(main())"
)


def test_transformers_loads_the_shards_of_a_checkpoint(tmp_path):
    original = transformers.AutoModel.from_pretrained(MODEL)
    torch.save(original.state_dict(), tmp_path / "a.pt")
    arguments = "convert", tmp_path / "a.pt", tmp_path / "out", "--max-shard-size", "20MB"
    subprocess.run([sys.executable, "-c", WITHOUT_PYTORCH, *arguments], check=True)
    assert len(list((tmp_path / "out").glob("*.safetensors"))) == 4
    original.config.save_pretrained(tmp_path / "out")
    loaded, report = transformers.AutoModel.from_pretrained(
        tmp_path / "out", output_loading_info=True
    )
    assert not any(report.values())
    tokens = torch.tensor([[101, 7592, 2088, 102]])
    assert torch.equal(loaded(tokens).last_hidden_state, original(tokens).last_hidden_state)


def test_llama_cpp_quantizes_and_runs_our_gguf(tmp_path):
    def run(tool, *arguments):
        command = [Path(os.environ["LLAMA_CPP"], "bin", f"llama-{tool}"), *map(str, arguments)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout

    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    metadata = {
        "general.architecture": "llama",
        "llama.context_length": 64,
        "llama.embedding_length": 256,
        "llama.block_count": 1,
        "llama.feed_forward_length": 256,
        "llama.attention.head_count": 4,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.scores": [0.0] * len(tokens),
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256,
    }
    shapes = {"token_embd": (len(tokens), 256)} | dict.fromkeys(
        ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"], (256,)
    )
    shapes |= {
        f"blk.0.{name}": (256, 256)
        for name in ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    }
    rng = np.random.default_rng(0)
    ours, quantized, again = (tmp_path / f"{name}.gguf" for name in ("ours", "quantized", "again"))
    tb.save(
        ours,
        {
            f"{name}.weight": rng.normal(0, 0.1, shape).astype("f4")
            for name, shape in shapes.items()
        },
        metadata,
    )

    run("quantize", ours, quantized, "Q2_K")
    tb.convert(quantized, again)
    assert again.read_bytes() == quantized.read_bytes()
    assert b"pp8" in run("bench", "-m", again, "-p", 8, "-n", 0, "-r", 1, "-t", 1)

    run("quantize", "--allow-requantize", quantized, ours, "F32")
    tb.convert(quantized, again, dequantize=True)
    assert not any(tb.diff(ours, again).values())
