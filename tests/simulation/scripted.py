"""A loopback server that speaks OpenAI's protocol and does what a test tells it to."""

import asyncio
import inspect
import json
import math
import threading
import time
from types import SimpleNamespace

from aiohttp import web

TOP = {" A": 0.3, "A": 0.1, " B": 0.2, " The": 0.4}
HANG_UP = object()


def completion(text="A", top=None, finish="stop", usage=(100, 1), model="m-1", **message):
    listed = top and {"content": [{"top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in top.items()]}]}
    choice = {"message": {"content": text, **message}, "finish_reason": finish, "logprobs": listed}
    return {"model": model, "choices": [choice], "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}}


def error(status, message="no", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def usual(body):
    return completion(top=TOP if body.get("logprobs") else None)


class Scripted:
    """Calls take the replies in `queue` first, and then `reply(body)`. `routes` answers other paths."""

    def __init__(self):
        self.calls, self.requests, self.queue, self.reply, self.routes = [], [], [], usual, {}
        self.files, self.batches = {}, {}

    def __enter__(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self.handle)
        self.loop, self.runner = asyncio.new_event_loop(), web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self.loop.run_until_complete(self.runner.setup())
        self.loop.run_until_complete(web.TCPSite(self.runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self.runner.addresses[0][1]}/v1"
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self.runner.cleanup(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    async def handle(self, request):
        self.requests.append((request.path, dict(request.headers)))
        body = await request.json() if request.content_type == "application/json" and request.can_read_body else None
        if request.path in self.routes:
            reply = self.routes[request.path](body)
        elif request.path.endswith("completions"):
            self.calls.append(SimpleNamespace(body=body, headers=request.headers, time=time.monotonic()))
            reply = self.queue.pop(0) if self.queue else self.reply(body)
        else:
            reply = await self.batch_api(request, body, *request.path.split("/")[2:])
        reply = await reply if inspect.isawaitable(reply) else reply
        if reply is HANG_UP:
            request.transport.abort()
            return web.Response()
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    async def batch_api(self, request, body, *path):
        match request.method, *path:
            case "POST", "files":
                form = await request.post()
                assert form["purpose"] == "batch"
                return {"id": self.keep([json.loads(line) for line in form["file"].file])}
            case "GET", "files", name, "content":
                return web.Response(text="\n".join(json.dumps(line, ensure_ascii=False) for line in self.files[name]))
            case "DELETE", "files", name:
                self.files[name] = None
                return {"id": name, "deleted": True}
            case "POST", "batches":
                assert (body["endpoint"], body["completion_window"]) == ("/v1/chat/completions", "24h")
                name = f"batch-{len(self.batches)}"
                self.batches[name] = body | {"id": name, "status": "in_progress"}
                return self.queue.pop(0) if self.queue else self.batches[name]
            case "GET", "batches":
                return {"data": list(self.batches.values()), "has_more": False}
            case "GET", "batches", name:
                return self.batches[name]
        return error(404)

    def keep(self, lines):
        self.files[name := f"file-{len(self.files)}"] = lines
        return name

    def end_batches(self, status="completed", answered=math.inf):
        """Answer the first calls of each open batch, out of order, and return how many that was."""
        count = 0
        for batch in self.batches.values():
            if batch["status"] == "in_progress":
                done, undone = [], []
                for position, call in enumerate(self.files[batch["input_file_id"]]):
                    line = {"custom_id": call["custom_id"], "response": None, "error": None}
                    if position < answered:
                        done.insert(0, line | {"response": {"status_code": 200, "body": self.reply(call["body"])}})
                    else:
                        undone.append(line | {"error": {"code": "batch_expired", "message": "not run"}})
                batch["status"] = status
                batch["output_file_id"], batch["error_file_id"] = (self.keep(e) if e else None for e in (done, undone))
                count += len(done)
        return count
