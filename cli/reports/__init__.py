"""The forms in which ``kk check`` prints its report. Each module has ``write(report)``."""
