"""A directory saved by the `datasets` library is readable as a corpus."""

import datasets

from tests.corpus.readers import TEXTS, read_texts


def test_directory_saved_by_datasets_is_read_without_its_cache(tmp_path):
    splits = {name: datasets.Dataset.from_dict({"id": list("abc"), "text": TEXTS}) for name in ("test", "train")}
    datasets.DatasetDict(splits).save_to_disk(tmp_path, num_shards={"test": 1, "train": 2})
    datasets.load_from_disk(tmp_path)["train"].map(lambda row: {"text": row["text"].upper()})
    assert list(tmp_path.glob("train/cache-*.arrow"))
    assert read_texts(tmp_path) == TEXTS * 2
