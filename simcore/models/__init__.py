"""The bundled models. Each module here is one model, declared as `MODEL`."""
