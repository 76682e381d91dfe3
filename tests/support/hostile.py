"""Lines that are made to keep the patterns and the loops of diagnosis busy."""

HOSTILE_LINES = {
    "dotted names": lambda n: "a." * 2000 + "Error",
    "capitals": lambda n: "Traceback (most recent call last):\n" + "A" * 4000 + " Error",
    "prefixes": lambda n: "[rank1]: " * 400 + "Error: x",
    "brackets": lambda n: "(" * 2000 + "pid=1 Error: x",
    "deep JSON": lambda n: '{"error":' * 3000 + '"Error: x"' + "}" * 3000,
    "many lines in a record": lambda n: '{"msg": "' + "Error: x\\n" * 3000 + '"}',
    "one error after another": lambda n: f"[rank{n}]: ValueError: {n}:",
    "an endless chain": lambda n: f"Caused by: java.io.IOException: {n}",
    "complaints": lambda n: f"[1,{n}]<stderr>:Connection closed by peer [10.0.0.{n}]",
    "long complaints": lambda n: f"[1,{n}]<stderr>:gloo/ Connection closed by peer " + "x" * 3000,
    "kills": lambda n: "Killed\nstep 1",
    "losses": lambda n: "loss nan " * 400,
    "near misses": lambda n: "gloo ray.exceptions.Actor ip: 1 NET/IB : Barrier timed out " * 60,
    "one huge line": lambda n: "Error " + "Xid (PCI:" * 100_000,
}


def hostile_rows(name, size):
    """A log's end of about this many bytes, in at most as many lines as the diagnosis reads, all printed at once."""
    rows = []
    while size > 0 and len(rows) < 5000:
        for line in HOSTILE_LINES[name](len(rows))[:size].encode().split(b"\n"):
            rows.append((len(rows) + 1, 0, line))
            size -= len(line) + 1
    return rows
