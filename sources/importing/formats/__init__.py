"""The formats that ``kk import`` knows without any higher layer."""
