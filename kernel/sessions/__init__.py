"""What the kernel does at each event of a coding agent's session.

``cli/hook_events.py`` turns a harness's event into the operations here, each a ``base.Hook``:

| Event | Module |
| --- | --- |
| A session or a subagent starts | ``start`` |
| The user sends a prompt | ``prompt``, and ``turns`` notes the files as they stand |
| A tool is about to run | ``writes`` and ``shell`` may refuse it, and ``holders`` notes a task |
| A tool reads a file or runs a command | ``tools`` |
| A command has run | ``outcomes``, and ``turns`` notes what it changed |
| A turn ends | ``stopping`` waits for ``judging``, and ``send_back`` words the verdict |
| Any later event | ``news`` brings a late verdict, or the operator's send-back |
| A turn or a session ends | ``endings`` stores its ``transcripts`` |

All that a model is told passes through ``telling``, which says each thing once and keeps to the
budget in the session's ``state``. ``selection`` chooses the rules among it, and ``learning``
the lessons, which it draws from prompts and commands.

The hooks write each turn to the ``record``, and ``report`` shows it as ``kk sessions``.
"""
