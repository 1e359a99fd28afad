"""Where commands run: one interface, shared by the lifecycle's checks and the mirror."""
