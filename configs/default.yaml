# The bundled network's shape and the paper's optimiser. These are the built-in defaults, listed in docs/training.md.
{}
