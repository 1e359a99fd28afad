"""Where commands run: one interface for checks and mirrors, and the two back ends on the host."""
