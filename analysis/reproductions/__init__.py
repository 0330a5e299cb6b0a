"""The bundled reproductions. Each module here is one paper, declared as `PAPER`."""
