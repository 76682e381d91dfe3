"""From stored blocks to the lines that a reader asked for: selecting, merging, searching and rendering."""
