"""The settings: one table feeds the parser, the check command and the docs."""
