"""The network's tuned operations, each beside a plain torch twin."""
