"""A real MPEG-TS stream over HTTP on loopback, which can drop."""

import http.server
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial

import av


@contextmanager
def stream_of(*parts):
    """Sends each file at real speed to one connection, then refuses. Yields the URL and the start times."""
    waiting, started = list(parts), []

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not waiting:
                self.send_error(503)
                return
            path = waiting.pop(0)
            self.send_response(200)
            self.end_headers()
            started.append(time.time())
            with suppress(OSError):
                _send_in_real_time(path, self.wfile)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://viewer:hunter2@127.0.0.1:{server.server_port}/camera", started
        server.shutdown()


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

    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    options = {"hls_time": "1", "hls_list_size": "6", "hls_flags": "omit_endlist+temp_file"}
    writer = threading.Thread(target=_send_in_real_time, args=(path, str(folder / "live.m3u8"), "hls", options))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        writer.start()
        yield f"http://127.0.0.1:{server.server_port}/live.m3u8"
        writer.join()
        server.shutdown()
