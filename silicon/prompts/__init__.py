"""A backstory and an item make a prompt; a reply makes an answer."""
