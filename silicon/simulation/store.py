"""Every prompt and raw reply, in SQLite, under a key of all that decides the reply."""

import hashlib
import json
import sqlite3
from pathlib import Path

from silicon.models import Model, Reply, Request


class Store:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.execute("pragma journal_mode = wal")  # a commit per reply is then cheap, and survives a kill
        self._db.execute("pragma synchronous = normal")
        self._db.execute("create table if not exists replies (key blob primary key, model, request, reply)")

    def get(self, model: Model, request: Request) -> Reply | None:
        row = self._db.execute("select reply from replies where key = ?", [key(model, request)]).fetchone()
        return Reply(**json.loads(row[0])) if row else None

    def put(self, model: Model, request: Request, reply: Reply) -> None:
        row = key(model, request), json.dumps(model.identity), json.dumps(vars(request)), json.dumps(vars(reply))
        self._db.execute("insert or ignore into replies values (?, ?, ?, ?)", row)

    def close(self) -> None:
        self._db.close()


def key(model: Model, request: Request) -> bytes:
    return hashlib.blake2b(
        json.dumps([model.identity, vars(request)], sort_keys=True).encode(), digest_size=16
    ).digest()
