"""Finding the rules that hold now, and writing them down."""
