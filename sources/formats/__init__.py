"""Pure readers of the files that people bring. Nothing here touches the graph."""
