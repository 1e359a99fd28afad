"""Knowledge that comes from files or goes out to them.

Each stage uses only those before it: ``formats`` parses files, ``export`` writes the graph out,
``importing`` brings a file in, ``documents`` follows a checkout's prose, ``extraction`` finds
claims in that, and ``sharing`` keeps ``.kk/knowledge/``. ``follower`` drives the last three around
every request, and ``commands`` are what a user types.
"""
