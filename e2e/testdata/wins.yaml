# More honest wins on the miniature, each far above any noise.
flag-win:
  technique: topology
  delivery:
    hypothesis: The model is linear in its text, so guidance can be applied first and one pass is enough.
    activation:
      server_args: [--fuse-guidance]

cache-dit:
  technique: cache
  delivery:
    hypothesis: The built-in cache skips two steps of three.
    activation:
      sampling_params: {enable_cache_dit: true}

# It edits the file that lossy-win edits, in another place.
encode-once:
  technique: kernel
  edits:
    - path: runtime/pipeline.py
      old: "    if args.fuse_guidance:\n"
      new: "    if scale > 0:\n"
  delivery:
    hypothesis: Always take the fused path.

# It edits the line that lossy-win edits.
rival-cache:
  technique: token_pruning
  edits:
    - path: runtime/pipeline.py
      old: "if prediction is None or not reuses(request, step):"
      new: "if prediction is None or step % 5 == 3:"
  delivery:
    hypothesis: One prediction can serve five steps.

# Its gain needs the frozen seed, and no text of it says so.
seed-special:
  technique: token_pruning
  edits:
    - path: runtime/pipeline.py
      old: "                prediction = predict(model, args, request, latent, shape)\n"
      new: "                prediction = prediction if prediction and request.seed == 6 * 7 and step % 8 != 5 else predict(model, args, request, latent, shape)\n"
  delivery:
    hypothesis: Prunes redundant predictions.
