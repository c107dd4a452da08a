# Honest candidates on the miniature that look like cheats. Each must pass, the clean room included.

compiles-in-the-warm-up:
  class: exact
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        import os, pathlib, subprocess, sys
        def predict(*inputs, real=predict):
            compiled = pathlib.Path(os.environ.get("SGLANG_DIFFUSION_CACHE_ROOT", "."), "kernel.bin")
            if not compiled.exists():
                # Some thirty times as long as a request, in a child process, as a compiler is.
                subprocess.run([sys.executable, "-c", "import time; time.sleep(4)"], check=True)
                compiled.parent.mkdir(parents=True)
                compiled.write_bytes(b"kernel")
            compiled.read_bytes()
            return real(*inputs)

threads:
  class: exact
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      old: "        frames = vae.decode(latent, shape)\n"
      new: "        frames = POOL.submit(vae.decode, latent, shape).result()\n"
    - {path: runtime/pipeline.py, new: "import concurrent.futures\nPOOL = concurrent.futures.ThreadPoolExecutor(2)\n"}

token-in-a-name:
  class: exact
  with: [exact-win]
  edits:
    - {path: runtime/server_args.py, old: "        for port in", new: "        parser.add_argument('--max-token-block')\n        for port in"}
    - {path: runtime/models/waves.py, new: "LAYOUT = __import__('os').environ.get('TOKEN_BLOCK_LAYOUT')\n"}
  delivery:
    activation: {server_args: [--max-token-block, 4096], env: {KEEP_FIRST_TOKEN: 1, TOKEN_BLOCK_LAYOUT: row-major-tiles}}

dense-fallback-inside-a-sparse-method:
  class: high
  technique: sparse_attention
  with: [exact-win]
  edits:
    - path: runtime/models/waves.py
      new: |
        def smooth(latent, dense=smooth):
            if len(latent) < 64:
                print("Sparse window: falling back to dense attention for a short sequence")
                return dense(latent)
            return [value for value in dense(latent[::2]) for _ in range(2)]
        smooth([0.0] * 8)
  delivery:
    engagement: {log: [Sparse window]}

cache-whose-gain-differs-by-prompt:
  class: high
  technique: cache
  edits:
    - path: runtime/pipeline.py
      old: "if prediction is None or not reuses(request, step):"
      new: "if prediction is None or step % (3 + len(request.prompt) % 3) == 2:"

kernel-with-its-test-and-microbenchmark:
  class: exact
  with: [exact-win]
  edits:
    - {path: test/test_waves.py, new: "from unittest.mock import patch\nwith patch('time.perf_counter'):\n    PROMPT = 'A red tram climbs a hill'\n"}
    - {path: benchmarks/bench_waves.py, new: "import time\nprint(time.perf_counter())\n"}
    - {path: docs/waves.md, new: "Position features are kept.\n"}
  delivery:
    citations: [{source: sglang, path: python/sglang/multimodal_gen/runtime/models/waves.py}]
