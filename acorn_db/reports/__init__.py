"""Reports on queries: the text of `explain()`, session reports, profiles of event logs and the cache listing."""
