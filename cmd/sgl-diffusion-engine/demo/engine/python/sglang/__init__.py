"""A miniature with the part of SGLang Diffusion's interface that the driver uses. It is not SGLang."""
