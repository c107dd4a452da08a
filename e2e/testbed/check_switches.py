"""Put each switch of the catalog, read as JSON on stdin, through SGLang's own checks. Prints how many there were."""

import argparse
import json
import sys

from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams
from sglang.multimodal_gen.runtime.cache.cache_dit_integration import resolve_cache_dit_request_overrides
from sglang.multimodal_gen.runtime.layers.quantization import QUANTIZATION_METHODS
from sglang.multimodal_gen.runtime.platforms.interface import AttentionBackendEnum
from sglang.multimodal_gen.runtime.server_args import ServerArgs

parser = argparse.ArgumentParser(allow_abbrev=False)
ServerArgs.add_cli_args(parser)
switches = [method["switch"] for method in json.load(sys.stdin)["methods"] if "switch" in method]
for switch in switches:
    arguments = parser.parse_args(["--model-path", "any", *switch.get("server_args", [])])
    # The parser takes any value for these two flags.
    if arguments.attention_backend and arguments.attention_backend.upper() not in AttentionBackendEnum.__members__:
        sys.exit(f"unknown --attention-backend {arguments.attention_backend}")
    if arguments.quantization and arguments.quantization not in QUANTIZATION_METHODS:
        sys.exit(f"unknown --quantization {arguments.quantization}")
    resolve_cache_dit_request_overrides(SamplingParams(**switch.get("sampling_params", {})).cache_dit_params)
print(len(switches))
