"""A real MPEG-TS stream over HTTP on loopback, which can drop."""

import http.server
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial

import av

from tests.loopback import serving


@contextmanager
def stream_of(*parts):
    """Sends each file at real speed to one connection, then refuses. Yields the URL."""
    waiting = list(parts)

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not waiting:
                self.send_error(503)
                return
            path = waiting.pop(0)
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                _send_in_real_time(path, self.wfile)

    with serving(Camera) as address:
        yield f"http://viewer:hunter2@{address}/camera"


def _send_in_real_time(path, sink, form="mpegts", options=None):
    began = time.monotonic()
    with (
        av.open(str(path)) as source,
        av.open(sink, "w", form, options={"flush_packets": "1", **(options or {})}) as out,
    ):
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                time.sleep(max(0, began + packet.dts * packet.time_base - time.monotonic()))
                packet.stream = stream
                out.mux(packet)


@contextmanager
def hls_stream_of(path, folder):
    """A live playlist that grows at real speed."""
    options = {"hls_time": "1", "hls_list_size": "6", "hls_flags": "omit_endlist+temp_file"}
    writer = threading.Thread(target=_send_in_real_time, args=(path, str(folder / "live.m3u8"), "hls", options))
    with serving(partial(http.server.SimpleHTTPRequestHandler, directory=folder)) as address:
        writer.start()
        yield f"http://{address}/live.m3u8"
        writer.join()
