"""Work as other tools keep it: imported from them, and exported as Markdown."""
