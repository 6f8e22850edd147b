"""Start the app with safe settings."""

import atexit
import ipaddress
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from mmvad import Library, MmvadError
from mmvad.errors import UsageError, first_line
from mmvad.texts import read_user_text
from mmvad.ui.guard import NoFetching

log = logging.getLogger(__name__)

_IDLE_S = 5


def serve(library: Library, host: str, port: int | None, logins: str | None, max_upload_mb: int) -> None:
    is_local = _is_loopback(host)
    accounts = _read_logins(logins) if logins else None
    if not is_local and not accounts:
        raise UsageError(f"Serving on {host} would show footage to the network; add --logins FILE.")

    # Every user of the app can read Gradio's cache, so it gets a private folder that holds nothing else.
    scratch = Path(tempfile.mkdtemp(prefix="mmvad-")).resolve()
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: _leave(library, scratch))
    os.environ["GRADIO_TEMP_DIR"] = str(scratch)
    os.environ.pop("GRADIO_ALLOWED_PATHS", None)
    from mmvad.ui.page import build_page
    from mmvad.ui.views import asset, theme

    library.rescore()
    middleware = [Middleware(NoFetching)]
    if is_local:  # Stops a web page from reaching the app through a name that it points at this machine.
        middleware.append(Middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1", "[::1]", host]))
    try:
        page = build_page(library, scratch, max_upload_mb)
        _, url, _ = page.launch(
            server_name=host,
            server_port=port,
            auth=accounts,
            share=False,
            mcp_server=False,
            ssr_mode=False,
            run_history=False,
            enable_monitoring=False,
            max_file_size=f"{max_upload_mb}mb",
            blocked_paths=[str(library.folder)],
            footer_links=[],
            theme=theme(),
            css=asset("app.css"),
            head=f"<script>{asset('app.js')}</script>",
            app_kwargs={"middleware": middleware},
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError:
        raise MmvadError(f"Cannot listen on {host}, port {port or 7860}; choose a free one with --port.") from None
    print(f"mmvad is open at {url} (library: {library.folder}). Stop it with Ctrl-C.", file=sys.stderr, flush=True)
    threading.Thread(target=_work, args=(library,), daemon=True).start()
    while True:  # Not one endless wait: that misses a signal which the system hands to another thread.
        time.sleep(0.2)


def _leave(library: Library, scratch: Path) -> None:
    with suppress(MmvadError):
        library.put_jobs_back()
    shutil.rmtree(scratch, ignore_errors=True)
    # Python's own exit aborts while a thread is inside a model. The library's writes are transactions, so none is torn.
    os._exit(0)


def _work(library: Library) -> None:
    """Uploads are analysed by the page that sent them. This takes the jobs that no page is left to run."""
    with suppress(MmvadError):  # The first analysis meets the same error, and shows it.
        library.search("a first query")
        library.analyzer.prepare()
    while True:
        try:
            library.expire()
            if not any(job.status == "running" for job in library.jobs()):
                library.work()
        except Exception as error:  # The job counts it as a crash, and the others go on.
            log.warning("A job failed: %s", first_line(error))
        time.sleep(_IDLE_S)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _read_logins(path: str) -> list[tuple[str, str]]:
    accounts = []
    for number, line in enumerate(read_user_text(path, most_mb=1).splitlines(), 1):
        name, _, password = (part.strip() for part in line.partition(":"))
        if name and not name.startswith("#"):
            if not password:
                raise UsageError(f"{path}, line {number}: write each login as name:password.")
            accounts.append((name, password))
    if not accounts:
        raise UsageError(f"{path} holds no login; write each as name:password.")
    return accounts
