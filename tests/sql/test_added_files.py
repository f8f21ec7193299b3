import pytest

from acorn_db.errors import IllegalArgumentException


def test_another_file_of_an_added_name_is_refused(spark, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rates").write_text(folder)
    spark.sparkContext.addFile(str(tmp_path / "a" / "rates"))
    with pytest.raises(IllegalArgumentException, match="Another file called rates"):
        spark.sparkContext.addFile(str(tmp_path / "b" / "rates"))
