"""The functions that Spark has and Acorn DB lacks, so that an error can tell them from misspelt names."""

_IN_BOTH = """
    collate current_path current_time input_file_block_length input_file_block_start java_method make_time reflect
    sentences st_asbinary st_geogfromwkb st_geomfromwkb st_setsrid st_srid time_diff time_from_micros time_from_millis
    time_from_seconds time_to_micros time_to_millis time_to_seconds time_trunc timestamp_nanos to_time try_reflect
    try_to_time unix_nanos
"""
_ONLY_IN_SQL = """
    approx_top_k approx_top_k_accumulate approx_top_k_combine approx_top_k_estimate collations from_avro from_protobuf
    localtime measure python_worker_logs schema_of_avro sql_keywords time to_avro to_protobuf
"""
_ONLY_IN_PYTHON = """
    OrderingColumn PartitioningColumn SelectedColumn arrow_udtf bucket days hours months unwrap_udt years
"""

LACKING_IN_SQL = frozenset((_IN_BOTH + _ONLY_IN_SQL).split())
LACKING_IN_PYTHON = frozenset((_IN_BOTH + _ONLY_IN_PYTHON).split())
LACKING_WITHOUT_BRACKETS = frozenset({"current_time"})
"""Those that SQL may call without `()`. A function that is defined says so with `brackets_optional`."""
