from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.storage import store


def test_delete_by_query_deletes_all_when_batches_exceed_header_limit(engine, prefix, monkeypatch):
    monkeypatch.setattr(store, "_DELETE_BATCH_SIZE", 1)
    monkeypatch.setattr(store, "_MAX_DELETES_PER_REQUEST", 50)
    prefix_store = store.Store(engine, prefix)
    name = prefix_store.ensure_index("journal-ads", "journal").name
    write_bulk_or_raise(engine, name, [BulkOperation(str(number), {"id": str(number)}) for number in range(110)])
    prefix_store.delete_by_query(name, {"match_all": {}})
    assert prefix_store.count_documents(name) == 0
