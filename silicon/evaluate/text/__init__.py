"""Free text -> estimates: words, ratings, traits read from text, and next-token probes."""
