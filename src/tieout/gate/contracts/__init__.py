"""Documents of the Open Data Contract Standard 3, read as rules."""
