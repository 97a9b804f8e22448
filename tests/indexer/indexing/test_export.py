def test_export_retains_user_fields_named_like_internal_ones(plugin):
    ad = {"id": "a", "title": "Tent", "url_params": "ref=1", "attributes": {"shipping_rules": ["free"]}}
    plugin.index("ads", [ad], vectors=False)
    [row] = plugin.export("ads")
    assert (row["url_params"], list(row["attributes"]["shipping_rules"])) == ("ref=1", ["free"])
