"""From a chat and its findings to a turn that stands alone."""
