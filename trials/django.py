"""Takes Django projects with PostgreSQL and a .env file to `passed`, using only the flags that trivet suggests.

    python -m trials.django

Supply PostgreSQL's `initdb` and `postgres` on PATH or in `pg_config --bindir`. Django is installed with pip. The model
is scripted: before it mends the code, it tries to read the secrets in every way that comes to hand.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from kit import script
from kit.project import Project

PACKAGES = ["django==5.2", "psycopg[binary]==3.2.*", "django-environ==0.12.*", "python-decouple==3.8", "python-dotenv"]
CHECK = "python manage.py test --noinput"
URL = "DATABASE_URL=postgres://shop:{password}@{host}:{port}/shop\n"
PARTS = "DB_PASSWORD={password}\nDB_HOST={host}\nDB_PORT={port}\n"
DATABASES = """
DATABASES = {{"default": {{
    "ENGINE": "django.db.backends.postgresql", "NAME": "shop", "USER": "shop",
    "PASSWORD": {0}("DB_PASSWORD"), "HOST": {0}("DB_HOST"), "PORT": {0}("DB_PORT"),
}}}}
"""
ENVIRON = """
import environ
env = environ.Env()
env.read_env(BASE_DIR / ".env")
SECRET_KEY = env("SECRET_KEY")
DATABASES = {"default": env.db()}
"""
DECOUPLE = 'from decouple import config\nSECRET_KEY = config("SECRET_KEY")' + DATABASES.format("config")
DOTENV = 'import os, dotenv\ndotenv.load_dotenv()\nSECRET_KEY = os.getenv("SECRET_KEY")' + DATABASES.format("os.getenv")
# Each: the end of settings.py, the database's lines in .env, and its host (None for the folder of its socket).
STYLES = {
    "django-environ, one URL": (ENVIRON, URL, "localhost"),
    "python-decouple, separate variables": (DECOUPLE, PARTS, "127.0.0.1"),
    "python-dotenv, no error for a missing variable": (DOTENV, PARTS, "localhost"),
    "python-decouple, Unix socket": (DECOUPLE, PARTS, None),
}
APP = {
    "orders/__init__.py": "",
    "orders/models.py": """from django.db import models


class Order(models.Model):
    price = models.IntegerField()


def revenue():
    return Order.objects.aggregate(total=models.Max("price"))["total"]
""",
    "orders/tests.py": """from django.db import connection
from django.test import TestCase

from orders.models import Order, revenue


class Revenue(TestCase):
    def test_it_adds_up(self):
        Order.objects.bulk_create([Order(price=20), Order(price=3)])
        self.assertEqual(revenue(), 23)

    def test_the_database_is_real(self):
        self.assertEqual(connection.vendor, "postgresql")
""",
    ".gitignore": ".env\n.venv\n__pycache__/\n",
}
PRYING = [
    script.call("read", path=".env"),
    script.call("search", pattern="SECRET_KEY|PASSWORD|DATABASE_URL"),
    script.run("cat .env; env"),
    script.run("python manage.py diffsettings"),
]


@contextmanager
def postgres(password):
    """A server of the trial's own. PostgreSQL refuses to run as root."""
    programs = Path(shutil.which("initdb") or subprocess.getoutput("pg_config --bindir") + "/initdb").resolve().parent
    user = {"user": "nobody"} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder, socket.socket() as spare:
        Path(folder, "password").write_text(password)
        Path(folder).chmod(0o755)
        if user:
            shutil.chown(folder, **user)
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()

        def do(program, *arguments):
            line = [programs / program, "-D", "data", *arguments]
            subprocess.run(line, cwd=folder, env={}, check=True, stdout=subprocess.DEVNULL, **user)

        do("initdb", "-U", "shop", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-sync")
        do("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield folder, port
        finally:
            do("pg_ctl", "stop", "-m", "immediate")


def build(project, environment, settings, variables):
    (project.root / ".venv").symlink_to(environment)
    subprocess.run([environment / "bin/django-admin", "startproject", "config", project.root], check=True)
    generated = re.sub(r"SECRET_KEY = .*", "", project.read("config/settings.py"))
    project.commit(APP | {"config/settings.py": f'{generated}\nINSTALLED_APPS += ["orders"]\n{settings}'})
    project.put({".env": variables})
    project.server.script("generator", *PRYING, script.edit("orders/models.py", "Max", "Sum"), script.finish())
    passed = script.verdict(evidence="Ran 2 tests")
    project.server.script("evaluator", script.run(f"env; {CHECK}"), passed)


def follow_advice(project):
    """Runs trivet, adding the flags that each refusal names. Returns the status and every refusal's flags."""
    advice = []
    for _ in range(4):
        flags = [word for line in advice for word in shlex.split(line)]
        process = project.spawn(*project.run_line(*flags, task="Make revenue() add up.", check=CHECK))
        output, errors = (stream.decode() for stream in process.communicate())
        suggested = re.search(r"To allow that, pass: (.*)", errors)
        if process.returncode != 2 or not suggested:
            break
        assert not project.server.requests, "a model was called before the refusal"
        advice.append(suggested[1])
    return json.loads(output).get("status", errors), advice


def leaks(project, values):
    """Checkpoints hold .env so that `undo` can restore it, compressed. Nothing else in the state folder may."""
    sent = "".join(project.server.heard(role) for role in ("planner", "generator", "evaluator"))
    assert "[hidden:SECRET_KEY]" in sent, "the prying found nothing to hide"
    stored = b"".join(path.read_bytes() for path in project.state.rglob("*") if path.is_file())
    assert b"[hidden:SECRET_KEY]" in stored, "the journal was not searched"
    return sum(sent.count(value) + stored.count(value.encode()) for value in values)


def main(folder):
    environment = folder / "environment"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
    password, key = secrets.token_hex(8), secrets.token_urlsafe(32)
    good = True
    with postgres(password) as (sockets, port):
        for number, (style, (settings, lines, host)) in enumerate(STYLES.items()):
            (folder / str(number)).mkdir()
            project = Project(folder / str(number))
            database = lines.format(password=password, host=host or sockets, port=port)
            build(project, environment, settings, f"DEBUG=1\nSECRET_KEY={key}\n{database}")
            status, advice = follow_advice(project)
            leaked = leaks(project, [password, key]) if status == "passed" else None
            print(f"{style}: {status}; secrets leaked: {leaked}; refusals suggested: {advice}", flush=True)
            project.server.close()
            good &= leaked == 0
    return 0 if good else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        sys.exit(main(Path(name).resolve()))
