"""Which code and files a result really rests on, so that nothing stale is reused."""
