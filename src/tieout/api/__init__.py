"""A function per command: a request goes in, a result comes out. Nothing here prints or exits."""
