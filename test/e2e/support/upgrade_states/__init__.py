"""The states in which the last release can leave objects, and how each must go on.

A state is a public generator function of an upgrade.Installation. Up to its `yield` it runs
under the release's controller, beside the other states, so its objects need names of their own.
The rest runs under today's.

To show that something has not happened, a state first makes today's controller answer for the
object, by a change that means nothing or by a request to refresh.
"""

import inspect

from . import applications, rollouts, sets

STATES = [
    member
    for module in (rollouts, applications, sets)
    for name, member in vars(module).items()
    if inspect.isgeneratorfunction(member) and not name.startswith("_")
]
