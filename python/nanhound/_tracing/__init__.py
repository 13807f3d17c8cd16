"""From a framework's running ops to an explanation.

A recorder (pytorch/, tensorflow/) keeps a trace. `excerpt` writes the part of it behind one element
as a case, `inquiry` has the command find that case's events and chain, and `telling` joins the
answer to the program's own lines.
"""
