"""What one hub may hold. Each limit is far above real use, and stops a broken file early."""

MAX_FILE_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000  # keys and values, with every alias written out
MAX_CHARACTERS = 2 * MAX_FILE_BYTES  # likewise
MAX_POOLS = 500
# The defaults, counted once for each pool.
MAX_INHERITED_VALUES = 4 * MAX_VALUES
MAX_INHERITED_CHARACTERS = 4 * MAX_CHARACTERS
MAX_ALIKE = 20  # findings of one code that are shown
# Pulumi hands a program all its config in one environment variable, and Linux allows one this many bytes.
MAX_CONFIG_BYTES = 128 * 1024
