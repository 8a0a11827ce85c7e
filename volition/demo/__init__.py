"""``volition demo``: the cold-room example, with a broker and simulated rooms."""
