"""What an agent may do: capability layers, approvals, leased secrets and network rules."""
