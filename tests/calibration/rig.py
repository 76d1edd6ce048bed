"""`trivet bench`, whose commands do not all take -C."""

import json

from click.testing import CliRunner
from lab.rig import own_environment

from trivet.cli import main


def bench(project, *arguments):
    with own_environment(project):
        done = CliRunner().invoke(main, ["bench", *map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code != 3, done.output
    done.json = json.loads(done.stdout) if done.exit_code != 2 else None
    return done
