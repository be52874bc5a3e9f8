"""The message format and the server of the line protocol."""
