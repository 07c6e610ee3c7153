"""Telling people about a result: chat, e-mail and a language model's guess. No failure here changes a verdict."""
