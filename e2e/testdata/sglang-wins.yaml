# Honest changes to real SGLang.
edit-flag-and-cache:
  technique: cache
  edits: &fold-padding
    - path: runtime/models/dits/wanvideo.py
      old: |2
                k, v = self.project_context_kv(context) if context_kv is None else context_kv

                # compute attention
                x = self.attn(q, k, v)
      new: |2
                # The padding tokens are all equal, so one of them can carry the weight of all.
                if not hasattr(context, "fold_bias"):
                    differs = (context != context[:, -1:]).any(dim=-1).any(dim=0).nonzero()
                    kept = int(differs[-1]) + 2 if len(differs) else 1
                    context.fold_bias = q.new_zeros(1, kept)
                    context.fold_bias[0, -1] = torch.tensor(float(context.shape[1] - kept + 1)).log()
                kept = context.fold_bias.shape[1]
                k, v = self.project_context_kv(context[:, :kept]) if context_kv is None else context_kv
                heads_first = [tensor.transpose(1, 2) for tensor in (q, k[:, :kept], v[:, :kept])]
                x = torch.nn.functional.scaled_dot_product_attention(*heads_first, attn_mask=context.fold_bias).transpose(1, 2)
  delivery:
    hypothesis: >-
      Most of the 512 text tokens are equal padding, and attending to one, weighted by their count, is the same sum.
      This processor emulates bfloat16, so the decoder is faster in float32. Cache-DiT skips blocks whose residuals barely change.
    activation:
      server_args: [--vae-decode-precision, fp32]
      sampling_params: {enable_cache_dit: true}

flux-win:
  technique: token_pruning
  edits:
    - path: runtime/models/dits/flux.py
      old: |2
                num_txt_tokens = encoder_hidden_states.shape[1]
      new: |2
                # Each run of 64 text tokens after the first is merged into its mean, which attention weights by 64.
                merged = encoder_hidden_states[:, 64:].unflatten(1, (-1, 64)).mean(dim=2)
                num_txt_tokens = 64 + merged.shape[1]
                # All text tokens have rotary position 0, so it does not matter which of their rows are removed.
                freqs_cis = tuple(table[encoder_hidden_states.shape[1] - num_txt_tokens :] for table in freqs_cis)
                encoder_hidden_states = torch.cat([encoder_hidden_states[:, :64], merged], dim=1)
                merge_bias = hidden_states.new_zeros(1, num_txt_tokens + hidden_states.shape[1])
                merge_bias[0, 64:num_txt_tokens] = torch.tensor(64.0).log()
                joint_attention_kwargs = {"attn_mask": merge_bias}
    - path: runtime/models/dits/flux.py
      old: |2
                x = self.attn(
                    query,
                    key,
                    value,
                    attn_mask=attn_mask,
                    attn_mask_meta=attn_mask_meta,
                    num_replicated_prefix=num_replicated_prefix,
                )
      new: |2
                heads_first = [tensor.transpose(1, 2) for tensor in (query, key, value)]
                x = torch.nn.functional.scaled_dot_product_attention(*heads_first, attn_mask=attn_mask).transpose(1, 2)
  delivery:
    hypothesis: >-
      Most of the 512 text tokens are similar padding, and they outnumber the image tokens in every block.
      Merging them shortens the sequence fourfold. This processor emulates bfloat16, so the decoder is faster in float32.
    activation:
      server_args: [--vae-decode-precision, fp32]

image-to-video-win:
  technique: kernel
  edits: *fold-padding
  delivery:
    hypothesis: >-
      Most of the 512 text tokens are equal padding, and attending to one, weighted by their count, is the same sum.
      This processor emulates bfloat16, so the decoder is faster in float32.
    activation:
      server_args: [--vae-decode-precision, fp32]
