"""Where commands run and what they may do: back ends, governance, the mirror and the VM."""
