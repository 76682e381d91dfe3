"""A plain HTTP client for either cluster."""

import contextlib
import json

import httpx


class Stream:
    def __init__(self, response):
        assert response.status_code == 200, response.read()
        self._chunks = response.iter_raw()
        self.received = b""

    def until(self, text):
        while text not in self.received:
            self.received += next(self._chunks)
        return self.received

    def to_end(self):
        for chunk in self._chunks:
            self.received += chunk
        return self.received

    def changes(self):
        """A watch's (type, object) pairs, each given once."""
        while True:
            while b"\n" not in self.received:
                if (chunk := next(self._chunks, None)) is None:
                    return
                self.received += chunk
            line, _, self.received = self.received.partition(b"\n")
            change = json.loads(line)
            yield change["type"], change["object"]


class Client(contextlib.ExitStack):
    def __init__(self, url, namespace, **options):
        super().__init__()
        self.namespace, self.prefix = namespace, f"/api/v1/namespaces/{namespace}"
        headers = {"Accept-Encoding": "identity", **options.pop("headers", {})}
        self.http = self.enter_context(httpx.Client(base_url=url, timeout=60, headers=headers, **options))

    def get(self, path, **params):
        return self.http.get(f"{self.prefix}/{path}", params=params)

    def json(self, path, **params):
        return self.get(path, **params).raise_for_status().json()

    def status(self, pod):
        return self.json(f"pods/{pod}")["status"]

    def log(self, pod, **params):
        return self.get(f"pods/{pod}/log", **params).raise_for_status().content

    def stream(self, path, patience=60, **params):
        request = self.http.stream("GET", f"{self.prefix}/{path}", params=params, timeout=patience)
        return Stream(self.enter_context(request))

    def follow(self, pod, **params):
        return self.stream(f"pods/{pod}/log", follow=True, **params)

    def version(self, resource="pods"):
        return self.json(resource)["metadata"]["resourceVersion"]

    def watch(self, resource="pods", **params):
        return self.stream(resource, watch=True, **{"resourceVersion": self.version(resource), **params})
