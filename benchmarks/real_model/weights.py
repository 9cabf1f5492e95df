"""Downloads SmolLM2, and writes it in llama.cpp's format, for which conda-forge's build has no converter."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  It gives numpy the type of these weights.
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def write_model(target: Path) -> None:
    folder = Path(snapshot_download(REPOSITORY, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    draft = target.with_suffix(".new")
    writer = gguf.GGUFWriter(draft, "llama")
    _describe(writer, config)
    _add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in load_file(folder / "model.safetensors").items():
        values, own = stored.astype("float32"), names.get_name(name, try_suffixes=(".weight",))
        # The checkpoint has a head's two rotary halves one after the other, and llama.cpp has them in turns.
        if count := heads.get(name.split(".")[-2]):
            values = values.reshape(count, 2, -1, values.shape[1]).transpose(0, 2, 1, 3).reshape(values.shape)
        if values.ndim == 1:
            writer.add_tensor(own, values)
        else:
            writer.add_tensor(own, gguf.quantize(values, EIGHT_BITS), raw_dtype=EIGHT_BITS)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.rename(target)


def _describe(writer: Any, config: dict[str, Any]) -> None:
    keys = {
        "block_count": "num_hidden_layers",
        "context_length": "max_position_embeddings",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "head_count": "num_attention_heads",
        "head_count_kv": "num_key_value_heads",
        "layer_norm_rms_eps": "rms_norm_eps",
        "rope_freq_base": "rope_theta",
    }
    for own, theirs in keys.items():
        getattr(writer, f"add_{own}")(config[theirs])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_vocabulary(writer: Any, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_number = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    controls = {each["id"] for each in tokenizer["added_tokens"] if each["special"]}
    numbers, kinds = range(len(by_number)), gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_number[number] for number in numbers])
    writer.add_token_types([kinds.CONTROL if number in controls else kinds.NORMAL for number in numbers])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)
