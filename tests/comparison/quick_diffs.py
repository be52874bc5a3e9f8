"""Run a diff at quick effort, simulate a port, and extract the causes from a report."""

from tokconform import Adapter, diff, load


def get_causes(report):
    """Return the sorted causes of each result in `report` that has findings, by check id."""
    return {
        result.id: sorted(finding.cause for finding in result.findings) for result in report.results if result.findings
    }


def run_quick_diff(old, new, **options):
    return diff(old, new, effort="quick", **options)


class PortAdapter(Adapter):
    """An adapter that only encodes. It applies `preprocess` to each text and `postprocess` to each list of ids."""

    compiled = True

    def __init__(self, path, preprocess=str, postprocess=list):
        self._inner, self._preprocess, self._postprocess = load(path), preprocess, postprocess

    def encode(self, text):
        return self.encode_batch([text])[0]

    def encode_batch(self, texts):
        return list(map(self._postprocess, self._inner.encode_batch(list(map(self._preprocess, texts)))))
