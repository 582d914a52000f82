"""Downloads a SmolLM2 model and writes it as a 16-bit GGUF file, without PyTorch.

Usage: model_convert.py REPOSITORY OUTPUT. Exits 3 when the model cannot be downloaded.
"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

NOT_DOWNLOADED = 3
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "merges.txt", "model.safetensors"]

# NumPy has no bfloat16, so weights stay as their bit patterns.
Bits = NDArray[np.uint16]


def read_tensors(path: Path) -> Iterator[tuple[str, Bits]]:
    """Maps a safetensors file: a length, a JSON header of that length, then the data."""
    with path.open("rb") as file:
        (length,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}: only BF16 weights can be converted")
        offset = 8 + length + entry["data_offsets"][0]
        yield name, np.memmap(path, np.uint16, "r", offset, tuple(entry["shape"]))


def interleave(weights: Bits, heads: int) -> Bits:
    """Reorders each head's rows: llama.cpp rotates neighbours, where the source rotates halves."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def add_network(writer: gguf.GGUFWriter, folder: Path) -> None:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    heads, shared_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(shared_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, bits in read_tensors(folder / "model.safetensors"):
        name = names.get_name(source, try_suffixes=(".weight",))
        if name is None:
            sys.exit(f"{source} is not a tensor of a Llama model")
        if source.endswith("q_proj.weight"):
            bits = interleave(bits, heads)
        elif source.endswith("k_proj.weight"):
            bits = interleave(bits, shared_heads)
        if bits.ndim == 1:  # llama.cpp wants norms in 32 bits
            writer.add_tensor(name, (bits.astype(np.uint32) << 16).view(np.float32))
        else:
            writer.add_tensor(name, bits, raw_dtype=gguf.GGMLQuantizationType.BF16)


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def main(repository: str, output: str) -> None:
    try:
        folder = Path(snapshot_download(repository, allow_patterns=FILES))
    except Exception as error:  # the client's errors have no common base
        print(f"{repository} could not be downloaded: {error}", file=sys.stderr)
        sys.exit(NOT_DOWNLOADED)
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_name(repository)
    add_network(writer, folder)
    add_tokenizer(writer, folder)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
