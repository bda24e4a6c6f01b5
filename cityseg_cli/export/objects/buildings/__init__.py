"""Single buildings, their roof faces and their solar arrays."""
