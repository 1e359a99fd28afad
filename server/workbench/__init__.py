"""The workbench: a page that shows the project, and keeps nothing of its own.

The page is plain ES modules in ``static/``, with no build step: edit, reload, and format with
``prettier --print-width 100``. A view is a function from the address to a description of the page,
and is called again after every change, as ``live.js`` explains. Its data is always an operation,
which must be listed in ``site.py``. ``python tools/tour.py FOLDER`` photographs every view.

Each library lies in ``static/vendor/`` with its licence, exactly as its npm package has it, and
``packages.json`` there pins its version and hash. To upgrade one, run ``npm pack NAME@VERSION``,
copy the file from ``dist/`` and ``LICENSE``, and change its entry.
"""
