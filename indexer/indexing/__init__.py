"""Writes ads and pages: rebuild, update, rollback, backfill and export."""
