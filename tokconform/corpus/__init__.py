"""Read a corpus of the user's texts in chunks, and aggregate the results of the chunks."""
