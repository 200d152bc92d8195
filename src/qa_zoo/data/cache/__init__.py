"""The array cache: prepared splits on disk, opened by memory map."""
