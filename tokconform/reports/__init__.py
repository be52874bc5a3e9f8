"""Report renderers. Every report is a function of a `Report`."""
