"""The indices under one prefix: generations, the journal, leases, scripts, models, events and the blocklist."""
