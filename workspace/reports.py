"""Which files are reports: the Markdown and LaTeX whose citations are checked."""

MARKDOWN = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")
LATEX = (".tex", ".ltx")
#: Files that are kept to be cited, and that a change to a program seldom touches.
SOURCE_MATERIAL = (
    *(".pdf", ".docx", ".doc", ".odt", ".rtf", ".epub", ".pptx", ".ppt", ".odp"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".csv", ".tsv", ".tab", ".bib"),
)


def is_report(path: str) -> bool:
    return path.lower().endswith(MARKDOWN + LATEX)


def is_source_material(path: str) -> bool:
    return path.lower().endswith(SOURCE_MATERIAL)
