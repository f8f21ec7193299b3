from tests.faults import warehouse


def test_kills_leave_every_table_whole(tmp_path):
    assert warehouse.kill_often(tmp_path, 6).total() == 6


def test_eight_processes_share_a_warehouse(tmp_path):
    warehouse.crowd(tmp_path, 8, 2)
