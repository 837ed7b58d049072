"""The bundled data: 599 wheat lines, and the figures that the first paper reports."""
