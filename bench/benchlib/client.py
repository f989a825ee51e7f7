"""A keep-alive client for /metrics."""

import gzip
import http.client
import re

from .process import PATIENCE_SECONDS
from .session import BenchError


class Client:
    def __init__(self, address: str) -> None:
        self.url = f"http://{address}/metrics"
        self.connection = http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)

    def close(self) -> None:
        self.connection.close()

    def scrape(self, encoding: str = "identity") -> str:
        try:
            self.connection.request("GET", "/metrics", headers={"Accept-Encoding": encoding})
            response = self.connection.getresponse()
            body = response.read()
        except http.client.HTTPException as error:
            raise BenchError(f"{self.url}: {error!r}") from error
        if response.status != 200:
            raise BenchError(f"{self.url} gave status {response.status}")
        if response.will_close:
            raise BenchError(f"{self.url} does not keep the connection alive")
        if response.getheader("Content-Encoding", "identity") != encoding:
            raise BenchError(f"{self.url} did not answer in the encoding {encoding}")
        return (gzip.decompress(body) if encoding == "gzip" else body).decode()

    def value(self, family: str) -> float:
        """The value of a family without labels."""
        match = re.search(rf"^{family} (\S+)$", self.scrape(), re.M)
        if not match:
            raise BenchError(f"{self.url} has no {family}")
        return float(match[1])
