"""Turning what imported notes say into proposed claims, constraints and links."""
